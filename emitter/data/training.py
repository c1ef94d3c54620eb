"""Labelled images at the size that a network is trained on."""

from __future__ import annotations

import logging
import re
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from emitter.data.conforming import arranged, as_images, training_labels
from emitter.data.dataset import Dataset, class_positions, naming
from emitter.data.loading import load_training
from emitter.data.photos import Photos
from emitter.ir.contract import Encoding
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array

log = logging.getLogger(__name__)

Size = str | int | tuple[int, int]

SIDES = range(4, 1025)
# Images of one size keep it up to this many pixels. Others get about the default.
_KEPT_PIXELS, _DEFAULT_PIXELS = 64 * 64, 48 * 48
_SIDE_STEP, _LEAST_SIDE, _MOST_ASPECT = 4, 8, 16


@dataclass(frozen=True)
class TrainingImages:
    """N×H×W×C bytes and their indices among `classes`; the same of the source's own validation
    split, if it has one; and the encoding that gives a model these very pixels."""

    images: Array
    labels: Array
    classes: tuple[Any, ...]
    validation: tuple[Array, Array] | None
    encoding: Encoding
    name: str


def parse_size(size: Size) -> tuple[int, int]:
    """Height and width."""
    sides: Any = (size, size)
    if isinstance(size, str):
        if match := re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX×]\s*(\d{1,9})\s*)?", size):
            sides = int(match[1]), int(match[2] or match[1])
    elif isinstance(size, tuple | list):
        sides = size
    if len(sides) != 2 or not all(isinstance(side, Integral) for side in sides):
        raise EmitterError(f"size is HEIGHTxWIDTH, such as 48x64, or one number, not {size!r}")
    if not all(side in SIDES for side in sides):
        raise EmitterError(f"size {size} has a side outside {SIDES[0]} to {SIDES[-1]} pixels")
    return int(sides[0]), int(sides[1])


def default_size(sizes: Array) -> tuple[int, int]:
    """For images of these heights and widths."""
    areas = sizes.prod(1)
    if (sizes == sizes[0]).all() and areas[0] <= _KEPT_PIXELS:
        return int(sizes[0, 0]), int(sizes[0, 1])
    # The mean of the middle half: panoramas do not move it, and portraits balance landscapes.
    aspects, quarter = np.sort(np.log(sizes[:, 1] / sizes[:, 0])), len(sizes) // 4
    typical = np.exp(aspects[quarter : len(sizes) - quarter].mean())
    aspect = np.clip(typical, 1 / _MOST_ASPECT, _MOST_ASPECT)
    area = min(_DEFAULT_PIXELS, np.median(areas))
    height, width = (
        max(_LEAST_SIDE, _SIDE_STEP * round(np.sqrt(area * share) / _SIDE_STEP))
        for share in (1 / aspect, aspect)
    )
    return height, width


def _shapes(data: Dataset) -> Array:
    """Heights, widths and channels: of each photo, or once for an array."""
    if isinstance(data.samples, Photos):
        with naming(data.name):
            return data.samples.shapes
    return np.array([as_images(data).shape[1:]])


def _encoding(data: Dataset, asked: tuple[int, int] | None) -> Encoding:
    shapes = _shapes(data)
    sizes, channels = shapes[:, :2], int(shapes[:, 2].max())
    if channels not in (1, 3):
        if asked not in (None, tuple(sizes[0])):
            raise EmitterError(f"{data.name} has {channels} channels: only grey and RGB resize")
        return Encoding(tuple(shapes[0].tolist()), "uint8")
    height, width = asked or default_size(sizes)
    changes = bool((sizes != (height, width)).any())
    if changes and not asked:
        log.info(
            "resizing the images to %dx%d (height x width); --size sets another", height, width
        )
    # An array that keeps its size need not be a picture, so another size is a mistake there.
    resizes = changes or bool(asked) or isinstance(data.samples, Photos)
    return Encoding((height, width, channels), "uint8", resizes=resizes)


def _images(data: Dataset, encoding: Encoding) -> Array:
    with naming(data.name):
        rows = encoding.quantise(arranged(encoding, data))
    return np.ascontiguousarray(rows).reshape(-1, *encoding.shape)


def _known_labels(held_out: Dataset, classes: tuple[Any, ...]) -> Array:
    if held_out.y is None or held_out.y.ndim != 1:
        raise EmitterError(f"{held_out.name} has no class for each image: validation needs one")
    indices = class_positions(classes, held_out.y)
    if (indices < 0).any():
        unknown = held_out.y[indices.argmin()].item()
        raise EmitterError(f"{held_out.name} has the class {unknown!r}, which training lacks")
    return indices


def training_images(source: Any, size: Size | None = None) -> TrainingImages:
    """What `load_training` reads, at `size`: "HxW", "N", a number or a pair.

    Without `size`, images of one small size keep it, and others get a default, which is logged.
    """
    asked, data = None if size is None else parse_size(size), load_training(source)
    if isinstance(listed := data.samples, Photos) and listed.is_one_array:
        data = Dataset(data.x, data.y, data.name, validation=data.validation)
    encoding, (classes, labels) = _encoding(data, asked), training_labels(data)
    validation = None
    if held_out := data.validation:
        known = _known_labels(held_out, classes)
        validation = _images(held_out, encoding), known
    return TrainingImages(_images(data, encoding), labels, classes, validation, encoding, data.name)
