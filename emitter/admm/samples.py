"""What the solver learns from: raw inputs, ResNet-50 features, or a backbone's integer features."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from emitter.admm import blocks
from emitter.admm.formats import MAX_FIXED_WIDTH, SAMPLE_TYPE
from emitter.admm.problem import Problem, initial_weights
from emitter.admm.scaling import Scaling
from emitter.admm.schedules import Schedule, find_schedule
from emitter.data import resnet
from emitter.data.conforming import (
    Inputs,
    arranged,
    as_images,
    encoded,
    labels_for,
    naming,
    training_labels,
)
from emitter.data.dataset import Dataset
from emitter.formats.loading import load
from emitter.ir import reference
from emitter.ir.contract import Encoding
from emitter.ir.model import Features
from emitter.passes.assembly import backbone_of, port
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array

MAX_WIDTH = 16384
MAX_LAYERS = 16


# A backbone's integer features of encoded rows.
Runner = Callable[[Features, Array], Array]


def in_numpy(features: Features, rows: Array) -> Array:
    return reference.run(features.node, rows)


def _extract(source: Features, data: Dataset, run: Runner) -> Array:
    """The rows that `source` makes of the data; samples stay mapped if it has no layers."""
    if not source.node.inputs:
        return arranged(source.encoding, data)
    return run(source, encoded(source.encoding, data)).astype(np.int32)


@dataclass(frozen=True)
class Samples:
    """Rows `x` that `source` made, their class indices, and the scaling chosen for them."""

    source: Features
    x: Array
    labels: Array
    classes: tuple[Any, ...]
    scaling: Scaling
    run: Runner = in_numpy

    @classmethod
    def of(cls, data: Dataset, features: Any = "raw", run: Runner = in_numpy) -> Samples:
        if isinstance(features, Features):
            return cls.through(features, data, run)
        if features == "raw":
            return cls.raw(data)
        if features == resnet.NAME:
            training_labels(data)  # refuses bad labels before the long part
            return cls.raw(
                Dataset(resnet.resnet_features(as_images(data)), data.y, data.name), resnet.NAME
            )
        return cls.through(backbone_of(load(features, data=data)), data, run)

    @classmethod
    def raw(cls, data: Dataset, extractor: str = "") -> Samples:
        (classes, indices), inputs = training_labels(data), Inputs.of(data)
        x, size = inputs.x, prod(inputs.x.shape[1:])
        _check_width(size, MAX_WIDTH)
        in_kernel = x.dtype == np.uint8
        encoding = Encoding(
            (x.shape[1], x.shape[2], prod(x.shape[3:])) if x.ndim > 2 else (1, 1, size),
            "uint8" if in_kernel else SAMPLE_TYPE,
            feature_names=inputs.feature_names,
            categories=inputs.categories,
            extractor=extractor,
        )
        return cls(port(encoding), x, indices, classes, Scaling.of(x, in_kernel))

    @classmethod
    def through(cls, backbone: Features, data: Dataset, run: Runner) -> Samples:
        classes, indices = training_labels(data, backbone.encoding.feature_names)
        _check_width(backbone.node.tensor.size, MAX_WIDTH)
        x = _extract(backbone, data, run)
        return cls(backbone, x, indices, classes, Scaling.of(x, in_kernel=True), run)

    @property
    def scaled(self) -> Features:
        """From a sample to the solver's input."""
        return self.scaling.attach(self.source)

    def rows(self, data: Dataset) -> Array:
        """Other data's rows."""
        x = _extract(self.source, data, self.run)
        with naming(data.name):
            for span in blocks.spans(len(x)) if not self.source.node.inputs else ():
                self.scaled.encoding.quantise(blocks.read(x, span))  # refuses what the kernel would
        return x

    def labelled(self, data: Dataset) -> tuple[Array, Array | None]:
        """Other data's rows, and its labels as they are."""
        return self.rows(data), labels_for(self.source.encoding, data)

    def problem(
        self, hidden: int | Sequence[int], schedule: str | Schedule, seed: int, fixed: bool
    ) -> Problem:
        if seed is not None and (not isinstance(seed, int | np.integer) or seed < 0):
            raise EmitterError(f"the seed must be a whole number of at least 0, not {seed!r}")
        sizes = [len(self.scaling.gain), *np.atleast_1d(hidden).tolist(), len(self.classes)]
        if len(sizes) > MAX_LAYERS + 1:
            raise EmitterError(f"a network has at most {MAX_LAYERS} layers")
        for size in sizes:
            _check_width(size, MAX_FIXED_WIDTH if fixed else MAX_WIDTH)
        chosen = find_schedule(schedule)
        return Problem(
            lambda rows, math: self.scaling.apply(blocks.read(self.x, rows), math),
            self.labels,
            initial_weights(sizes, seed, chosen),
            chosen,
            blocks.spare_bytes(self.x),
        )


def _check_width(size: Any, limit: int) -> None:
    if not isinstance(size, int) or not 1 <= size <= limit:
        raise EmitterError(
            f"inputs and layers must be 1 to {limit} wide for this engine, not {size}"
        )
