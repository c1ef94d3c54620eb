"""Features for a head that learns classes which the backbone never saw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from emitter import kernels
from emitter.ir import graph, real
from emitter.ir.model import Features
from emitter.ir.windows import Axis, Window

_POOL, _JOINED = "earlier_pool", "features"


def with_earlier_stage(features: Features, lowered: Callable[[real.Op], Features]) -> Features:
    """`features`, and after them each channel's average over the last stage but one.

    Long training leaves the last stage with little but what tells its own classes apart. The one
    before still describes shapes. `lowered` gives the integer form of one of the graph's ops.
    """
    maps = [op for op in graph.ordered(features.real) if isinstance(op, real.Elementwise)]
    maps = [op for op in maps if op.shape[:2] != (1, 1)]
    before = [op for op in maps if op.shape[:2] != maps[-1].shape[:2]]
    if not before:
        return features
    earlier = lowered(before[-1])
    height, width, channels = earlier.real.shape
    whole, one = Window(Axis(height, height), Axis(width, width)), np.ones(1, np.int64)
    sums = kernels.Pool(_POOL, (earlier.node,), whole, False, one, one)
    shift = (height * width).bit_length() - 1
    means = kernels.Activation.affine(f"{_POOL}.round", sums, 1, 0, shift)
    twin = real.Pool(_POOL, (earlier.real,), whole, False, height * one, width * one)
    steps = (
        np.broadcast_to(features.step, features.node.tensor.size),
        np.broadcast_to(earlier.step * 2**shift / (height * width), channels),
    )
    return replace(
        features,
        node=kernels.Concat(_JOINED, (features.node, means)),
        step=np.concatenate(steps),
        real=real.Concat(_JOINED, (features.real, twin)),
    )
