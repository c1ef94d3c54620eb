"""Samples to AXI-Stream beats and back. Needs only NumPy: the PYNQ driver ships this same file."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def encode(
    samples: NDArray[Any],
    dtype: str,
    centre: ArrayLike | None = None,
    gain: ArrayLike | None = None,
    clips: bool = False,
    **_: Any,
) -> NDArray[Any]:
    """Samples as the numbers on the input port, one row each, or else a ValueError."""
    rows = np.asarray(samples).reshape(len(samples), -1)
    if rows.dtype == dtype and gain is None:
        return rows
    if dtype == "float32":
        return rows.astype(dtype)
    if not np.isfinite(rows).all():
        raise ValueError("the data holds NaN or infinity, which this model cannot take")
    if gain is not None:
        rows = np.rint((rows - np.asarray(0.0 if centre is None else centre)) * np.asarray(gain))
    elif rows.dtype.kind == "f" and (rows != np.rint(rows)).any():
        raise ValueError(f"the data holds fractions, but this model takes {dtype} values")
    limits = np.iinfo(dtype)
    if clips:
        rows = np.clip(rows, limits.min, limits.max)
    elif rows.min() < limits.min or rows.max() > limits.max:
        raise ValueError(f"the data goes beyond the range of this model's {dtype} input")
    return rows.astype(dtype)


def pack(rows: NDArray[Any], dtype: str, lanes: int, slots: int, beats: int) -> NDArray[Any]:
    """Encoded rows as each frame's beats: `lanes` values, then zeros up to `slots`."""
    values = np.ascontiguousarray(rows).view(dtype).reshape(len(rows), beats, lanes)
    if slots > lanes:
        values = np.pad(values, ((0, 0), (0, 0), (0, slots - lanes)))
    return values.reshape(len(rows), -1)


def unpack(data: Any, dtype: str, lanes: int, slots: int, beats: int) -> NDArray[Any]:
    """The bytes of output beats as one row a frame."""
    values = np.frombuffer(data, dtype).reshape(-1, beats, slots)[:, :, :lanes]
    return values.reshape(len(values), -1)
