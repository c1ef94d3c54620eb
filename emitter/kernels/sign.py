"""RSign: a threshold for each channel, and the signs packed into words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emitter import costs
from emitter.costs import Resources
from emitter.fixed import Array, divisors, signed_bits
from emitter.ir import MAX_LANES, Node, Tensor, Work
from emitter.process import Folding, Port, Process, Table


@dataclass(frozen=True, eq=False)
class Sign(Node):
    """+1 where x >= threshold, else -1; the other way round in channels that `invert`."""

    threshold: Array
    invert: Array

    @cached_property
    def tensor(self) -> Tensor:
        ones = np.ones(self.x.channels, np.int64)
        return Tensor(self.x.shape, -ones, ones, binary=True)

    def run(self, *values: Array) -> Array:
        return ((values[0] >= self.threshold) ^ self.invert).view(np.int8) * 2 - 1

    def work(self) -> Work:
        return Work(parameter_bits=self.x.channels * (signed_bits(self.threshold) + 1))

    def foldings(self) -> Iterator[Folding]:
        return (Folding(pe) for pe in divisors(self.tensor.word, MAX_LANES))

    def processes(self, folding: Folding) -> list[Process]:
        lanes, word = folding.pe, self.tensor.word
        cycles, parts = self.x.size // lanes, word // lanes
        return [
            Process(
                "sign",
                "sign",
                "take_signs",
                cycles=cycles,
                latency=3,
                logic=Resources(lut=lanes * self.x.bits / 2) + costs.adder(word),
                reads={"in": Port(self.x.beat(lanes))},
                writes={
                    "out": Port(self.tensor.beat(word), lambda: np.arange(parts - 1, cycles, parts))
                },
                constants={
                    "PIXELS": self.x.pixels,
                    "FOLDS": self.x.channels // lanes,
                    "PARTS": parts,
                },
                can_copy=True,
                tables=(
                    Table.of("threshold", self.threshold, lanes),
                    Table.of("invert", self.invert.astype(np.int64), lanes),
                ),
            )
        ]
