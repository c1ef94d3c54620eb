"""Divides one board between an inference kernel and the solver that trains its head."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from emitter.admm.costs import MASTERS, area, fit_solver
from emitter.admm.cycles import Call
from emitter.admm.plan import Plan
from emitter.admm.program import Program
from emitter.hardware.boards import Board, Target, built_in
from emitter.hardware.design import Design
from emitter.hardware.fitting import check_rate, choices_of, interval_for
from emitter.hardware.overrides import Overrides
from emitter.hardware.search import Search
from emitter.hardware.system import system_area
from emitter.hls.costs import Resources
from emitter.ir.contract.learning import ITERATIONS
from emitter.ir.model import Model
from emitter.support.errors import EmitterError

_SMALLEST_SOLVER = {"pe": 1, "simd": 1, "tile": 16}
_WIDE_TILE = 32  # holds any array
# What the solver is offered, of the room that the smallest one leaves.
_SHARES = (1 / 8, 1 / 4, 1 / 2)
# One loads the head, and one may stream the backbone's weights.
_INFERENCE_MASTERS = 2


@dataclass(frozen=True)
class Split:
    """Both kernels on `design`'s target, with a solver for that many `samples`."""

    design: Design
    plan: Plan
    samples: int

    @property
    def parts(self) -> dict[str, Resources]:
        return {
            "inference": self.design.resources,
            "solver": area(self.plan),
            "system": system_area(MASTERS + len(self.design.pipeline.with_images)),
        }

    @property
    def interval(self) -> int:
        """The cycles of a frame, which the DMA must also keep up with."""
        return max(self.design.timing.interval, self.design.dma_cycles)

    @cached_property
    def learning(self) -> int:
        """The cycles of both kernels in a fit by default: the features, and then the solver."""
        program = Program.of(self.plan)
        first, later = (Call(program, self.samples, first=f).cycles.total() for f in (True, False))
        return self.samples * self.interval + first + (ITERATIONS - 1) * later


class Splitter:
    """The best split has the least product of a frame's time and a fit's, which starves neither.

    With `fps`, it has the quickest fit among those whose inference reaches that rate. `array` has
    the user's choices of `pe` and `simd`.
    """

    def __init__(
        self,
        model: Model,
        plan: Plan,
        array: dict[str, int],
        samples: int,
        clock: float | None,
        fps: float | None,
        overrides: Overrides,
    ) -> None:
        check_rate(fps)
        self._model, self._plan, self._samples = model, plan, samples
        self._array, self._clock, self._fps = array, clock, fps
        fit_solver(plan, samples, None, array | {"tile": _WIDE_TILE})  # refuses a bad array
        self._choices = choices_of(model, overrides, "axi")
        self._shortage = ""

    def fit(self, board: Board | None) -> Split:
        """Without a board, on the smallest listed Zynq that holds the weights on chip."""
        if board and not board.zynq:
            raise EmitterError(
                f"a learner needs a Zynq board, whose processor runs its driver: {board.name} has "
                "none, so use emit and emit-admm there"
            )
        zynqs = [other for other in built_in().values() if other.zynq]
        if not board and (found := next(self._among(zynqs, on_chip_only=True), None)):
            return found
        last = board or zynqs[-1]
        if found := self._best(last, on_chip_only=True) or self._best(last, on_chip_only=False):
            return found
        wanted = f"reach {self._fps:,.0f} frames/s on" if self._fps else "fit"
        message = f"a learner on {self._model.name} cannot {wanted} {last.name}: {self._shortage}"
        if not self._fps:
            message += "; narrower hidden layers take less"
        others = [other for other in zynqs if board and other != board]
        if elsewhere := next(self._among(others, on_chip_only=False), None):
            message += (
                f"; the smallest listed board that can is {elsewhere.design.target.board.name}"
            )
        raise EmitterError(message)

    def _smallest(self) -> dict[str, int]:
        choices = _SMALLEST_SOLVER | self._array
        is_wide = max(choices["pe"], choices["simd"]) > choices["tile"]
        return choices | {"tile": _WIDE_TILE} if is_wide else choices

    def _among(self, boards: list[Board], on_chip_only: bool) -> Iterator[Split]:
        return filter(None, (self._best(board, on_chip_only) for board in boards))

    def _best(self, board: Board, on_chip_only: bool) -> Split | None:
        target = Target.of(board, self._clock)
        room = board.less(system_area(MASTERS + _INFERENCE_MASTERS))
        try:
            least = fit_solver(self._plan, self._samples, room, self._smallest())
        except EmitterError:
            self._shortage = "the DMA and the buses leave no room for the smallest solver"
            return None
        spare, found = room.less(area(least)).budget, []
        for share in _SHARES:
            plan = fit_solver(
                self._plan, self._samples, room.less(spare * (1 - share)), self._array
            )
            if not (split := self._beside(plan, room, target, on_chip_only)):
                break
            found.append(split)
        if not found:
            return self._beside(least, room, target, on_chip_only)
        return min(found, key=lambda split: split.learning * (1 if self._fps else split.interval))

    def _beside(self, plan: Plan, room: Board, target: Target, on_chip_only: bool) -> Split | None:
        """Inference gets the `room` that `plan` leaves, and the solver then takes up the rest."""
        left = replace(target, board=room.less(area(plan)))
        search = Search(self._model, self._choices, left, "axi")
        if self._fps:
            design = search.within(interval_for(target, self._fps))
        else:
            design = search.fastest(on_chip_only)
        if not design:
            self._shortage = f"beside the smallest solver, {search.shortage}"
            return None
        if design.dma_cycles > interval_for(target, self._fps):
            self._shortage = f"its DMA takes {design.dma_cycles:,} cycles a frame"
            return None
        plan = fit_solver(self._plan, self._samples, room.less(design.resources), self._array)
        return Split(replace(design, target=target), plan, self._samples)
