"""The paper's schedule: a, z and λ live on, and each layer is updated in turn."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from itertools import count

import numpy as np

from emitter.admm import blocks, steps
from emitter.admm.minimiser import Minimiser, Sums
from emitter.admm.problem import Iterate
from emitter.support.fixed import Array


class Sweeps(Minimiser):
    def __iter__(self) -> Iterator[Iterate]:
        self._start_state()
        for done in count():
            sums = self._sweep(done >= self._schedule.warm_start)
            yield Iterate(list(self._weights), *self._residuals(sums))

    def _start_state(self) -> None:
        def on_disk(width: int) -> Array:
            with tempfile.TemporaryFile() as file:
                return np.memmap(file, self._math.dtype, "w+", shape=(self._count, width))

        self._z = [on_disk(w.shape[1]) for w in self._weights]
        self._a = {layer: on_disk(len(w)) for layer, w in enumerate(self._weights) if layer}
        self._multiplier = on_disk(self._weights[-1].shape[1])

        def work(rows: slice) -> Sums:
            h, m = self._forward(rows)
            for layer, z in enumerate([*m[:-1], self._output_update(m[-1], rows)]):
                self._z[layer][rows] = z
                if layer:
                    self._a[layer][rows] = h[layer]
            blocks.release(*self._z, *self._a.values())
            return {}

        self._total(work)

    def _input(self, layer: int, rows: slice) -> Array:
        if layer:
            return blocks.read(self._a[layer], rows)
        return self._samples(rows)

    def _sweep(self, moves_multiplier: bool) -> Sums:
        residuals = Sums(linear=0, activation=0)
        for layer in range(self._last + 1):
            for key, value in self._update_layer(layer, moves_multiplier).items():
                residuals[key] += value
        return residuals

    def _update_layer(self, layer: int, moves_multiplier: bool) -> Sums:
        math, targets = self._math, self._z[layer]
        sums = self._total(
            lambda rows: self._products(layer, self._input(layer, rows), blocks.read(targets, rows))
        )
        self._weights[layer] = self._least_squares(layer, sums)
        gain = self._gain(layer + 1) if layer < self._last else None

        def work(rows: slice) -> Sums:
            m, sums = math.value(self._input(layer, rows) @ self._weights[layer]), Sums()
            if gain is not None:
                h = steps.rectify(blocks.read(targets, rows))
                gap = blocks.read(self._z[layer + 1], rows) - math.value(
                    h @ self._weights[layer + 1]
                )
                self._a[layer + 1][rows, :-1], z, sums["activation"] = self._hidden_update(
                    h, gap, gain, m
                )
                blocks.release(self._a[layer + 1])
            else:
                multiplier = blocks.read(self._multiplier, rows)
                z = self._output_update(m, rows, multiplier)
                if moves_multiplier:
                    reach = self._schedule.hinge_reach
                    self._multiplier[rows] = steps.multiplier_update(math, multiplier, z, m, reach)
            targets[rows] = z
            blocks.release(targets)
            return sums | {"linear": self._squares(z - m)}

        return self._total(work)
