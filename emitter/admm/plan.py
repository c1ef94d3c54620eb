"""The solver kernel's parallelism, its on-chip memories and its constants."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import prod
from typing import NamedTuple

from emitter.admm import cholesky, formats, ridges, steps
from emitter.admm.schedules import RATIO_FRACTION, Schedule
from emitter.support.errors import EmitterError

# A DSP's accumulator, which holds this many products of a value and a weight.
PARTIAL_BITS = 48
_MOST_TERMS = 1 << PARTIAL_BITS - (formats.VALUE_BITS + formats.WEIGHT_BITS - 1)
# The low piece of a factor's entry, and of a solution's, when the array multiplies them.
_PIECE_BITS = 14
_MOST_SOLVE_LANES = 16
_DEEPEST_LUTRAM = 512
# The entries of `saved_t` in templates/kernels/admm.h.
SAVED = 7

# Allowances, in cycles: from a burst's request to its data or its answer (the latency that Vitis
# assumes of m_axi); for a pipeline to empty; and for the divider's to.
DDR_LATENCY, FLUSH, DIVIDER_FLUSH = 64, 12, 40
# For a sum to be back in the tile before it is read again.
_TILE_LATENCY = 8


def pieces(size: int, piece: int) -> int:
    return -(-size // piece)


class Memory(NamedTuple):
    """An array on chip. Its last dimension is dealt out to `banks`."""

    name: str
    holds: str
    shape: tuple[int, ...]
    bits: int
    banks: int = 1
    impl: str = ""

    @property
    def depth(self) -> int:
        return pieces(prod(self.shape), self.banks)

    @property
    def kind(self) -> str:
        return self.impl or ("bram" if self.depth > _DEEPEST_LUTRAM else "lutram")


@dataclass(frozen=True)
class Plan:
    """A `pe` × `simd` multiplier array, which makes a matrix `tile` columns at a time.

    A tile is square unless it has a `height`. Samples go through all layers `block_tiles` tiles
    at a time. The sums are exact, so no result depends on any of this.
    """

    sizes: tuple[int, ...]
    schedule: Schedule
    pe: int = 8
    simd: int = 32
    tile: int = 128
    sum_memory: str = "bram"
    height: int = 0
    block_tiles: int = 8
    port_bits: int = 128  # what DDR moves in a cycle, each way

    def __post_init__(self) -> None:
        if self.schedule.ridge or self.schedule.keeps_state == self.schedule.tunes:
            raise EmitterError("the kernel runs only the default schedule and the paper's")

    @property
    def shapes(self) -> list[tuple[int, int]]:
        return list(pairwise(self.sizes))

    @property
    def _layer_ends(self) -> list[int]:
        return list(accumulate((inputs + 1) * outputs for inputs, outputs in self.shapes))

    @property
    def layer_starts(self) -> list[int]:
        """In the caller's array of weights."""
        return [0, *self._layer_ends[:-1]]

    @property
    def weight_count(self) -> int:
        return self._layer_ends[-1]

    @property
    def tile_rows(self) -> int:
        return self.height or self.tile

    @property
    def block(self) -> int:
        return self.block_tiles * self.tile_rows

    @property
    def band(self) -> int:
        """The rows of a matrix that lie together in DDR, and the terms of a partial sum."""
        return min(self.tile, _MOST_TERMS)

    @property
    def lanes(self) -> int:
        """The words in a beat."""
        return min(self.simd, self.port_bits // 32)

    @property
    def cells(self) -> int:
        """The most that an update takes in a cycle. The default schedule packs two to a word."""
        return self.lanes << self.schedule.tunes

    @property
    def tile_banks(self) -> int:
        return max(self.simd, self.cells)

    @property
    def solve_lanes(self) -> int:
        """A power of two, with at most a sixteenth of the array's DSPs unless it is small."""
        share = 1 << (self.pe * self.simd // 32).bit_length() >> 1
        return max(self.lanes, min(share, self.simd, _MOST_SOLVE_LANES))

    @property
    def left_banks(self) -> int:
        return max(1 << (self.pe - 1).bit_length(), 2 * self.lanes)

    @property
    def right_banks(self) -> int:
        return max(self.simd, 2 * self.lanes)

    @property
    def least_terms(self) -> int:
        """The cycles of the array's shortest block, in which the one before must leave it."""
        return max(self.pe, _TILE_LATENCY)

    @property
    def margin_rounds(self) -> int:
        return steps.margin_rounds(self.sizes[-1])

    @property
    def _quotients(self) -> int:
        return max(self.tile_rows, self.tile)

    def memories(self) -> list[Memory]:
        """Those that the units share."""
        rows, class_bits = (self.tile_rows,), self.sizes[-1].bit_length() + 1
        tile, triangle = (self.tile_rows, self.tile), (self.band, self.band)
        return [
            Memory("tile", "The matrix being made.", tile, 64, self.tile_banks, self.sum_memory),
            Memory(
                "triangle",
                "Where a band meets a factor's diagonal.",
                triangle,
                cholesky.FACTOR_BITS,
                self.lanes,
            ),
            Memory(
                "quotients",
                "What the divider last gave.",
                (self._quotients,),
                cholesky.HALFWAY_BITS,
                self.solve_lanes,
            ),
            Memory("labels", "Each sample's class.", rows, class_bits),
            Memory("own_scores", "The score of that class.", rows, formats.VALUE_BITS),
            Memory(
                "shortfalls",
                "The sum of what it lacks over each rival.",
                rows,
                formats.VALUE_BITS + class_bits + 1,
            ),
            Memory("sharing", "Those rivals, and itself.", rows, class_bits),
        ]

    def slabs(self) -> list[Memory]:
        """The array's operands, each twice."""
        left, right = (2, self.band, self.tile_rows), (2, self.band, self.tile)
        return [
            Memory("left", "", left, cholesky.FACTOR_BITS, self.left_banks, "bram"),
            Memory("right", "", right, cholesky.HALFWAY_BITS, self.right_banks, "bram"),
        ]

    def constants(self) -> dict[str, dict[str, int | bool]]:
        """Those of `solver.h`, under their headings."""
        schedule, probes = self.schedule, ridges.probes(self.sizes[-2] + 1)
        ratios = {
            "RELU_PULL": schedule.relu_pull,
            "STRIDE": schedule.stride(len(self.shapes) - 1),
            "HINGE_REACH": schedule.hinge_reach,
            "OUTPUT_BETA": 0.5 / schedule.hinge_reach,
            "MOMENTUM": schedule.momentum,
        }

        def named(module: object, names: str) -> dict[str, int]:
            return {name: getattr(module, name) for name in names.split()}

        return {
            "The network": {
                "LAYERS": len(self.shapes),
                "INPUTS": self.sizes[0],
                "CLASSES": self.sizes[-1],
                "OUTPUT_START": self.layer_starts[-1],
                "SIZE_BITS": max(max(self.sizes) + self._quotients, self.block).bit_length() + 1,
            },
            "The data path": {
                "PE": self.pe,
                "SIMD": self.simd,
                "TILE_ROWS": self.tile_rows,
                "TILE_COLUMNS": self.tile,
                "BLOCK": self.block,
                "BAND": self.band,
                "LANES": self.lanes,
                "SOLVE_LANES": self.solve_lanes,
                "BANKS": self.left_banks,
                "RIGHT_BANKS": self.right_banks,
                "LEAST_TERMS": self.least_terms,
                "QUOTIENTS": self._quotients,
                "MOST_BEATS": self._quotients // self.lanes * self.band,
                "SAVED": SAVED,
            },
            "Formats": {
                **named(
                    formats, "VALUE_BITS VALUE_FRACTION WEIGHT_BITS WEIGHT_FRACTION COARSE_FRACTION"
                ),
                **named(cholesky, "GRAM_BITS FACTOR_BITS HALFWAY_BITS HALFWAY_SHIFT LEAST_PIVOT"),
                "PARTIAL_BITS": PARTIAL_BITS,
                "PIECE_BITS": _PIECE_BITS,
                "RATIO_FRACTION": RATIO_FRACTION,
            },
            "The schedule": {
                "KEEPS_STATE": schedule.keeps_state,
                "WARM_START": schedule.warm_start,
                "RELU_WEIGHT": schedule.relu_weight,
                **{name: round(value * 2**RATIO_FRACTION) for name, value in ratios.items()},
            },
            "Ridges": {
                "RIDGE_FLOOR": schedule.ridge_floor,
                **named(ridges, "TOP_RUNG RUNGS TRAINED_RUNGS LARGEST_WEIGHT"),
                **named(ridges, "NORM_FRACTION MISFIT_FRACTION FREEDOM_FRACTION"),
                "PROBES": len(probes),
                "PROBE_STEP": probes.step,
                "PROBE_WEIGHT": ridges.probe_weight(probes.stop),
            },
            "Cycles that the simulation allows for waiting": {
                "DDR_LATENCY": DDR_LATENCY,
                "FLUSH": FLUSH,
                "DIVIDER_FLUSH": DIVIDER_FLUSH,
            },
        }
