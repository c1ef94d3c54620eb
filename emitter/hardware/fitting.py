"""Chooses each layer's folding and memory for a board."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import ceil, isfinite

import numpy as np

from emitter import costs
from emitter.costs import Resources
from emitter.errors import EmitterError
from emitter.fixed import Array
from emitter.hardware.boards import Board, Target, built_in, smallest_holding
from emitter.hardware.overrides import Overrides, allowed_foldings
from emitter.hardware.pipeline import Pipeline, Unit
from emitter.hardware.timing import Timing, schedule
from emitter.ir import Model, Node
from emitter.process import Folding

# The memories to try, most convenient first: ROM needs nothing from the host.
_ROM = ("auto", "lutram", "bram")
_ON_CHIP = (*_ROM, "uram")
_ANYWHERE = (*_ON_CHIP, "ddr")
_LIMITS = (*Resources._fields, "DDR bandwidth")
_SWEEPS = 6
_ATTEMPTS = 3


@dataclass(frozen=True)
class Design:
    """A pipeline, scheduled for a target."""

    pipeline: Pipeline
    target: Target

    @cached_property
    def timing(self) -> Timing:
        traffic = self.pipeline.ddr_bits_per_frame
        return schedule(self.pipeline, ceil(traffic / self.target.ddr_bits_per_cycle) if traffic else 1)

    def cost(self, unit: Unit) -> Resources:
        """A process with the FIFOs that feed it."""
        return sum((self.timing.fifo(s)[1] for s in unit.reads.values()), unit.process.resources)

    @cached_property
    def resources(self) -> Resources:
        return sum(map(self.cost, self.pipeline.units), Resources())

    @property
    def fits(self) -> bool:
        return self.target.board.holds(self.resources)

    @property
    def fps(self) -> float:
        return self.target.rate(self.timing.interval)


class _Choices:
    """A layer's foldings as columns of numbers."""

    def __init__(self, node: Node, foldings: list[Folding]) -> None:
        built = [(folding, node.processes(folding)) for folding in foldings]
        built = [(f, processes) for f, processes in built if all(p.within_limits for p in processes)]
        if not built:
            raise EmitterError(f"layer {node.name!r} has no folding within the tool's limits")
        self.foldings = [folding for folding, _ in built]
        self.memory = np.array([folding.memory for folding in self.foldings])
        self.cycles = np.array([max(p.cycles for p in processes) for _, processes in built])
        self.use = np.array(
            [
                [
                    *sum((p.resources for p in processes), Resources()),
                    sum(p.image.bits_per_frame for p in processes if p.image),
                ]
                for _, processes in built
            ]
        )
        # A layer's output beat, and the lanes at each of its inputs.
        outputs = [processes[-1].writes.get("out") for _, processes in built]
        self.out_lanes = np.array([port.beat.lanes if port else 1 for port in outputs])
        self.out_bits = outputs[0].beat.bits if outputs[0] else 0
        self.in_lanes = np.array(
            [
                [port.beat.lanes for p in processes for port in p.reads.values() if isinstance(port.source, int)]
                for _, processes in built
            ]
        )


def _link_luts(bits: int, written: Array, read: Array) -> Array:
    """Roughly what a stream costs, with the regroup that a change of lanes needs."""
    return bits * written + (written != read) * (costs.CONTROL.lut + bits * (np.lcm(written, read) + read))


class _Search:
    def __init__(self, model: Model, choices: Mapping[Node, _Choices], target: Target) -> None:
        self._model, self._choices, self._target = model, choices, target
        self._readers: dict[Node, list[tuple[Node, int]]] = {node: [] for node in model.nodes}
        for node in model.nodes:
            for index, source in enumerate(node.inputs):
                self._readers[source].append((node, index))
        self.shortage = ""  # what the latest failed attempt lacked

    def _links(self, node: Node, picks: Mapping[Node, int]) -> Array:
        """For each of the layer's foldings, the LUTs that join it to its neighbours' picks."""
        own, luts = self._choices[node], np.zeros(len(self._choices[node].foldings))
        for index, source in enumerate(node.inputs):
            other = self._choices[source]
            luts += _link_luts(other.out_bits, other.out_lanes[picks[source]], own.in_lanes[:, index])
        for reader, index in self._readers[node]:
            if reader in picks:
                luts += _link_luts(own.out_bits, own.out_lanes, self._choices[reader].in_lanes[picks[reader], index])
        return luts

    def _pick(self, usable: Mapping[Node, Array], budget: Array, fixed: Array) -> tuple[dict[Node, int], Array]:
        """The least area, by coordinate descent, with a steep penalty as any resource fills."""
        picks: dict[Node, int] = {}
        total = np.zeros_like(budget)
        for _ in range(_SWEEPS):
            before = dict(picks)
            for node, candidates in usable.items():
                use = self._choices[node].use
                if node in picks:
                    total -= use[picks[node]]
                share = (fixed + total + use[candidates]) / budget
                score = (share + share**12).sum(1) + self._links(node, picks)[candidates] / budget[0]
                picks[node] = int(candidates[score.argmin()])
                total += use[picks[node]]
            if picks == before:
                break
        return picks, total

    def within(self, interval: int, memories: tuple[str, ...]) -> Design | None:
        """The smallest design that takes at most `interval` cycles a frame, if it fits."""
        board, usable = self._target.board, {}
        for node, choices in self._choices.items():
            preferred = np.isin(choices.memory, memories) & ((choices.memory != "uram") | (board.uram > 0))
            # Where an override has fixed the memory, it is the only kind on offer.
            usable[node] = np.flatnonzero((preferred | ~preferred.any()) & (choices.cycles <= interval))
            if not usable[node].size:
                self.shortage = f"layer {node.name!r} takes at least {choices.cycles.min()} cycles a frame"
                return None
        budget = np.maximum([*board.budget, self._target.ddr_bits_per_cycle * interval], 1e-3)
        fixed = np.zeros_like(budget)  # forks, regroups and FIFOs, known once a design is built
        for _ in range(_ATTEMPTS):
            picks, total = self._pick(usable, budget, fixed)
            if (total <= budget).all():
                foldings = {node: self._choices[node].foldings[pick] for node, pick in picks.items()}
                design = Design(Pipeline(self._model, foldings), self._target)
                if design.fits:
                    return design
                fixed[:-1] = design.resources - total[:-1]
            worst = int(((total + fixed) / budget).argmax())
            self.shortage = (
                f"it needs {(total + fixed)[worst] / budget[worst]:.0%} of the {_LIMITS[worst]} "
                f"that {board.name} can spare"
            )
            if not (total <= budget).all():
                break
        return None

    def first_within(self, interval: int, *tiers: tuple[str, ...]) -> Design | None:
        return next(filter(None, (self.within(interval, memories) for memories in tiers)), None)

    def _tiers(self) -> Iterator[tuple[tuple[str, ...], ...]]:
        yield (_ROM, _ON_CHIP) if self._target.board.uram else (_ROM,)
        yield (_ANYWHERE,)

    def fastest(self) -> Design | None:
        """The most frames a second that fit. Weights leave the chip only if they must."""
        floor = max(int(choices.cycles.min()) for choices in self._choices.values())
        intervals = np.unique(np.concatenate([c.cycles for c in self._choices.values()]))
        intervals = np.r_[intervals[intervals >= floor], intervals[-1] * 2 ** np.arange(1, 6)]
        for tiers in self._tiers():
            best = self.first_within(int(intervals[-1]), *tiers)
            too_fast, enough = -1, len(intervals) - 1
            while best and enough - too_fast > 1:
                middle = (too_fast + enough) // 2
                if design := self.first_within(int(intervals[middle]), *tiers):
                    best, enough = design, middle
                else:
                    too_fast = middle
            if best:
                return best
        return None


def _for_simulation(node: Node, foldings: list[Folding]) -> Folding:
    for folding in sorted(foldings, key=node.simulation_rank, reverse=True):
        if all(process.within_limits for process in node.processes(folding)):
            return folding
    raise EmitterError(f"layer {node.name!r} has no folding within the tool's limits")


def fit(
    model: Model,
    board: Board | None = None,
    clock: float | None = None,
    fps: float | None = None,
    overrides: Overrides | None = None,
) -> Design:
    """The fastest design that fits `board`, or the smallest that reaches `fps`.

    With neither, layers are folded for simulation speed, on the smallest listed board with room.
    """
    foldings = allowed_foldings(model, overrides or {})
    largest = list(built_in().values())[-1]
    if board is None and fps is None:
        pipeline = Pipeline(model, {node: _for_simulation(node, foldings[node]) for node in model.nodes})
        design = Design(pipeline, Target.of(largest, clock))
        placed = Design(pipeline, Target.of(smallest_holding(design.resources), clock))
        if not pipeline.ddr_bits_per_frame:
            vars(placed)["timing"] = design.timing
        return placed
    if fps is not None and not (isfinite(fps) and fps > 0):
        raise EmitterError(f"the frame rate must be a positive number, not {fps}")

    choices = {node: _Choices(node, foldings[node]) for node in model.nodes}

    def attempt(board: Board) -> tuple[Design | None, _Search]:
        target = Target.of(board, clock)
        search = _Search(model, choices, target)
        if fps is None:
            return search.fastest(), search
        return search.first_within(int(min(target.rate(fps), 2**40)), _ROM, _ON_CHIP, _ANYWHERE), search

    if board:
        found, search = attempt(board)
        if found:
            return found
    others = (attempt(other)[0] for other in built_in().values() if other != board)
    elsewhere = next(filter(None, others), None)
    if board is None:
        if elsewhere:
            return elsewhere
        board, search = largest, attempt(largest)[1]

    wanted = f"reach {fps:,.0f} frames/s on" if fps else "fit"
    message = f"{model.name} cannot {wanted} {board.name}: {search.shortage}"
    if fps and (best := search.fastest()):
        message += f"; the most there is {int(best.fps):,} frames/s"
    if elsewhere:
        message += f"; the smallest listed board that can is {elsewhere.target.board.name}"
    raise EmitterError(message)
