"""What the solver is given and what it gives back, and the network's forward pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from emitter.admm import steps
from emitter.admm.arithmetic import Fixed, Float
from emitter.admm.schedules import Schedule
from emitter.support.fixed import Array

_DEEPER_NOISE = 0.25


@dataclass(frozen=True)
class Problem:
    """`inputs` gives scaled rows of samples, in either arithmetic; `labels` are class indices."""

    inputs: Callable[[slice, Float], Array]
    labels: Array
    weights: list[Array]  # to start from: for each layer, (inputs + 1) × outputs
    schedule: Schedule
    spare_bytes: int = 0  # for keeping scaled samples from one pass to the next

    @property
    def sizes(self) -> list[int]:
        return [len(self.weights[0]) - 1, *(w.shape[1] for w in self.weights)]


class Iterate(NamedTuple):
    """The weights after an iteration, and the sums of squares of z − aW and of a − relu(z)."""

    weights: list[Array]
    linear_residual: float
    activation_residual: float
    errors: int | None = None  # training samples that the weights get wrong, if they were counted


def initial_weights(sizes: list[int], seed: int, schedule: Schedule) -> list[Array]:
    """Random hidden layers, and an output layer of zeros.

    They do not depend on the number of classes, which the kernel takes at run time.
    """
    rng = np.random.default_rng(seed)
    weights = [
        rng.standard_normal((n + 1, m)) * np.sqrt((2 if i else schedule.spread**2) / (n + 1))
        for i, (n, m) in enumerate(pairwise(sizes[:-1]))
    ]
    # A random layer loses much of what it is given, so deeper units start near those below them.
    for w in weights[1:] if schedule.tunes else ():
        units = np.arange(min(len(w) - 1, w.shape[1]))
        w[:, units] *= _DEEPER_NOISE
        w[units, units] += 1
    return [*map(Fixed().weight, weights), np.zeros((sizes[-2] + 1, sizes[-1]))]


def forward(
    math: Float, weights: list[Array], first: Array, packed: bool = False
) -> tuple[list[Array], list[Array]]:
    """Each layer's input, from the `first` on, and its output; 16 bits if hidden and `packed`."""
    h = [first]
    m: list[Array] = []
    for layer, w in enumerate(weights):
        if layer:
            h.append(steps.rectify(m[-1]))
        rounded = math.half_word if packed and layer < len(weights) - 1 else math.value
        m.append(rounded(h[-1] @ w))
    return h, m


def network_scores(math: Float, weights: list[Array], x: Array) -> Array:
    return forward(math, weights, steps.with_ones(x))[1][-1]
