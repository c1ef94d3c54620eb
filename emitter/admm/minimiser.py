"""What the schedules share: sums over all samples, and the sub-steps on a block of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from emitter.admm import blocks, steps
from emitter.admm.arithmetic import Float
from emitter.admm.problem import Iterate, Problem, forward
from emitter.support import ranks
from emitter.support.fixed import Array

# What one block adds to sums over all samples, by name.
Sums = dict[str, Any]


class Minimiser(ABC):
    """Under torchrun each rank takes its share of the blocks."""

    def __init__(self, problem: Problem, math: Float) -> None:
        self._problem, self._math, self._schedule = problem, math, problem.schedule
        self._weights = [math.weight(w) for w in problem.weights]
        self._last, self._count = len(self._weights) - 1, len(problem.labels)
        rank, size = ranks.position()
        self._blocks = blocks.spans(self._count)[rank::size]
        self._kept: dict[int, Array] = {}
        self._input_gram: Any = None
        self._input_factor: Any = None

    @abstractmethod
    def __iter__(self) -> Iterator[Iterate]: ...

    def _residuals(self, sums: Sums) -> tuple[float, float]:
        return float(self._math.real(sums["linear"])), float(self._math.real(sums["activation"]))

    def _total(self, work: Callable[[slice], Sums]) -> Sums:
        """The sums of `work` over all samples."""
        total: Sums = {}
        # A rank without blocks takes an empty one, so that it has the same sums to share.
        for part in blocks.in_parallel(work, self._blocks or [slice(0, 0)]):
            for key, value in part.items():
                if key in total:
                    total[key] += value
                else:
                    total[key] = value
        return {key: ranks.total(value) for key, value in total.items()}

    def _products(self, layer: int, a: Array, z: Array) -> Sums:
        """A block's share of the least-squares problem z ≈ aW."""
        return self._gram(layer, a) | {f"cross{layer}": self._math.sums(a.T @ z)}

    def _gram(self, layer: int, a: Array) -> Sums:
        """The input's is only summed once."""
        is_known = layer == 0 and self._input_gram is not None
        return {} if is_known else {f"gram{layer}": self._math.sums(a.T @ a)}

    def _squares(self, gap: Array) -> Array:
        return self._math.sums(np.einsum("ij,ij->i", gap, gap)).sum()

    def _ridge(self, layer: int, gram: Array) -> Any:
        return self._math.ridge(gram, self._count, self._schedule.ridge, self._schedule.ridge_floor)

    def _factor(self, layer: int, gram: Array) -> Any:
        return steps.regularised(self._math, gram, self._ridge(layer, gram))

    def _least_squares(self, layer: int, sums: Sums) -> Array:
        if layer:
            factor = self._factor(layer, sums[f"gram{layer}"])
        else:
            self._input_gram = gram = sums.get("gram0", self._input_gram)
            factor = self._input_factor = self._input_factor or self._factor(0, gram)
        return self._math.solve(factor, sums[f"cross{layer}"])

    def _gain(self, layer: int) -> Array:
        damping = self._schedule.damping(layer == self._last)
        return steps.activation_gain(self._math, self._weights[layer], damping)

    def _hidden_update(
        self, h: Array, gap: Array, gain: Array, m: Array
    ) -> tuple[Array, Array, Any]:
        """A hidden layer's new a and z, and their residual."""
        a = steps.activation_update(self._math, h[:, :-1], gap, gain)
        z = steps.relu_update(self._math, a, m, self._schedule)
        return a, z, self._squares(a - np.maximum(z, 0))

    def _output_update(self, m: Array, rows: slice, multiplier: Array | float = 0) -> Array:
        labels = self._problem.labels[rows]
        return steps.hinge_update(self._math, m, labels, multiplier, self._schedule.hinge_reach)

    def _samples(self, rows: slice) -> Array:
        """The first layer's input."""
        x = self._kept.get(rows.start)
        if x is None:
            x = steps.with_ones(self._problem.inputs(rows, self._math))
            if rows.stop * x[:1].nbytes <= self._problem.spare_bytes:
                self._kept[rows.start] = x
        return x

    def _forward(self, rows: slice) -> tuple[list[Array], list[Array]]:
        return forward(self._math, self._weights, self._samples(rows), self._schedule.tunes)
