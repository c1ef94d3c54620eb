"""Centres and scales each feature by its training values, on the desk and on a board alike.

The sums are taken in a fixed order and with no fused multiply, so every machine gets the same bits.
"""

from __future__ import annotations

from math import frexp
from typing import TYPE_CHECKING, Any, Callable, NamedTuple

import numpy as np

from .errors import DataError

if TYPE_CHECKING:
    from emitter.support.fixed import Array

# The smallest gain keeps this many bits, and the largest is at most 2**WIDEST_GAIN.
_GAIN_BITS, WIDEST_GAIN = 10, 30
LONGEST_SHIFT = 31
# A column that is nearly always the same is scaled by its reach instead: no training value ends up
# further than this from 0.
_REACH = 8
# Below this share of its size, a column's spread is taken for rounding noise.
_NOISE = 2.0**-44
_ROWS = 2048


def standardising(
    read: Callable[[slice], Array], count: int, for_integers: bool, each: Callable[..., Any] = map
) -> tuple[Array, Array]:
    """Each column's centre and gain, over the `count` rows that `read` gives a block at a time.

    Gains `for_integers` stay within the range that an `Affine` holds.
    """
    origin = read(slice(0, 1))[0].astype(float)

    def moments(rows: slice) -> Array:
        block = read(rows)
        ends = np.array([block.min(0), block.max(0)], float)
        if not np.isfinite(ends).all():
            row, column = np.argwhere(~np.isfinite(block))[0]
            raise DataError(f"holds NaN or infinity: sample {rows.start + row}, column {column}")
        offsets = np.subtract(block, origin, order="C")
        with np.errstate(over="ignore"):
            return np.vstack([offsets.sum(0), np.square(offsets, out=offsets).sum(0), ends])

    total, squares, low, high = 0, 0, origin, origin
    for part in each(moments, [slice(at, at + _ROWS) for at in range(0, count, _ROWS)]):
        total, squares = total + part[0], squares + part[1]
        low, high = np.minimum(low, part[2]), np.maximum(high, part[3])
    mean = total / count
    centre, deviation = origin + mean, np.sqrt(np.maximum(squares / count - mean**2, 0))
    spread = np.maximum(deviation, np.maximum(high - centre, centre - low) / _REACH)
    if not np.isfinite(spread).all():
        raise DataError("holds values too large to square")
    varies = spread > _NOISE * np.abs(centre)
    if for_integers:
        spread = np.maximum(spread, spread.max() / 2 ** (WIDEST_GAIN - _GAIN_BITS))
    return centre, np.divide(1, spread, np.zeros_like(spread), where=varies)


class Affine(NamedTuple):
    """(x * gain + bias) / 2**shift for each column, rounded to nearest with ties upwards."""

    gain: Array
    bias: Array
    shift: int

    @classmethod
    def of(cls, centre: Array, gain: Array, fraction: int) -> Affine:
        """For (x - centre) * gain, with `fraction` fractional bits."""
        smallest = gain[gain > 0].min(initial=1)
        shift = max(0, _GAIN_BITS - fraction - frexp(smallest)[1])
        whole = np.rint(gain * 2.0 ** (fraction + shift))
        return cls(whole.astype(np.int64), np.rint(-centre * whole).astype(np.int64), shift)

    @property
    def _offset(self) -> Array:
        return self.bias + (1 << self.shift >> 1)

    def apply(self, rows: Array, dtype: str) -> Array:
        """Integer `rows`, scaled and then clipped to `dtype`."""
        levels = rows.astype(np.int64)
        levels *= self.gain
        levels += self._offset
        levels >>= self.shift
        return np.clip(levels, np.iinfo(dtype).min, np.iinfo(dtype).max, out=levels).astype(dtype)

    def words(self) -> Array:
        """As a kernel loads it: the shift, then each gain and both halves of its rounding bias."""
        halves = self._offset.astype("<i8").view("<i4").reshape(-1, 2)
        return np.append(self.shift, np.column_stack([self.gain, halves])).astype("<i4")
