"""Boards as data, and the target that a design is fitted to."""

from __future__ import annotations

import json
import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from emitter.hls.costs import Resources
from emitter.support.errors import EmitterError

# The share of each resource that a design may take: fuller devices seldom route at speed.
ROUTING_MARGIN = 0.8
_FASTEST_CLOCK = 1000  # MHz: beyond any FPGA's fabric


@dataclass(frozen=True)
class Board:
    name: str
    part: str
    lut: int
    ff: int
    bram36: float
    dsp: int
    uram: int = 0
    clock: float = 200
    zynq: str = ""
    board_part: str = ""

    def __post_init__(self) -> None:
        for key in (*Resources._fields, "clock"):
            value = getattr(self, key)
            if type(value) not in (int, float) or not 0 <= value < 1e9:
                raise EmitterError(f"board {self.name!r}: {key} must be a number, at least 0")
        for key in ("part", "board_part"):
            if not re.fullmatch(r"[\w.:-]*", getattr(self, key), re.ASCII):
                raise EmitterError(
                    f"board {self.name!r}: {getattr(self, key)!r} is not a {key} name"
                )
        if self.zynq not in ("", "7000", "ultrascale"):
            raise EmitterError(f'board {self.name!r}: zynq must be "7000" or "ultrascale"')

    @property
    def resources(self) -> Resources:
        return Resources(self.lut, self.ff, self.bram36, self.uram, self.dsp)

    @property
    def budget(self) -> Resources:
        return self.resources * ROUTING_MARGIN

    @cached_property
    def prices(self) -> Resources:
        """What one of each resource is worth: its share of the budget."""
        return Resources(*(1 / max(amount, 1e-3) for amount in self.budget))

    @property
    def rounds_depths(self) -> bool:
        """Whether Vivado rounds a block RAM's depth up to a power of two, as on 7-series parts."""
        return self.part.lower().startswith(("xc7", "xa7", "xq7"))

    @property
    def address_bits(self) -> int:
        return 32 if self.zynq == "7000" else 64

    @property
    def dma_bits(self) -> int:
        """The width of the port through which a Zynq's DMA reaches memory, or 0."""
        return {"7000": 64, "ultrascale": 128}.get(self.zynq, 0)

    def shortage(self, used: Resources) -> tuple[float, str]:
        """The share of its budget that the scarcest resource takes, and the same in words."""
        rows = zip(used, self.budget, Resources._fields, strict=True)
        return max(
            (
                amount / max(limit, 1e-3),
                f"it needs {amount:,.0f} {key.upper()} of {limit:,.0f} usable",
            )
            for amount, limit, key in rows
        )

    def less(self, used: Resources) -> Board:
        """The board whose budget is what `used` leaves of this one's."""
        left = self.resources * (1 + 1e-12) + used * (-1 / ROUTING_MARGIN)  # never rounded down
        amounts: dict[str, Any] = {key: max(0, amount) for key, amount in left._asdict().items()}
        return replace(self, **amounts)

    def holds(self, used: Resources) -> bool:
        return all(amount <= limit for amount, limit in zip(used, self.budget, strict=True))


@dataclass(frozen=True)
class Target:
    board: Board
    clock: float  # MHz

    def __post_init__(self) -> None:
        if not 0 < self.clock <= _FASTEST_CLOCK:
            raise EmitterError(
                f"the clock must be a positive number of MHz, at most {_FASTEST_CLOCK}, "
                f"not {self.clock}"
            )

    @classmethod
    def of(cls, board: Board, clock: float | None) -> Target:
        return cls(board, board.clock if clock is None else clock)

    @property
    def period(self) -> float:
        """Nanoseconds."""
        return round(1000 / self.clock, 3)

    def rate(self, cycles: float) -> float:
        """How many times `cycles` pass in a second."""
        return self.clock * 1e6 / cycles


@cache
def built_in() -> dict[str, Board]:
    """The listed boards, smallest first."""
    sections = read_settings(Path(__file__).with_suffix(".toml"))
    return {name: Board(name, **keys) for name, keys in sections.items()}


def smallest_holding(used: Resources) -> Board:
    """The first listed board with room for `used`, or else the largest."""
    boards = list(built_in().values())
    return next((board for board in boards if board.holds(used)), boards[-1])


def find_board(board: str | Path | Board) -> Board:
    """A listed board by name, or the user's own from a file."""
    if isinstance(board, Board):
        return board
    if str(board).lower() in built_in():
        return built_in()[str(board).lower()]
    path = Path(board)
    if not path.is_file():
        raise EmitterError(
            f"no board {str(board)!r}: give a file or one of {', '.join(built_in())}"
        )
    try:
        settings = read_settings(path)
        settings.setdefault("name", path.stem)
        return Board(**settings)
    except TypeError as error:
        raise EmitterError(f"{path}: {str(error).removeprefix('Board.__init__() ')}") from error


def read_settings(path: Path) -> dict[str, Any]:
    """A TOML file, or a JSON one by its suffix."""
    try:
        text = path.read_text("utf-8-sig")
        return dict(json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text))
    except (ValueError, TypeError) as error:
        raise EmitterError(f"{path}: {error}") from error
