"""Samples, with their labels if they have any."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from emitter.data.photos import Photos
from emitter.ir.contract import DataError
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array

if TYPE_CHECKING:
    from emitter.data.tables import Table


# Enough of a table to tell its header from its data.
_HEADING_ROWS = 64


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Turns the contract's refusals into ours, with the name of the data."""
    try:
        yield
    except DataError as error:
        raise EmitterError(f"{name} {error}") from error


@dataclass(frozen=True)
class Dataset:
    """`x` is an array, or a DataFrame that may still hold the labels in its column `label`.

    `samples` is `x` too, except that images stay `Photos` there, which are decoded when needed.
    """

    samples: Any
    y: Array | None = None
    name: str = "the data"
    label: str | int | None = None
    images: tuple[Path, ...] = field(default=(), repr=False)  # each sample's file, if it has one
    sources: tuple[Path, ...] = field(default=(), repr=False)  # the files or folder it came from
    # The text that `x` was read from. A model's names may call for another reading of it.
    table: Table | None = field(default=None, repr=False)
    validation: Dataset | None = field(default=None, repr=False)  # set by `load_training`

    def __post_init__(self) -> None:
        if not isinstance(self.samples, Photos):
            self._check(self.samples)
        if self.y is not None:
            object.__setattr__(self, "y", _labels(self.y, len(self.samples), self.name))
        if self.table and self.table.frame is not self.samples:
            object.__setattr__(self, "table", None)

    def _check(self, x: Any) -> Any:
        if x.ndim == 0 or 0 in x.shape:
            raise EmitterError(f"{self.name} holds no samples")
        if not self.is_table and x.dtype.kind not in "buif":
            raise EmitterError(f"{self.name} holds {x.dtype} values, not numbers")
        return x

    @property
    def x(self) -> Any:
        if not isinstance(self.samples, Photos):
            return self.samples
        with naming(self.name):
            return self._check(self.samples.stacked)

    @property
    def is_table(self) -> bool:
        return hasattr(self.samples, "columns")

    def head(self, count: int) -> Dataset:
        x = self.samples
        # These may be one sample, without its batch axis.
        may_be_one = getattr(x, "ndim", 0) in (1, 3) or (self.is_table and _was_series(x))
        if self.y is None and may_be_one:
            return self
        table = self.table and self.table.head(count)
        return replace(
            self,
            samples=table.frame if table else x[:count],
            y=None if self.y is None else self.y[:count],
            images=self.images[:count],
            table=table,
        )

    def few(self, count: int) -> Dataset:
        """About `count`. Labelled arrays and images, which are often
        sorted by class, give samples from all over."""
        if self.y is None or self.is_table:
            return self.head(max(count, _HEADING_ROWS))
        spaced = slice(None, None, -(-len(self.y) // count))
        return replace(
            self, samples=self.samples[spaced], y=self.y[spaced], images=self.images[spaced]
        )


def _was_series(frame: Any) -> bool:
    from emitter.ir.contract.columns import SERIES

    return SERIES in frame.attrs


def _labels(y: Any, samples: int, name: str) -> Array:
    labels = np.atleast_1d(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if len(labels) != samples:
        raise EmitterError(f"{name} has {samples} samples but {len(labels)} labels")
    if labels.dtype.kind == "O":
        from pandas import isna

        if isna(labels).any():
            raise EmitterError(f"the labels of {name} hold NaN or a missing value")
        return plain_labels(labels.tolist())
    return labels.astype(str) if labels.dtype.kind == "S" else labels


def plain_labels(values: list[Any]) -> Array:
    """Numbers where NumPy holds them exactly, else text."""
    labels = np.array(values)
    rounded = labels.dtype.kind == "f" and all(isinstance(value, int) for value in values)
    return np.array(values, object).astype(str) if rounded or labels.dtype.kind == "O" else labels


def keeps_spelling(name: str) -> bool:
    """Whether a name of digits says more than its number: it has leading zeros, or is huge."""
    return name.isdecimal() and (len(name) > 18 or name != str(int(name)))


def class_indices(y: Array) -> tuple[tuple[Any, ...], Array]:
    """The sorted classes of training labels, and each sample's index among them."""
    if y.ndim != 1:
        raise EmitterError(f"labels must be one class a sample, not an array of shape {y.shape}")
    if y.dtype.kind == "O" or (y.dtype.kind == "f" and not np.isfinite(y).all()):
        raise EmitterError("the labels hold NaN or a missing value")
    if y.dtype.kind == "f" and (y != np.rint(y)).any():
        raise EmitterError("the labels are continuous, and a classifier needs classes")
    classes, indices = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise EmitterError(
            f"the labels hold only one class, {classes[0]}: training needs two or more"
        )
    return tuple(classes.tolist()), indices


def class_positions(classes: tuple[Any, ...], y: Array) -> Array:
    """Each label's position in `classes`, or -1. Text matches a number that it spells."""
    by_number = (np.array(classes).dtype.kind == "U") != (y.dtype.kind == "U")

    def key(label: Any) -> Any:
        try:
            return float(label) if by_number else label
        except ValueError:
            return label

    exact = {str(name): index for index, name in enumerate(classes)}
    loose = {key(name): index for index, name in enumerate(classes)}
    labels, inverse = np.unique(y, return_inverse=True)
    found = [exact.get(str(label), loose.get(key(label), -1)) for label in labels.tolist()]
    return np.array(found)[inverse]
