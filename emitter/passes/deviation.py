"""How far each layer of an integer model is from floating point, on given samples."""

from __future__ import annotations

import re

import numpy as np

from emitter import kernels
from emitter.ir import graph, real
from emitter.ir.model import Model
from emitter.ir.nodes import Node
from emitter.support.fixed import Array

# What lowering adds to an op's name, for the further layers that it makes of it.
_SUFFIX = re.compile(r"(#\d+|\.round|\.values|\.signs)$")


def layer_errors(model: Model, samples: Array) -> dict[str, float]:
    """By name, for the layers that have a real-valued twin. It includes what earlier layers did.

    For signs and labels it is the share that differ. For other values it is the RMS of the
    difference over that of the real values.
    """
    reals = dict(graph.trace(graph.ordered(model.real), samples))
    # The backbone has whole the layers whose unread channels were dropped.
    ends = [model.output, *([model.backbone.node] if model.backbone else [])]
    errors: dict[str, float] = {}
    for node, values in graph.trace(graph.ordered(*ends), model.encoding.quantise(samples)):
        if isinstance(node, kernels.Classify):
            decoding, margins = model.decoding, reals[model.real].reshape(len(samples), -1)
            differ = decoding.decode(values[:, 0, 0]) != decoding.predictions(margins)
            errors[node.name] = float(np.mean(differ))
        elif twins := [reals[op] for op in reals if _may_be_twins(node, op, model)]:
            errors[node.name] = min(_error(node, values, twin) for twin in twins)
    return errors


def _may_be_twins(node: Node, op: real.Op, model: Model) -> bool:
    if isinstance(node, kernels.LeafSum):
        return op is model.real
    has_bias = isinstance(node, kernels.Conv) and node.bias.any()  # a real one has none
    return (
        bool(node.inputs)
        and not (has_bias or isinstance(node, kernels.Forest))
        and (node.tensor.shape, _SUFFIX.sub("", node.name)) == (op.shape, op.name)
    )


def _error(node: Node, integers: Array, wanted: Array) -> float:
    if node.tensor.binary:
        return float(np.mean(integers != wanted))
    # A model does not keep the value of a layer's unit, so that is fitted: one for the layer,
    # times a power of two for each channel.
    got, wanted = (x.reshape(-1, x.shape[-1]).astype(float) for x in (integers, wanted))
    energy = (got**2).sum(0)
    if not energy.any() or not wanted.any():
        return float(energy.any() or wanted.any())
    units = np.divide((got * wanted).sum(0), energy, np.zeros(len(energy)), where=energy > 0)
    ratios = units / (units[energy.argmax()] or 1)
    got *= 2 ** np.rint(np.log2(np.where(ratios > 0, ratios, 1)))
    got *= (got * wanted).sum() / (got**2).sum()
    return float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))
