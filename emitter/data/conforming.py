"""Matches a data set to a model's input, or readies it for training."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from emitter.data.dataset import Dataset, class_indices
from emitter.errors import EmitterError
from emitter.fixed import Array
from emitter.ir import Encoding, Model
from emitter.packing import encode


def conform(model: Model, data: Dataset) -> Array:
    """The samples in the shape of the model's input, N×H×W×C."""
    return conform_to(model.encoding, model.input.shape, data)


def conform_to(encoding: Encoding, shape: tuple[int, int, int], data: Dataset) -> Array:
    (height, width, channels), size, x = shape, prod(shape), data.x
    if data.is_table:
        from emitter.data import columns

        positions = columns.feature_positions(data, encoding.feature_names, size)
        x = columns.features_at(data, positions, encoding.categories)
    elif encoding.extractor and x.ndim > 2:
        from emitter.data.resnet import resnet_features

        x = resnet_features(as_images(data))
    is_image = height * width > 1
    if is_image and encoding.dtype == "uint8" and x.dtype.kind == "f":
        raise EmitterError(
            f"{data.name} holds {x.dtype} images, but the model takes uint8 pixels, 0 to 255"
        )
    if x.shape[1:] == (channels, height, width) != shape:
        x = x.transpose(0, 2, 3, 1)
    if is_image and x.shape[1:3] == (height, width) and x.shape[3:] == (3,) and channels == 1:
        x = x[..., :1] if (x == x[..., :1]).all() else x  # grey images that were saved as colour
    forms = [shape, (size,), *[(height, width)] * (channels == 1), *[()] * (size == 1)]
    if x.shape[1:] not in forms and x.shape not in forms:
        wanted = "×".join(map(str, shape if is_image else [size]))
        raise EmitterError(
            f"{data.name} has shape {'×'.join(map(str, x.shape))}, but the model takes N×{wanted}"
        )
    return x.reshape(-1, *shape)


def encode_for(encoding: Encoding, samples: Array) -> Array:
    """Conformed samples as the numbers on the input port."""
    try:
        with np.errstate(over="ignore"):
            return encode(samples, **vars(encoding))
    except ValueError as error:
        raise EmitterError(str(error)) from error


def encoded(model: Model, data: Dataset) -> Array:
    return encode_for(model.encoding, conform(model, data))


def true_labels(data: Dataset, feature_names: tuple[str, ...] = ()) -> Array | None:
    if data.y is not None or not data.is_table:
        return data.y
    from emitter.data import columns

    position = columns.label_position(data, feature_names)
    return None if position is None else columns.labels_at(data, position)


def accuracy(classes: tuple[Any, ...], indices: Array, y: Array | None) -> float | None:
    """The share of `indices` that name the true class; None if the labels are not such classes."""
    names = np.array(classes)
    if y is None or y.ndim != 1:
        return None
    if (names.dtype.kind == "U") != (y.dtype.kind == "U"):
        names, y = names.astype(str), y.astype(str)
    return float(np.mean(names[indices] == y)) if np.isin(y, names).any() else None


def as_images(data: Dataset) -> Array:
    """N×H×W×C bytes."""
    x = data.x
    if data.is_table or x.ndim not in (3, 4):
        raise EmitterError(f"{data.name} has shape {x.shape}, but images are N×H×W or N×H×W×C")
    if x.dtype.kind == "f":
        raise EmitterError(
            f"{data.name} holds {x.dtype} images, but pixels must be uint8, 0 to 255"
        )
    return encode_for(Encoding("uint8"), x).reshape(*x.shape[:3], -1)


@dataclass(frozen=True)
class Examples:
    """Training samples as one array, with each one's index among the sorted classes."""

    x: Array
    indices: Array
    classes: tuple[Any, ...]
    feature_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Dataset) -> Examples:
        y, x = true_labels(data), data.x
        names: tuple[str, ...] = ()
        if y is None:
            hint = "name their column with --label" if data.is_table else "training needs them"
            raise EmitterError(f"{data.name} has no labels: {hint}")
        if data.is_table:
            from emitter.data import columns

            positions = columns.feature_positions(data)
            if not positions:
                raise EmitterError(f"{data.name} has labels but no features")
            if columns.has_header(x):
                names = tuple(str(x.columns[position]) for position in positions)
            x = columns.features_at(data, positions, {})
        classes, indices = class_indices(y)
        return cls(x, indices, classes, names)
