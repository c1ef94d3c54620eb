"""Features for a head that learns classes which the backbone never saw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from math import lcm

import numpy as np

from emitter import kernels
from emitter.ir import graph, real
from emitter.ir.model import Features
from emitter.ir.windows import Axis, Window
from emitter.passes.heads import flattened


def with_earlier_stage(features: Features, lowered: Callable[[real.Op], Features]) -> Features:
    """`features`, and after them the averages over each quarter of the last stage but one.

    Long training leaves the last stage with little but what tells its own classes apart. The one
    before still says what shapes there are, and where. `lowered` gives an op's integer form.
    """
    maps = [op for op in graph.ordered(features.real) if isinstance(op, real.Elementwise)]
    maps = [op for op in maps if op.shape[:2] != (1, 1)]
    before = [op for op in maps if op.shape[:2] != maps[-1].shape[:2]]
    if not before:
        return features
    earlier = _quarters(lowered(before[-1]))
    steps = [np.resize(part.step, part.node.tensor.size) for part in (features, earlier)]
    return replace(
        features,
        node=kernels.Concat("features", (features.node, earlier.node)),
        step=np.concatenate(steps),
        real=real.Concat("features", (features.real, earlier.real)),
    )


def _halves(size: int) -> Axis:
    half = -(-size // 2)
    return Axis(size, half, half, 0, min(size, 2))


def _quarters(stage: Features) -> Features:
    """The average of each channel in each quarter of a map, as one vector."""
    axes = [_halves(size) for size in stage.real.shape[:2]]
    rows, columns = (axis.last - axis.first for axis in axes)
    gains, divisor = (lcm(*rows) // rows, lcm(*columns) // columns), lcm(*rows) * lcm(*columns)
    sums = kernels.Pool("quarters", (stage.node,), Window(*axes), False, *gains)
    shift = divisor.bit_length() - 1
    means = kernels.Activation.affine("quarters.round", sums, 1, 0, shift)
    twin = real.Pool("quarters", (stage.real,), Window(*axes), False, rows, columns)
    return flattened(replace(stage, node=means, step=stage.step * 2**shift / divisor, real=twin))
