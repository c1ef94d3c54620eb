"""Schedules that keep nothing for a sample: a pass sets targets, and every layer is refitted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from emitter.admm import ridges, steps
from emitter.admm.arithmetic import Float
from emitter.admm.formats import SolverError, Status
from emitter.admm.minimiser import Minimiser, Sums
from emitter.admm.problem import Iterate, Problem
from emitter.support.fixed import Array


class Refits(Minimiser):
    """With the schedule's own ridge, as solvers that version 0.1 emitted run."""

    def __init__(self, problem: Problem, math: Float) -> None:
        super().__init__(problem, math)
        self._previous = list(self._weights)

    def __iter__(self) -> Iterator[Iterate]:
        first = self._pass(self._last, self._output_update)
        self._weights[-1] = self._least_squares(self._last, first)
        while True:
            sums = self._pass(0, self._output_update)
            for layer, current in enumerate(self._weights):
                fitted = self._least_squares(layer, sums)
                self._move(layer, fitted, current if layer < self._last else None)
            yield Iterate(list(self._weights), *self._residuals(sums))

    def _move(self, layer: int, fitted: Array, mark: Array | None) -> None:
        """Goes beyond `fitted` by a share of the way that `mark` came since the last iteration."""
        if mark is not None:
            push = self._schedule.momentum * (mark - self._previous[layer])
            fitted, self._previous[layer] = self._math.weight(fitted + push), mark
        self._weights[layer] = fitted

    def _pass(self, lowest: int, target: Callable[[Array, slice], Array]) -> Sums:
        """Counts errors, and carries the scores' `target` back to layer `lowest`."""
        layers = range(self._last, lowest - 1, -1)
        gains = {layer: self._gain(layer) for layer in layers[:-1]}

        def work(rows: slice) -> Sums:
            h, m = self._forward(rows)
            errors = np.sum(m[-1].argmax(1) != self._problem.labels[rows])
            z = target(m[-1], rows)
            gap = z - m[-1]
            sums = Sums(linear=self._squares(gap), activation=0, errors=errors)
            for layer in layers:
                sums |= self._fit_sums(layer, h[layer], z, m[layer])
                if layer > lowest:
                    z, gap, residual = self._below(h[layer], gap, gains[layer], m[layer - 1])
                    sums["linear"] += self._squares(gap)
                    sums["activation"] += residual
            return sums

        return self._total(work)

    def _fit_sums(self, layer: int, h: Array, z: Array, m: Array) -> Sums:
        return self._products(layer, h, z)

    def _below(self, h: Array, gap: Array, gain: Array, m: Array) -> tuple[Array, Array, Any]:
        """A hidden layer's target, gap and activation residual, from the gap above it."""
        _, z, residual = self._hidden_update(h, gap, gain, m)
        return z, z - m, residual


class TunedRefits(Refits):
    """The default: the ridge comes from the data, and the result is the best iterate so far.

    An iteration fits first and passes second, so that its pass scores the weights that it made.
    """

    _rung = _doublings = 0

    def __iter__(self) -> Iterator[Iterate]:
        self._start()
        sums = self._pass(0, self._margins)
        best, fewest = list(self._weights), int(sums["errors"])
        while True:
            if not self._refit(sums):
                self._retreat(best)
            sums = self._pass(0, self._margins)
            if sums["errors"] <= fewest:
                best, fewest = list(self._weights), int(sums["errors"])
            yield Iterate(best, *self._residuals(sums), fewest)

    def _ridge(self, layer: int, gram: Array) -> Any:
        below = 0 if layer == self._last else ridges.HIDDEN_RUNGS
        floor = self._schedule.ridge_floor
        ridge = ridges.on_rung(self._math, gram, self._count, self._rung + below, floor)
        return ridge * 2**self._doublings

    def _below(self, h: Array, gap: Array, gain: Array, m: Array) -> tuple[Array, Array, Any]:
        moved = gap.any(1)  # the other samples have their margins, and stay where they are
        a = steps.activation_update(self._math, h[moved, :-1], gap[moved], gain)
        z, gap = steps.follow_update(a, m[moved]), np.zeros_like(m)
        gap[moved] = z - m[moved]
        target = self._math.half_word(m + self._schedule.stride(self._last) * gap)
        return target, gap, self._squares(a - np.maximum(z, 0))

    def _margins(self, scores: Array, rows: slice) -> Array:
        return steps.margin_update(self._math, scores, self._problem.labels[rows])

    def _one_hot(self, scores: Array, rows: slice) -> Array:
        return steps.own_class(scores, self._problem.labels[rows]).astype(scores.dtype)

    def _start(self) -> None:
        """Chooses the ridge, and fits the output layer to the labels on the untrained units."""
        last = self._last
        sums = self._pass(last, self._one_hot)
        gram, cross = sums[f"gram{last}"], sums[f"cross{last}"]
        self._rung = ridges.choose(self._math, gram, cross, self._count, self._schedule.ridge_floor)
        self._weights[last] = self._previous[last] = self._least_squares(last, sums)

    def _refit(self, sums: Sums) -> bool:
        """Whether the new weights are well within their format."""
        try:
            for layer in range(self._last + 1):
                fitted = self._least_squares(layer, sums)
                self._move(layer, fitted, fitted)
        except SolverError as error:
            if error.status != Status.OVERFLOW:
                raise
            return False
        return all(np.abs(w).max() <= ridges.LARGEST_WEIGHT for w in self._weights)

    def _retreat(self, best: list[Array]) -> None:
        """Goes back to `best`, with no momentum and twice the ridge."""
        self._weights, self._previous = list(best), list(best)
        self._doublings, self._input_factor = self._doublings + 1, None


class SparseRefits(TunedRefits):
    """The same where m = hW is not rounded: hᵀz = hᵀh W + hᵀ(z − m), in which most rows are 0."""

    def _fit_sums(self, layer: int, h: Array, z: Array, m: Array) -> Sums:
        gap = z - m
        moved = gap.any(1)
        return self._gram(layer, h) | {f"cross{layer}": self._math.sums(h[moved].T @ gap[moved])}

    def _pass(self, lowest: int, target: Callable[[Array, slice], Array]) -> Sums:
        sums = super()._pass(lowest, target)
        for layer, weights in enumerate(self._weights[lowest:], lowest):
            sums[f"cross{layer}"] += sums.get(f"gram{layer}", self._input_gram) @ weights
        return sums
