"""Random flips, shifts and boxes of noise.

The chance is drawn on the host, an epoch at a time, as a table. Applying a row of it is then plain
arithmetic, which a GPU can replay and a resumed run repeats exactly.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

# A box's sides, as shares of the image's.
_SMALLEST_BOX, _LARGEST_BOX = 0.18, 0.54


@dataclass(frozen=True)
class Augmentation:
    """Shares of the images that are `mirrored`, `shifted` by up to `shift` pixels, and `boxed`."""

    mirrored: float = 0
    shift: int = 0
    shifted: float = 0
    boxed: float = 0

    def draw(self, images: Tensor, generator: torch.Generator) -> Tensor:
        """A row for each of the N×H×W×C `images`, in random order.

        Its columns are the image's index, whether it is mirrored, and then for rows and columns in
        turn: the shift, the box's start, and the box's end.
        """
        count, sides = len(images), torch.tensor(images.shape[1:3])

        def uniform(columns: int) -> Tensor:
            return torch.rand(count, columns, generator=generator)

        moves = torch.randint(-self.shift, self.shift + 1, (count, 2), generator=generator)
        box = (sides * (_SMALLEST_BOX + (_LARGEST_BOX - _SMALLEST_BOX) * uniform(2))).round().long()
        start = (uniform(2) * (sides - box + 1)).long()
        columns = (
            torch.randperm(count, generator=generator)[:, None],
            uniform(1) < self.mirrored,
            moves * (uniform(1) < self.shifted),
            start,
            start + box * (uniform(1) < self.boxed),
        )
        return torch.cat(columns, 1)


def draw_noise(count: int, images: Tensor, generator: torch.Generator) -> Tensor:
    return torch.randint(256, (count, *images.shape[1:]), generator=generator, dtype=torch.uint8)


def augmented(images: Tensor, table: Tensor, noise: Tensor) -> Tensor:
    """The images that rows of a drawn `table` describe. Black comes in where one is shifted."""
    _, height, width, _ = images.shape
    index, mirrored, down, right, top, left, bottom, end = table.T[..., None, None]
    y = torch.arange(height, device=images.device)[:, None]
    x = torch.arange(width, device=images.device)
    rows, columns = y - down, torch.where(mirrored > 0, width - 1 - x, x) - right
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    moved = images[index, rows.clamp(0, height - 1), columns.clamp(0, width - 1)]
    boxed = (y >= top) & (y < bottom) & (x >= left) & (x < end)
    return torch.where(boxed[..., None], noise, moved * inside[..., None])


def as_input(images: Tensor) -> Tensor:
    """N×H×W×C bytes as the N×C×H×W values in [0, 1] that a `ReActNet` takes."""
    return images.permute(0, 3, 1, 2).float() / 255
