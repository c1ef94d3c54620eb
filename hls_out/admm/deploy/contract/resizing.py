"""The rule that brings a picture to a model's size and channels.

It is all in integers, so every machine and every version of NumPy gives the same bytes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .errors import DataError

if TYPE_CHECKING:
    from emitter.support.fixed import Array

LUMA = (299, 587, 114)  # thousandths of red, green and blue, as in ITU-R BT.601


def as_bytes(x: Array) -> Array:
    """An array's pixels as uint8. Those of a uint16 array have 16 bits."""
    if x.dtype == np.uint8:
        return x
    if x.dtype.kind not in "bui":
        raise DataError(f"holds {x.dtype} images, but pixels must be uint8, 0 to 255")
    if x.dtype.kind == "u" and x.dtype.itemsize == 2:
        if 0 < x.max() < 256:
            raise DataError("holds uint16 pixels that are all below 256: pass 8-bit ones as uint8")
        return (x >> 8).astype(np.uint8)
    if x.min() < 0 or x.max() > 255:
        raise DataError(f"holds values from {x.min()} to {x.max()}, but pixels are 0 to 255")
    return x.astype(np.uint8)


def on_white(x: Array) -> Array:
    """Bytes without their alpha, which is the last of two or four channels."""
    if x.shape[-1] in (1, 3):
        return x
    colour, alpha = x[..., :-1], x[..., -1:].astype(np.uint16)
    return (255 - ((255 - colour) * alpha + 127) // 255).astype(np.uint8)


def with_channels(x: Array, channels: int) -> Array:
    """Grey or RGB bytes as either."""
    if x.shape[-1] > channels:
        return ((x @ np.array(LUMA) + 500) // 1000).astype(np.uint8)[..., None]
    return np.broadcast_to(x, (*x.shape[:-1], channels))


def _span_sums(x: Array, axis: int, count: int, most: int) -> Array:
    """Sums over `count` equal spans of an axis, times `count`. No value is above `most`."""
    x = np.moveaxis(x, axis, 0)
    whole, part = np.divmod(np.arange(count + 1, dtype=np.int64) * len(x), count)
    # Nearly all the time goes here, and a narrow accumulator is several times faster.
    narrow = np.min_scalar_type(most * (len(x) // count + 1))
    sums = np.stack([np.add.reduce(x[a:b], 0, narrow) for a, b in zip(whole, whole[1:])])
    # Of a line that a border cuts, this much belongs to the span before.
    before = x[np.minimum(whole, len(x) - 1)] * part.reshape(-1, *[1] * (x.ndim - 1))
    return np.moveaxis(sums.astype(np.int64) * count + before[1:] - before[:-1], 0, axis)


def resized(x: Array, height: int, width: int) -> Array:
    """...×H×W×C bytes, stretched: each pixel is the mean of the area it covers, halves going up."""
    rows, columns = x.shape[-3:-1]
    if (rows, columns) == (height, width):
        return x
    # Either order gives the same sums. Rows first is faster, unless it leaves far more to hold.
    if height * columns > 4 * width * rows:
        sums = _span_sums(_span_sums(x, -2, width, 255), -3, height, 255 * columns)
    else:
        sums = _span_sums(_span_sums(x, -3, height, 255), -2, width, 255 * rows)
    return ((sums + rows * columns // 2) // (rows * columns)).astype(np.uint8)
