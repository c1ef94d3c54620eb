"""The first channels of a tensor, for a reader that needs no more."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emitter.hls import costs
from emitter.hls.beats import lane_counts
from emitter.hls.kernel import Folding, Kernel, Port
from emitter.hls.limits import MAX_PARTITION
from emitter.ir.nodes import Node, Tensor
from emitter.support.fixed import Array, divisors


@dataclass(frozen=True, eq=False)
class Leading(Node):
    channels: int

    @cached_property
    def tensor(self) -> Tensor:
        x, count = self.operand, self.channels
        return Tensor((*x.shape[:2], count), x.low[:count], x.high[:count])

    def run(self, *values: Array) -> Array:
        return values[0][..., : self.channels]

    def foldings(self) -> Iterator[Folding]:
        """The channels that go on fill whole beats, or are all in a pixel's first."""
        yield from map(Folding, divisors(self.channels, MAX_PARTITION))
        yield from (Folding(pe) for pe in lane_counts(self.operand.channels) if pe > self.channels)

    def kernels(self, folding: Folding) -> list[Kernel]:
        source = self.operand.beat(folding.pe)
        out = self.tensor.beat(min(folding.pe, self.channels))
        steps = source.count(self.operand.size)

        def kept() -> Array:
            return np.flatnonzero(np.arange(steps) % source.folds < out.folds)

        return [
            Kernel(
                "cut",
                "leading",
                "leading_channels",
                steps,
                costs.counter(source.folds),
                0,
                {"in": Port(source)},
                Port(out, kept if source.folds > out.folds else None),
                constants={"FOLDS": source.folds, "KEPT_FOLDS": out.folds},
            )
        ]
