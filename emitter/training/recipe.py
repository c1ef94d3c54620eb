"""What to train, and for how long: from the user's choices, the data and the kind of device.

Nothing here is timed, so the same command always makes the same run, and can resume it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, sqrt

from emitter.models.reactnet import ARCHITECTURES, Architecture
from emitter.support.errors import EmitterError
from emitter.training.augmentation import Augmentation
from emitter.training.descent import Cycle

_MAX_BLOCKS, _MAX_CHANNELS = 64, 4096
_RATES = {"compact": 4e-3, "reactnet-a": 2e-3}
_TEACHER_RATE = 3e-3
# The first convolution strides on images with a longer mean side than this.
_SMALL_SIDE = 40
# Images are shifted by up to a twelfth of their shorter side.
_SHIFT_SHARE = 1 / 12
_BATCHES, _LEAST_STEPS = (256, 128, 64, 32, 16), 8
_TUNING_STEPS = 600
# With fewer, a teacher would know less than the labels say.
_TEACHER_STEPS = 400
# An epoch of `compact` on 57,000 images of 28×28.
_USUAL_PRODUCTS = 2e12


@dataclass(frozen=True)
class _Effort:
    """The `epochs` suit the usual products. They grow with the cube root of how few there are."""

    epochs: int
    most_epochs: int
    teacher_width: int
    most_batch: int


_ON_GPU, _ON_CPU = _Effort(600, 2000, 64, 256), _Effort(40, 240, 32, 128)


@dataclass(frozen=True)
class Recipe:
    """A teacher learns the labels, and the binary network then learns the teacher's scores.

    In the `tuning_epochs` after that, the signs of its weights are frozen, and the real parameters
    settle around them on images that are at most mirrored.
    """

    epochs: int
    teacher_epochs: int
    tuning_epochs: int
    teacher_width: int
    teacher_stride: int
    rate: float
    batch: int
    flip: bool
    shift: int
    seed: int

    @property
    def augmentation(self) -> Augmentation:
        return Augmentation(0.5 * self.flip, self.shift, shifted=0.5, boxed=0.3)

    @property
    def teacher_cycles(self) -> list[Cycle]:
        stronger = replace(self.augmentation, shifted=0.8, boxed=0.5)
        return [Cycle(self.teacher_epochs, _TEACHER_RATE, stronger)]

    @property
    def cycles(self) -> list[Cycle]:
        plain = Augmentation(self.augmentation.mirrored)
        return [
            Cycle(self.epochs, self.rate, self.augmentation),
            Cycle(self.tuning_epochs, self.rate / 8, plain, freezes=True),
        ]


def choose_architecture(
    arch: str, stem: int | None, blocks: Sequence[int | str] | None
) -> Architecture:
    if arch not in ARCHITECTURES:
        raise EmitterError(f"no architecture {arch!r}: choose from {', '.join(ARCHITECTURES)}")
    chosen = ARCHITECTURES[arch]
    if stem is not None:
        chosen = replace(chosen, stem_channels=stem)
    if blocks:
        parts = [str(block).partition("/") for block in blocks]
        if not all(
            channels.isdecimal() and stride in ("", "1", "2") for channels, _, stride in parts
        ):
            raise EmitterError("write each block as its channels, with /2 after those that stride")
        chosen = replace(chosen, blocks=tuple((int(c), int(stride or 1)) for c, _, stride in parts))
    widths = [chosen.stem_channels, *(channels for channels, _ in chosen.blocks)]
    if len(chosen.blocks) > _MAX_BLOCKS or not all(1 <= width <= _MAX_CHANNELS for width in widths):
        raise EmitterError(
            f"a network has at most {_MAX_BLOCKS} blocks, of 1 to {_MAX_CHANNELS} channels"
        )
    return chosen


def for_images(arch: Architecture, height: int, width: int) -> Architecture:
    return replace(arch, stem_stride=2) if sqrt(height * width) > _SMALL_SIDE else arch


def _products(arch: Architecture, height: int, width: int) -> float:
    """About how many one image takes."""
    pixels, channels, total = height * width / arch.stem_stride**2, arch.stem_channels, 0.0
    for outputs, stride in arch.blocks:
        pixels = max(1, pixels / stride**2)
        total, channels = total + pixels * channels * (9 * channels + outputs), outputs
    return total


def choose_recipe(
    name: str,
    arch: Architecture,
    shape: tuple[int, ...],
    on_gpu: bool,
    epochs: int | None,
    teacher_epochs: int | None,
    flip: bool,
    seed: int,
) -> Recipe:
    """For N×H×W×C training images of this `shape`."""
    (count, height, width, _), effort = shape, _ON_GPU if on_gpu else _ON_CPU
    if epochs is None:
        cheapness = _USUAL_PRODUCTS / (count * _products(arch, height, width))
        epochs = min(
            effort.most_epochs, 10 * max(1, round(effort.epochs * cheapness ** (1 / 3) / 10))
        )
    batch = next((size for size in _BATCHES if count >= _LEAST_STEPS * size), _BATCHES[-1])
    batch = min(batch, effort.most_batch, count)
    if teacher_epochs is None:
        teacher_epochs = epochs // 4 if epochs // 4 * (count // batch) >= _TEACHER_STEPS else 0
    if epochs < 1 or teacher_epochs < 0:
        raise EmitterError("epochs must be at least 1, and teacher epochs at least 0")
    return Recipe(
        epochs,
        teacher_epochs,
        tuning_epochs=min(epochs // 20, ceil(_TUNING_STEPS / (count // batch))),
        teacher_width=effort.teacher_width,
        teacher_stride=ceil(sqrt(height * width) / _SMALL_SIDE),
        rate=_RATES[name],
        batch=batch,
        flip=flip,
        shift=round(min(height, width) * _SHIFT_SHARE),
        seed=seed,
    )
