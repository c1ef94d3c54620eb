"""Models from features, and features from models."""

from __future__ import annotations

from typing import Any

from emitter import kernels, reference
from emitter.errors import EmitterError
from emitter.fixed import Array
from emitter.ir import Features, Model
from emitter.packing import encode


def assemble(margins: Features, name: str, classes: tuple[Any, ...] = (), **rest: Any) -> Model:
    """A model that sends out `margins`, and a label if there are `classes`."""
    last = kernels.Classify("label", (margins.node,)) if classes else margins.node
    sink = kernels.Sink("output", (last,))
    return Model(name, sink, margins.encoding, margins.step, margins.real, classes, **rest)


def backbone_of(model: Model) -> Features:
    if model.backbone is None:
        raise EmitterError(f"{model.name} has no backbone to take features from")
    return model.backbone


def feature_values(features: Features, samples: Array) -> Array:
    """The integer features of `samples`, one row each."""
    return reference.run(features.node, encode(samples, **vars(features.encoding)))
