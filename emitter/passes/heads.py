"""The layers of a head that a solver trains: the scaling of its features, then dense layers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emitter import kernels
from emitter.ir import real
from emitter.ir.contract.heads import Formats
from emitter.ir.contract.scaling import Affine
from emitter.ir.model import Features
from emitter.ir.windows import Window
from emitter.kernels.rescale import fixed_scaling
from emitter.support.fixed import Array


def flattened(raw: Features) -> Features:
    if raw.node.tensor.pixels == 1:
        return raw
    node, op = kernels.Flatten("flatten", (raw.node,)), real.Flatten("flatten", (raw.real,))
    return replace(raw, node=node, real=op)


def real_scaling(flat: Features, gain: Array, bias: Array, formats: Formats) -> Features:
    """x × gain + bias of the integer features, in the real graph alone."""
    step, limits = 2.0**-formats.value_fraction, np.iinfo(formats.sample_type)
    low, high = limits.min * step, limits.max * step
    op = real.Elementwise(
        "scaling", (flat.real,), gain / flat.step, bias, np.ones_like(bias), low, high
    )
    return replace(flat, step=step, real=op)


def rescaled(flat: Features, scaling: Affine, formats: Formats, loadable: bool = False) -> Features:
    """`scaling` in both graphs. If it is `loadable`, the kernel takes any other at run time."""
    unit = 2.0 ** (scaling.shift + formats.value_fraction)
    node = (
        kernels.Rescale("scaling", (flat.node,), *scaling, formats.sample_type)
        if loadable
        else fixed_scaling("scaling", flat.node, scaling, formats.sample_type)
    )
    return replace(real_scaling(flat, scaling.gain / unit, scaling.bias / unit, formats), node=node)


def scores_on(
    scaled: Features, weights: Sequence[Array], formats: Formats, logits: float = 1
) -> Features:
    """The solver's own forward pass as loadable layers, which saturate where it would stop.

    Each of `weights` is real, and (inputs + 1) × outputs. A unit of score is so many `logits`.
    """
    node, op, dense = scaled.node, scaled.real, Window.pointwise(1, 1)
    limit, fraction = 2 ** (formats.value_bits - 1), formats.weight_fraction
    for index, w in enumerate(weights, 1):
        is_output = index == len(weights)
        layer = "scores" if is_output else f"hidden{index}"
        words = np.floor(w.astype(float) * 2.0**fraction + 0.5).astype(np.int64)
        node = kernels.Conv(
            layer,
            (node,),
            dense,
            words[:-1].T[:, None, None],
            words[-1],
            2**formats.value_fraction,
            formats.weight_bits,
        )
        node = kernels.Activation.affine(
            f"{layer}.round", node, 1, 0, fraction, (-limit * is_output, limit - 1)
        )
        gain = np.full(w.shape[1], logits if is_output else 1.0)
        op = real.Conv(layer, (op,), dense, w[:-1].T[:, None, None])
        op = real.Elementwise(
            layer, (op,), gain, gain * w[-1], np.full(w.shape[1], 1.0 * is_output)
        )
    return replace(scaled, node=node, real=op, step=scaled.step * logits)
