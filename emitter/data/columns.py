"""Picks a table's features and labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from emitter.data.dataset import Dataset
from emitter.errors import EmitterError
from emitter.fixed import Array

_LABEL_NAMES = ("y", "label", "labels", "target", "class")


def _plain(name: Any) -> str:
    return normalize("NFC", str(name)).strip().casefold()


def has_header(frame: pd.DataFrame) -> bool:
    return not all(str(name).isdecimal() for name in frame.columns)


def _positions(data: Dataset, wanted: Sequence[str]) -> list[int]:
    """Columns by exact name, or else by name in any letter case."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for index, name in enumerate(data.x.columns):
        exact.setdefault(str(name), []).append(index)
        loose.setdefault(_plain(name), []).append(index)
    found = [exact.get(name) or loose.get(_plain(name), []) for name in wanted]
    for name, positions in zip(wanted, found, strict=True):
        if len(positions) != 1:
            raise EmitterError(f"{data.name} has {len(positions) or 'no'} columns named {name!r}")
    return [positions[0] for positions in found]


def label_position(data: Dataset, feature_names: Sequence[str] = ()) -> int | None:
    """The column that `label` gives, or else the one with a name like "label" or "target"."""
    names = [_plain(name) for name in data.x.columns]
    if data.label is not None:
        text = str(data.label)
        if text.removeprefix("-").isdigit() and not (has_header(data.x) and text in names):
            if not -len(names) <= int(text) < len(names):
                raise EmitterError(f"{data.name} has no column {text}")
            return int(text) % len(names)
        return _positions(data, [text])[0]
    features = set(map(_plain, feature_names))
    likely = [i for i, name in enumerate(names) if name in _LABEL_NAMES and name not in features]
    return likely[0] if len(likely) == 1 and data.y is None else None


def labels_at(data: Dataset, position: int) -> Array:
    column = data.x.iloc[:, position]
    if column.isna().any():
        raise EmitterError(f"{data.name}: data row {column.isna().argmax() + 1} has no label")
    values = np.array(column.tolist())
    return np.char.strip(values) if values.dtype.kind == "U" else values


def feature_positions(
    data: Dataset, names: Sequence[str] = (), count: int | None = None
) -> list[int]:
    """The columns with these `names`; without names or a header, all but the labels."""
    if names and (has_header(data.x) or set(names) <= set(map(str, data.x.columns))):
        return _positions(data, names)
    everything = list(range(data.x.shape[1]))
    if data.label is None and len(everything) == count:
        return everything
    label = label_position(data, names)
    positions = [index for index in everything if index != label]
    if count is not None and len(positions) != count:
        hint = ": name the column of labels with --label" if len(positions) == count + 1 else ""
        raise EmitterError(
            f"{data.name} has {len(positions)} columns, but the model takes {count}{hint}"
        )
    return positions


def _numbers(column: pd.Series, known: list[Any] | None, source: str) -> pd.Series:
    """A column as numbers. Categories become the codes that the model was trained with."""
    if known is not None:
        values = column.astype(object)
        if isinstance(known[0], str):
            values = values.map(
                lambda v: v.strip() if isinstance(v, str) and v not in known else str(v), "ignore"
            )
        numbers = values.map({value: code for code, value in enumerate(known)})
    elif isinstance(column.dtype, pd.CategoricalDtype):
        numbers = column.cat.codes.where(column.notna())
    else:
        numbers = pd.to_numeric(column, errors="coerce")
    bad = numbers.isna() & column.notna()
    if bad.any():
        kind = "a number" if known is None else "a category that the model knows"
        row = int(bad.argmax())
        place = f"column {column.name!r}, data row {row + 1}"
        raise EmitterError(f"{source}: {str(column.iloc[row])!r} in {place}, is not {kind}")
    return numbers


def features_at(data: Dataset, positions: list[int], categories: dict[str, list[Any]]) -> Array:
    """These columns as one array: of integers if they all are."""
    frame = data.x.iloc[:, positions]
    if not categories and all(isinstance(t, np.dtype) and t.kind in "iuf" for t in frame.dtypes):
        return frame.to_numpy()
    columns = [
        _numbers(frame.iloc[:, i], categories.get(str(i)), data.name) for i in range(len(positions))
    ]
    return np.column_stack([column.to_numpy(float, na_value=np.nan) for column in columns])
