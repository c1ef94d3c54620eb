"""Matches a data set to a model's input, or readies it for training."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emitter.data.dataset import Dataset, class_indices, class_positions, naming, plain_labels
from emitter.data.photos import Photos
from emitter.ir.contract import DataError, Encoding
from emitter.ir.model import Model
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array

log = logging.getLogger(__name__)


def _settled(data: Dataset, names: tuple[str, ...] = (), model: Encoding | None = None) -> Dataset:
    """A table's text, read as these feature names and this model's categories call for."""
    if not data.table:
        return data
    from emitter.data.heading import Known
    from emitter.ir.contract import columns

    categories = model.categories if model else {}
    texts = {int(key): known for key, known in categories.items() if isinstance(known[0], str)}

    def categorical(outline: Any) -> list[int]:
        if not (model and texts):
            return []
        positions = columns.feature_positions(outline, data.label, names, model.size)
        return [positions[index] for index in texts]

    known = Known(names, frozenset().union(*texts.values()), data.label)
    try:
        frame = data.table.settled(known, categorical)
    except ValueError as error:
        raise EmitterError(f"cannot read {data.name}: {' '.join(str(error).split())}") from error
    return replace(data, samples=frame, table=None)


def _refuse_larger(encoding: Encoding, photos: Photos) -> None:
    """Before a folder of large photos is decoded for a model that cannot take them."""
    height, width, _ = photos[:1].shapes[0]
    if height * width > encoding.size:
        raise DataError(
            f"has images of height {height} and width {width}, such as {photos.name(0)}, but the "
            f"model takes {'×'.join(map(str, encoding.sample_shape))} and does not resize: "
            "resize them, or train a model on photos"
        )


def arranged(encoding: Encoding, data: Dataset) -> Array:
    """The samples in the shape of a model's input, N×H×W×C."""
    if isinstance(photos := data.samples, Photos):
        with naming(data.name):
            if encoding.resizes:
                return photos.frames(encoding.shape)
            if not (encoding.extractor or photos.are_arrays):
                _refuse_larger(encoding, photos)
    x = _settled(data, encoding.feature_names, encoding).x
    if encoding.resizes and x.ndim == 3 and data.y is not None:
        x = x[..., None]  # labels show that the first axis counts samples
    if encoding.extractor and x.ndim > 2:
        from emitter.data.resnet import resnet_features

        x = resnet_features(as_images(data))
    with naming(data.name):
        return encoding.arrange(x, data.label)


def encoded(encoding: Encoding, data: Dataset, samples: Array | None = None) -> Array:
    """One row of port values a sample. `samples` are the data's, if already `arranged`."""
    with naming(data.name):
        return encoding.quantise(arranged(encoding, data) if samples is None else samples)


def _label_position(data: Dataset, feature_names: tuple[str, ...] = ()) -> int | None:
    from emitter.ir.contract import columns

    if data.y is not None and data.label is None:
        return None
    with naming(data.name):
        return columns.label_position(data.x, data.label, feature_names)


def true_labels(data: Dataset, feature_names: tuple[str, ...] = ()) -> Array | None:
    if data.y is not None or not data.is_table:
        return data.y
    data = _settled(data, feature_names)
    if (position := _label_position(data, feature_names)) is None:
        return None
    column = data.x.iloc[:, position]
    if column.isna().any():
        raise EmitterError(f"{data.name}: data row {column.isna().argmax() + 1} has no label")
    values = plain_labels(column.tolist())
    return np.char.strip(values) if values.dtype.kind == "U" else values


def labels_for(encoding: Encoding, data: Dataset) -> Array | None:
    """The labels of the samples that `arranged` gives."""
    return true_labels(_settled(data, encoding.feature_names, encoding), encoding.feature_names)


def _positions(classes: tuple[Any, ...], y: Array | None) -> Array:
    """Each label's among `classes`, or -1. Empty if the labels are not such classes."""
    truth = (
        class_positions(classes, y)
        if classes and y is not None and y.ndim == 1
        else np.empty(0, int)
    )
    return truth if (truth >= 0).any() else truth[:0]


def label_indices(model: Model, data: Dataset) -> Array:
    return _positions(model.classes, labels_for(model.encoding, data) if model.classes else None)


def scored_labels(model: Model, data: Dataset) -> Array:
    """The same, with a warning of labels that the model does not have."""
    y = labels_for(model.encoding, data) if model.classes else None
    if y is not None and y.ndim == 1 and (unknown := y[class_positions(model.classes, y) < 0]).size:
        log.warning(
            "%d of the %d labels of %s, such as %r, are not the model's classes (%r, ...): %s",
            *(len(unknown), len(y), data.name, unknown[0].item(), model.classes[0]),
            "they count as wrong" if len(unknown) < len(y) else "there is no accuracy",
        )
    return _positions(model.classes, y)


def accuracy(classes: tuple[Any, ...], indices: Array, y: Array | None) -> float | None:
    """The share of `indices` that name the true class; None if the labels are not such classes."""
    truth = _positions(classes, y)
    return float(np.mean(indices == truth)) if truth.size else None


def as_images(data: Dataset) -> Array:
    """N×H×W×C bytes."""
    x = data.x
    if data.is_table or x.ndim not in (3, 4):
        raise EmitterError(f"{data.name} has shape {x.shape}, but images are N×H×W or N×H×W×C")
    if x.dtype.kind == "f":
        raise EmitterError(
            f"{data.name} holds {x.dtype} images, but pixels must be uint8, 0 to 255"
        )
    images = x.reshape(*x.shape[:3], -1)
    if x.ndim == 4 and x.shape[1] in (1, 3) and x.shape[2] == x.shape[3] > 4:  # torch's N×C×H×W
        images = x.transpose(0, 2, 3, 1)
    with naming(data.name):
        return Encoding(images.shape[1:], "uint8").quantise(images).reshape(images.shape)


@dataclass(frozen=True)
class Inputs:
    """The samples that a model is made from, with what a table says of its columns.

    Text and pandas categorical columns are codes in `x`. `categories` has their names, by position.
    """

    x: Array
    feature_names: tuple[str, ...] = ()
    categories: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Dataset) -> Inputs:
        if not data.is_table:
            return cls(data.x)
        from emitter.data.categories import categories_of
        from emitter.ir.contract import columns

        data = _settled(data)
        labels = _label_position(data)
        positions = [index for index in range(data.x.shape[1]) if index != labels]
        if not positions:
            raise EmitterError(f"{data.name} has labels but no features")
        names = tuple(str(data.x.columns[position]) for position in positions)
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise EmitterError(f"{data.name} has several columns named {twice!r}")
        with naming(data.name):
            found = (categories_of(data.x.iloc[:, position]) for position in positions)
            categories = {str(index): known for index, known in enumerate(found) if known}
            x = columns.features_at(data.x, positions, categories, takes_codes=False)
        return cls(x, names if columns.has_header(data.x) else (), categories)


def training_labels(
    data: Dataset, feature_names: tuple[str, ...] = ()
) -> tuple[tuple[Any, ...], Array]:
    """The sorted classes, and each sample's index among them."""
    y = true_labels(data, feature_names)
    if y is None:
        hint = "name their column with --label" if data.is_table else "training needs them"
        raise EmitterError(f"{data.name} has no labels: {hint}")
    return class_indices(y)
