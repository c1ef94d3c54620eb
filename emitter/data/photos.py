"""Images that are not decoded until it is known what a model makes of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import Any

import numpy as np

from emitter.data.objects import as_array
from emitter.ir.contract import DataError, photos, pictures
from emitter.support.fixed import Array
from emitter.support.progress import progress


def _reading(jobs: Iterable[Any]) -> Iterable[Any]:
    return progress(jobs, "reading images")


def _is_array(photo: Any) -> bool:
    return isinstance(photo, np.ndarray)


def _shape(photo: Any) -> tuple[int, int, int]:
    """The upright height and width, and 1 or 3 channels. Of a file, only the header is read."""
    if _is_array(photo):
        height, width, channels = photos.one_array(photo).shape
        return height, width, 1 if channels < 3 else 3
    with pictures.opened(photo) as image:
        width, height = image.size[:: -1 if pictures.orientation(image) > 4 else 1]
        return height, width, pictures.channels_of(image)


def _require_opaque(photo: Any, image: Any) -> None:
    if pictures.has_alpha(image) and image.convert("RGBA").getextrema()[3][0] < 255:
        raise pictures.refusal(
            photo,
            "has transparent pixels, and only you know what is behind them: "
            "flatten it onto the background of the model's other images",
        )


def _unchanged(photo: Any) -> Array:
    """H×W×C bytes for a model that has no rule for what is not plain pixels."""
    if _is_array(photo):
        return photos.one_array(photo)
    with pictures.opened(photo) as image:
        if image.mode.startswith(("I", "F")):
            raise pictures.refusal(photo, "has more than 8 bits a channel: save it with 8")
        # The further frames of a camera's JPEG are previews and depth maps.
        if image is not photo and getattr(image, "is_animated", False) and image.format != "MPO":
            raise pictures.refusal(photo, "has several frames: save each as a file of its own")
        _require_opaque(photo, image)
        return pictures.upright(pictures.pixels(image), pictures.orientation(image))


class Photos:
    """Paths, PIL images or arrays, one a sample. Their faults are the contract's `DataError`."""

    def __init__(self, items: Sequence[Any]) -> None:
        self.items = [as_array(item) if getattr(item, "ndim", 0) else item for item in items]
        self._frames: dict[tuple[int, int, int], Array] = {}

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, part: slice) -> Photos:
        return Photos(self.items[part])

    @property
    def are_arrays(self) -> bool:
        return all(map(_is_array, self.items))

    @property
    def is_one_array(self) -> bool:
        """Whether they are arrays of one shape, which are as good as their stack."""
        return self.are_arrays and len({item.shape for item in self.items}) == 1

    def name(self, index: int) -> str:
        item = self.items[index]
        return str(item) if photos.is_path(item) else f"image {index}"

    @cached_property
    def shapes(self) -> Array:
        """Each one's height, width and channels."""
        (found,) = photos.each(lambda items: list(map(_shape, items)), [self.items])
        return np.array(found)

    def require_opaque(self) -> None:
        """Only an image that may have transparent pixels is decoded."""

        def check(items: list[Any]) -> None:
            for photo in filterfalse(_is_array, items):
                with pictures.opened(photo) as image:
                    _require_opaque(photo, image)

        photos.each(check, [self.items])

    def frames(self, shape: tuple[int, int, int]) -> Array:
        """N×H×W×C bytes by the contract's rule. Each photo is reduced as it is read."""
        if shape not in self._frames:
            self._frames = {shape: photos.frames(self.items, shape, _reading)}
        return self._frames[shape]

    @cached_property
    def stacked(self) -> Array:
        """All at their own size. Images get one channel if every one is grey, else three."""
        if self.are_arrays:
            return as_array(self.items)
        self._require_one_size(self.shapes[:, :2])
        images = photos.each(_unchanged, self.items, _reading)
        # A PNG's EXIF data may follow its pixels, so its header is not the last word.
        self._require_one_size(np.array([image.shape[:2] for image in images]))
        shape = max(image.shape for image in images)
        return np.stack([np.broadcast_to(image, shape) for image in images])

    def _require_one_size(self, sizes: Array) -> None:
        if odd := int((sizes != sizes[0]).any(1).argmax()):
            first, other = (f"{width}×{height}" for height, width in sizes[[0, odd]])
            raise DataError(
                f"has images of several sizes: {self.name(odd)} is {other}, but {self.name(0)} "
                f"is {first}. Only a model that `train` made from photos resizes them"
            )
