"""Inputs for a project's testbench."""

from __future__ import annotations

import numpy as np

from emitter import kernels
from emitter.data.conforming import encoded, label_indices
from emitter.data.dataset import Dataset
from emitter.data.loading import load_data
from emitter.ir.model import Model
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array
from emitter.support.resources import SAMPLE_IMAGES

_MOST_SAMPLES = 32
_MOST_VALUES = 1 << 18


def _around_thresholds(
    forest: kernels.Forest, dtype: str, count: int, rng: np.random.Generator
) -> Array:
    """Rows whose features sit on a threshold, or one step to either side."""
    keys = np.zeros((count, forest.operand.size), np.int64)
    for row in keys:
        order = rng.permutation(len(forest.feature))[: 8 * forest.operand.size]
        row[forest.feature[order]] = forest.threshold[order] + rng.integers(-1, 2, len(order))
    if dtype != "float32":
        return np.clip(keys, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    rows = np.copysign(np.abs(keys).astype(np.uint32).view(np.float32), keys).astype(np.float32)
    rows[rng.random(rows.shape) < 0.1] = np.nan
    return rows


def _most(model: Model) -> int:
    return int(np.clip(_MOST_VALUES // model.encoding.size, 1, _MOST_SAMPLES))


def real_samples(model: Model, data: Dataset | None) -> tuple[Array | None, Array]:
    """A few encoded ones for the vectors, and their labels' indices, if they have any."""
    is_fashion = (
        model.notes.get("data") == "fashion-mnist:train" and model.encoding.dtype == "uint8"
    )
    if data is None and not is_fashion:
        return None, np.empty(0, int)
    few, count = (data or load_data(SAMPLE_IMAGES)).few(_most(model)), _most(model)
    try:
        labels = label_indices(model, few)
    except EmitterError:  # a gap among the labels is no reason to refuse the samples
        labels = np.empty(0, int)
    return encoded(model.encoding, few)[:count], labels[:count]


def stimuli(model: Model, samples: Array | None) -> Array:
    """Encoded inputs: the first of the user's `samples`, then both extremes, then seeded noise."""
    size, dtype, rng = model.encoding.size, model.encoding.dtype, np.random.default_rng(0)
    count = _most(model)
    samples = real_samples(model, None)[0] if samples is None else samples
    given = np.empty((0, size), dtype) if samples is None else samples[:count]
    drawn = 1 if len(given) else count
    forests = [
        forest for forest in model.find(kernels.Forest) if forest.inputs[0] is model.nodes[0]
    ]
    if dtype == "float32":
        ends = np.array([np.finfo(dtype).min, np.finfo(dtype).max, np.nan], dtype)
    else:
        ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    if forests:
        noise = _around_thresholds(forests[0], dtype, drawn, rng)
    else:
        noise = rng.integers(ends[0], ends[1], (drawn, size), dtype, endpoint=True)
    return np.concatenate([given, np.repeat(ends[:, None], size, 1), noise])
