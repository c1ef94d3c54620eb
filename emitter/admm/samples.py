"""What the solver learns from: raw inputs, ResNet-50 features, or a backbone's integer features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from emitter import graph, kernels, real
from emitter.admm import blocks
from emitter.admm.formats import MAX_FIXED_WIDTH, SAMPLE_TYPE
from emitter.admm.scaling import Scaling
from emitter.admm.schedules import Schedule, find_schedule
from emitter.admm.solver import Problem, initial_weights
from emitter.assembly import backbone_of, feature_values
from emitter.data import resnet
from emitter.data.conforming import Examples, as_images, conform_to, encode_for, true_labels
from emitter.data.dataset import Dataset, class_indices
from emitter.errors import EmitterError
from emitter.fixed import Array
from emitter.frontends.loading import load
from emitter.ir import Encoding, Features

MAX_WIDTH = 16384
MAX_LAYERS = 16


def _extract(source: Features, data: Dataset) -> Array:
    """The rows that `source` makes of the data; samples stay mapped if it has no layers."""
    samples = conform_to(source.encoding, graph.ordered(source.node)[0].tensor.shape, data)
    return feature_values(source, samples).astype(np.int32) if source.node.inputs else samples


@dataclass(frozen=True)
class Samples:
    """Rows `x` that `source` made, their class indices, and the scaling chosen for them."""

    source: Features
    x: Array
    labels: Array
    classes: tuple[Any, ...]
    scaling: Scaling

    @classmethod
    def of(cls, data: Dataset, features: Any = "raw") -> Samples:
        if isinstance(features, Features):
            return cls.through(features, data)
        if features == "raw":
            return cls.raw(data)
        if features == resnet.NAME:
            Examples.of(data)  # refuses bad labels before the long part
            return cls.raw(
                Dataset(resnet.resnet_features(as_images(data)), data.y, data.name), resnet.NAME
            )
        return cls.through(backbone_of(load(features, data=data)), data)

    @classmethod
    def raw(cls, data: Dataset, extractor: str = "") -> Samples:
        examples = Examples.of(data)
        x, size = examples.x, prod(examples.x.shape[1:])
        _check_width(size, MAX_WIDTH)
        in_kernel = x.dtype == np.uint8
        shape = (x.shape[1], x.shape[2], prod(x.shape[3:])) if x.ndim > 2 else (1, 1, size)
        dtype = "uint8" if in_kernel else SAMPLE_TYPE
        encoding = Encoding(dtype, feature_names=examples.feature_names, extractor=extractor)
        source = Features(
            kernels.Source("input", (), shape, dtype), 1, real.Input("input", (), shape), encoding
        )
        return cls(source, x, examples.indices, examples.classes, Scaling.of(x, in_kernel))

    @classmethod
    def through(cls, backbone: Features, data: Dataset) -> Samples:
        y = true_labels(data, backbone.encoding.feature_names)
        if y is None:
            raise EmitterError(f"{data.name} has no labels: training needs them")
        _check_width(backbone.node.tensor.size, MAX_WIDTH)
        classes, indices = class_indices(y)
        x = _extract(backbone, data)
        return cls(backbone, x, indices, classes, Scaling.of(x, in_kernel=True))

    @property
    def scaled(self) -> Features:
        """From a sample to the solver's input."""
        return self.scaling.attach(self.source)

    def labelled(self, data: Dataset) -> tuple[Array, Array | None]:
        """Other data's rows, and its labels as they are."""
        x = _extract(self.source, data)
        for span in blocks.spans(len(x)) if not self.source.node.inputs else ():
            encode_for(self.scaled.encoding, blocks.read(x, span))  # refuses what the kernel would
        return x, true_labels(data, self.source.encoding.feature_names)

    def problem(
        self, hidden: int | Sequence[int], schedule: str | Schedule, seed: int, fixed: bool
    ) -> Problem:
        sizes = [len(self.scaling.gain), *np.atleast_1d(hidden).tolist(), len(self.classes)]
        if len(sizes) > MAX_LAYERS + 1:
            raise EmitterError(f"a network has at most {MAX_LAYERS} layers")
        for size in sizes:
            _check_width(size, MAX_FIXED_WIDTH if fixed else MAX_WIDTH)
        return Problem(
            lambda rows, math: self.scaling.apply(blocks.read(self.x, rows), math),
            self.labels,
            initial_weights(sizes, seed),
            find_schedule(schedule, sizes[0]),
        )


def _check_width(size: Any, limit: int) -> None:
    if not isinstance(size, int) or not 1 <= size <= limit:
        raise EmitterError(
            f"inputs and layers must be 1 to {limit} wide for this engine, not {size}"
        )
