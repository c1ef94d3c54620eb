"""The label: the first largest margin, or for a single margin whether it is positive."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emitter import costs
from emitter.fixed import Array
from emitter.ir import Node, Tensor
from emitter.process import Folding, Port, Process


def winner(margins: Array) -> Array:
    """The label's index for margins along the last axis."""
    return margins.argmax(-1) if margins.shape[-1] > 1 else (margins[..., 0] > 0).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Classify(Node):
    """Passes the margins on, and appends the label."""

    @cached_property
    def tensor(self) -> Tensor:
        x = self.x
        return Tensor((1, 1, x.channels + 1), np.r_[x.low, 0], np.r_[x.high, x.channels])

    def run(self, *values: Array) -> Array:
        return np.concatenate([values[0], winner(values[0])[..., None]], 3)

    def foldings(self) -> Iterator[Folding]:
        yield Folding()
        yield Folding(self.x.channels, parallel=True)

    def processes(self, folding: Folding) -> list[Process]:
        margins, lanes = self.x.channels, folding.pe
        return [
            Process(
                "argmax",
                "classify",
                "classify_at_once" if folding.parallel else "classify",
                cycles=1 if folding.parallel else margins + 1,
                latency=1 + lanes,
                logic=costs.adder(self.tensor.bits) * (2 * lanes),
                reads={"in": Port(self.x.beat(lanes), lambda: np.arange(margins // lanes))},
                writes={"out": Port(self.tensor.beat(lanes + folding.parallel))},
                constants={"MARGINS": margins},
            )
        ]
