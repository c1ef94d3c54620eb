"""Turns a request, a board and a rate, into a design or a refusal that says what would work."""

from __future__ import annotations

from math import isfinite
from typing import get_args

from emitter.hardware.boards import Board, Target, built_in
from emitter.hardware.choices import Choices
from emitter.hardware.design import Design
from emitter.hardware.overrides import Overrides, allowed_foldings
from emitter.hardware.pipeline import Ports
from emitter.hardware.search import Search
from emitter.ir.model import Model
from emitter.ir.nodes import Node
from emitter.support.errors import EmitterError

_LONGEST_INTERVAL = 2**40


def check_rate(fps: float | None) -> None:
    if fps is not None and not (isfinite(fps) and fps > 0):
        raise EmitterError(f"the frame rate must be a positive number, not {fps}")


def choices_of(model: Model, overrides: Overrides | None, ports: Ports) -> dict[Node, Choices]:
    foldings = allowed_foldings(model, overrides or {}, ports)
    return {node: Choices(node, own) for node, own in foldings.items()}


def interval_for(target: Target, fps: float | None) -> int:
    """The most cycles that a frame may take."""
    return int(min(_LONGEST_INTERVAL if fps is None else target.rate(fps), _LONGEST_INTERVAL))


def fit(
    model: Model,
    board: Board | None = None,
    clock: float | None = None,
    fps: float | None = None,
    overrides: Overrides | None = None,
    ports: Ports = "axi",
) -> Design:
    """The fastest design that fits `board`, or the smallest that reaches `fps`.

    Without a board, the smallest listed one is taken that reaches `fps`, or with no rate either,
    that holds all the weights on chip. The design is then sized for what its DMA can feed.
    """
    check_rate(fps)
    if ports not in get_args(Ports):
        raise EmitterError(f"ports must be one of {', '.join(get_args(Ports))}, not {ports!r}")
    choices = choices_of(model, overrides, ports)
    boards = list(built_in().values())

    def attempt(board: Board, on_chip_only: bool = False) -> tuple[Design | None, Search]:
        target = Target.of(board, clock)
        search = Search(model, choices, target, ports)
        longest = interval_for(target, fps)
        if ports == "wires":
            return search.within(min(longest, 1)), search
        if fps is None:
            return search.fastest(on_chip_only), search
        return search.within(longest), search

    def smallest(on_chip_only: bool) -> Design | None:
        others = (other for other in boards if other != board)
        return next(filter(None, (attempt(other, on_chip_only)[0] for other in others)), None)

    if not board and (design := smallest(on_chip_only=True)):
        if fps is None and design.dma_cycles > design.timing.interval:
            return Search(model, choices, design.target, ports).within(design.dma_cycles) or design
        return design
    last = board or boards[-1]
    design, search = attempt(last)
    if design:
        return design

    wanted = f"reach {fps:,.0f} frames/s on" if fps else "fit"
    if ports == "wires":
        if fps and Target.of(last, clock).rate(1) < fps:
            raise EmitterError(f"{fps:,.0f} frames/s is more than a frame a cycle: raise the clock")
        wanted = "take a sample a cycle, as wires must, on"
    message = f"{model.name} cannot {wanted} {last.name}: {search.shortage}"
    if fps and ports != "wires" and (best := search.fastest()):
        message += f"; the most there is {int(best.fps):,} frames/s"
    if board and (elsewhere := smallest(on_chip_only=False)):
        message += f"; the smallest listed board that can is {elsewhere.target.board.name}"
    raise EmitterError(message)
