"""The solver, for any number of hidden layers. The kernel, which runs `program`, must equal it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from emitter.admm.arithmetic import Fixed, Float
from emitter.admm.problem import Iterate, Problem
from emitter.admm.refits import Refits, SparseRefits, TunedRefits
from emitter.admm.sweeps import Sweeps


@dataclass(frozen=True)
class Solver:
    """Iterating over it trains."""

    problem: Problem
    math: Float

    def __iter__(self) -> Iterator[Iterate]:
        schedule = self.problem.schedule
        tuned = TunedRefits if isinstance(self.math, Fixed) else SparseRefits
        kind = Sweeps if schedule.keeps_state else tuned if schedule.tunes else Refits
        return iter(kind(self.problem, self.math))
