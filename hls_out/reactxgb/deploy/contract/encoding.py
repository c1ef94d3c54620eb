"""From a user's samples to the numbers on the kernel's input port."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import photos
from .errors import DataError

if TYPE_CHECKING:
    from emitter.support.fixed import Array

Layout = Literal["HWC", "CHW"]


def _without_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _text(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))


@dataclass(frozen=True, eq=False)
class Encoding:
    """The port takes a frame of `shape`, H×W×C values of `dtype`, whatever the user's `layout`.

    Without `gain` a value is sent as it is. With it, round((x - centre) * gain) is sent, clipped to
    `dtype` if `clips` and refused beyond it otherwise. Both have a value for each channel, or one
    for each value of a frame.

    A model that `resizes` takes photos of any size, grey or colour, as arrays, PIL images, paths,
    lists of those, or a folder. `resizing.py` has the rule.
    """

    shape: tuple[int, int, int]
    dtype: str
    layout: Layout = "HWC"
    centre: Array | None = None
    gain: Array | None = None
    clips: bool = False
    feature_names: tuple[str, ...] = ()
    # By a feature's position, as text: its categories, in the order of their codes.
    categories: dict[str, list[Any]] = field(default_factory=dict)
    # Whether a pandas categorical column that has no entry above stands for its own codes.
    takes_codes: bool = False
    extractor: str = ""  # a pretrained network that turns images into this model's features
    resizes: bool = False

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_image(self) -> bool:
        return self.size > self.shape[2]

    @property
    def sample_shape(self) -> tuple[int, ...]:
        """One sample, as the user holds it."""
        return self._in_layout(self.layout) if self.is_image else (self.size,)

    def _in_layout(self, layout: str) -> tuple[int, ...]:
        return tuple(self.shape["HWC".index(axis)] for axis in layout)

    def encode(self, data: Any, label: str | int | None = None) -> Array:
        """An array, a DataFrame, a Series or photos as one row of port values a sample."""
        return self.quantise(self.arrange(data, label))

    def arrange(self, data: Any, label: str | int | None = None) -> Array:
        """The samples as N×H×W×C, in the user's units. `label` is a table's column to leave out."""
        if hasattr(data, "iloc"):
            from . import columns

            data = columns.in_rows(data, self.feature_names, self.size)
            positions = columns.feature_positions(data, label, self.feature_names, self.size)
            x = columns.features_at(data, positions, self.categories, self.takes_codes)
        elif self.resizes and getattr(data, "shape", ())[1:] != (self.size,):
            return photos.frames(data, self.shape)
        else:
            x = np.asanyarray(data)
        if x.dtype.kind not in "buif":
            raise DataError(f"holds {x.dtype} values, not numbers")
        if self.is_image and self.dtype == "uint8" and x.dtype.kind == "f":
            raise DataError(f"holds {x.dtype} images, but the model takes uint8 pixels, 0 to 255")
        if not x.size:
            raise DataError("holds no samples")
        # One sample may come without its batch axis.
        for batch in (x, x[None]):
            if (samples := self._channels_last(batch)) is not None:
                return samples
        raise DataError(
            f"has shape {_text(x.shape)}, but the model takes N×{_text(self.sample_shape)}"
        )

    def _channels_last(self, x: Array) -> Array | None:
        """The model's own layout comes first, so the other is read only where the shape says so."""
        given, layout = x.shape[1:], self.layout
        if not x.ndim:
            return None
        if given == (*self.shape[:2], 3) and self.shape[2] == 1 and self.is_image:
            return x[..., :1] if (x == x[..., :1]).all() else None  # grey, saved as colour
        if _without_ones(given) not in (_without_ones(self.sample_shape), (self.size,)):
            layout = "HWC" if layout == "CHW" else "CHW"
            if given != self._in_layout(layout):
                return None
        samples = x.reshape(len(x), *self._in_layout(layout))
        return samples.transpose(0, 2, 3, 1) if layout == "CHW" else samples

    def quantise(self, samples: Array) -> Array:
        """Arranged samples as one row of port values each."""
        rows = samples.reshape(len(samples), self.size)
        if self.gain is None and rows.dtype == self.dtype:
            return rows
        with np.errstate(over="ignore"):
            if self.dtype == "float32":
                return rows.astype(self.dtype)
            self._require(np.isfinite(rows), rows, "NaN or infinity, which this model cannot take")
            if self.gain is None:
                values = rows
                if rows.dtype.kind == "f":
                    whole = rows == np.rint(rows)
                    self._require(whole, rows, f"fractions, but the model takes {self.dtype}")
            else:
                values = rows.reshape(-1, np.size(self.gain)).astype(float)
                values -= 0 if self.centre is None else self.centre
                values = np.rint(values * self.gain).reshape(rows.shape)
        low, high = np.iinfo(self.dtype).min, np.iinfo(self.dtype).max
        # The examples reach 1/256 of an int32 port's range, and a quarter of one that clips.
        far = high * (2 if self.clips else 1 / 64)
        if (
            self.is_image
            and rows.dtype == np.uint8
            and self.gain is not None
            and values.size
            and values.max() > far
        ):
            raise DataError(
                "holds uint8 pixels, but the model takes real values that are far smaller: "
                "scale them as its examples were"
            )
        if self.clips:
            values = np.clip(values, low, high)
        elif values.size and (values.min() < low or values.max() > high):
            within = (values >= low) & (values <= high)
            self._require(within, rows, f"values beyond the range of the {self.dtype} input")
        return values.astype(self.dtype)

    def _require(self, right: Array, rows: Array, what: str) -> None:
        if not right.all():
            sample, feature = divmod(int(right.argmin()), self.size)
            name = repr(self.feature_names[feature]) if self.feature_names else feature
            raise DataError(
                f"holds {what}: {rows[sample, feature]} in sample {sample}, feature {name}"
            )
