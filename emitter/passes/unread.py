"""Drops the channels of an integer graph that nothing reads. No output changes.

Layers that work channel by channel tie their tensors into a family, which shares one numbering. A
channel that no member needs goes from all of them. Each member also stops after the last channel
that it needs itself, so a shortcut may take only the leading channels of a wider tensor.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from emitter import kernels
from emitter.ir.model import Model
from emitter.ir.nodes import Node
from emitter.support.fixed import Array

# For each channel of each layer, whether it is one of those meant.
Masks = dict[Node, Array]

_CHANNELWISE = (kernels.Activation, kernels.Sign, kernels.Pool)
# A cut falls on a multiple of this, so that several lane counts suit it.
_CUT_STEP = 8
# A cut takes a kernel, so it must save at least this share of the channels.
_LEAST_SAVING = 1 / 8


def without_unread(model: Model) -> Model:
    """Its `backbone` stays whole, since a new head may read what this one does not."""
    kept, new = _kept(model.nodes), dict[Node, Node]()
    for node in model.nodes:
        new[node] = _narrowed(node, kept, tuple(new[source] for source in node.inputs))
    return model if new[model.output] is model.output else replace(model, output=new[model.output])


def _makes_any_subset(node: Node) -> bool:
    return isinstance(node, kernels.Conv) and not node.loadable_bits


def _needed(nodes: list[Node], flattens: set[Node]) -> Masks:
    """Signs stay whole: a weight of one bit cannot ignore any."""
    needed = {node: np.full(node.tensor.channels, node.tensor.binary) for node in nodes}
    needed[nodes[-1]][:] = True
    for node in reversed(nodes):
        for source in node.inputs:
            if isinstance(node, _CHANNELWISE):
                needed[source] |= needed[node]
            elif isinstance(node, kernels.Conv) and _makes_any_subset(node):
                needed[source] |= node.weights[needed[node]].any((0, 1, 2))
            elif node in flattens:
                needed[source] |= needed[node].reshape(-1, source.tensor.channels).any(0)
            elif isinstance(node, kernels.Forest):
                needed[source][node.feature % source.tensor.channels] = True
            else:
                needed[source][:] = True
            needed[source][0] |= not needed[source].any()
    return needed


def _families(nodes: list[Node]) -> list[list[Node]]:
    family = {node: [node] for node in nodes}
    for node in nodes:
        for source in node.inputs if isinstance(node, _CHANNELWISE) else ():
            if family[source] is not family[node]:
                joined, others = family[source], family[node]
                joined += others
                family.update(dict.fromkeys(others, joined))
    return list({id(members): members for members in family.values()}.values())


def _kept(nodes: list[Node]) -> Masks:
    families = sorted(_families(nodes), key=lambda members: members[0].tensor.channels)
    makers = [
        [node for node in members if not isinstance(node, _CHANNELWISE)] for members in families
    ]
    # A flattened map that alone starts its family has whatever channels the map keeps.
    flattens: set[Node] = {
        first
        for first, *others in makers
        if isinstance(first, kernels.Flatten) and first.operand.pixels > 1 and not others
    }
    needed, kept = _needed(nodes, flattens), dict[Node, Array]()
    for members, own in zip(families, makers, strict=True):
        fixed = [node for node in own if not _makes_any_subset(node)]
        shared = np.any([needed[node] for node in members], 0) | bool(fixed)
        if own[0] in flattens:
            shared = np.tile(kept[own[0].inputs[0]], own[0].operand.pixels)
        rank, total = np.cumsum(shared), shared.sum()
        for node in members:
            count = -(-rank[needed[node]].max() // _CUT_STEP) * _CUT_STEP
            is_cut = node not in fixed and count <= total * (1 - _LEAST_SAVING)
            kept[node] = shared & (rank <= count) if is_cut else shared
    return kept


def _narrowed(node: Node, kept: Masks, inputs: tuple[Node, ...]) -> Node:
    """`node` on its narrowed `inputs`, or itself if nothing changes."""
    own = kept[node]
    if own.all() and inputs == node.inputs:
        return node
    read = kept[node.inputs[0]]
    if isinstance(node, _CHANNELWISE):
        count = int(own.sum())
        inputs = tuple(
            x if x.tensor.channels == count else kernels.Leading(f"{node.name}.{port}", (x,), count)
            for port, x in zip(("input", "shortcut"), inputs, strict=False)
        )
    match node:
        case kernels.Conv():
            weights = node.weights[own][..., read]
            return replace(node, inputs=inputs, weights=weights, bias=node.bias[own])
        case kernels.Activation():
            scale, bias, slope = node.scale[own], node.bias[own], node.slope[own]
            return replace(node, inputs=inputs, scale=scale, bias=bias, slope=slope)
        case kernels.Forest():
            position = np.cumsum(np.tile(read, node.operand.pixels)) - 1
            return replace(node, inputs=inputs, feature=position[node.feature])
    return replace(node, inputs=inputs)
