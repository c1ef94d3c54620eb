"""The solver kernel's cycles, counted over its program as its loops and bursts run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache

from emitter.admm import ridges
from emitter.admm.cholesky import GRAM_BITS
from emitter.admm.instructions import (
    BY_BANDS,
    MAKES_MATRIX,
    PACKING,
    SETS_RIDGE,
    Instruction,
    Update,
)
from emitter.admm.plan import DDR_LATENCY, DIVIDER_FLUSH, FLUSH, pieces
from emitter.admm.program import Program

PARTS = ("products", "solves", "updates")
_BURST = DDR_LATENCY + FLUSH
_SLOW_PRODUCT = 32
# Through the array. A factor goes in two pieces, and so does a halfway solution.
_PASSES = {"FACTOR": 4, "SOLVE_DOWN": 4, "SOLVE_UP": 2}


def _spans(start: int, end: int, piece: int) -> Iterator[tuple[int, int]]:
    return ((at, min(piece, end - at)) for at in range(start, end, piece))


class Call:
    """One call of the kernel, for one iteration that improves on the best so far.

    If it is the `first`, it also sets up, and tries every ridge. `multiplies` counts the products
    that the mathematics needs: none for padding, and one for a wide product's pieces.
    """

    def __init__(self, program: Program, samples: int, first: bool = False) -> None:
        self._plan, self.multiplies = program.plan, 0
        self.cycles: Counter[str] = Counter(dict.fromkeys(PARTS, 0))
        self._product = cache(self._count_product)
        for (place, rows), times in Counter(self._trace(program, samples, first)).items():
            for part, cycles in self._instruction(program.instructions[place], rows):
                self.cycles[part] += cycles * times
            self.multiplies += self._multiplies(program.instructions[place], rows) * times

    @property
    def busy(self) -> float:
        """The share of the array's multipliers, over all cycles, that those products fill."""
        return self.multiplies / (self._plan.pe * self._plan.simd * self.cycles.total())

    def _trace(self, program: Program, samples: int, first: bool) -> Iterator[tuple[int, int]]:
        """Each instruction that runs, with the rows of the block that it sees."""
        place, done, begun, rungs, factored, block = 0, 0, 0, 0, not first, self._plan.block
        while (step := program.instructions[place]).code != "STOP":
            yield place, min(samples - done, block)
            if step.code == "NEXT_BLOCK":
                done = done + block if done + block < samples else 0
            begun += step.code == "IF_FINISHED"
            rungs += step.code == "NEXT_RUNG"
            factored |= step.code == "KEEP_FACTOR"
            jumps = {
                "JUMP": True,
                "IF_STARTED": not first,
                "IF_FINISHED": begun > 1,
                "IF_WARMING": first and self._plan.schedule.warm_start > 0,
                "IF_FACTORED": factored,
                "NEXT_BLOCK": done > 0,
                "NEXT_RUNG": rungs < ridges.RUNGS,
            }
            place = step.argument if jumps.get(step.code) else place + 1

    @staticmethod
    def _sizes(step: Instruction, block: int) -> tuple[int, int]:
        return (block if step.rows is None else step.rows), (
            block if step.depth is None else step.depth
        )

    def _multiplies(self, step: Instruction, block: int) -> int:
        rows, depth = self._sizes(step, block)
        return {
            "MULTIPLY": rows * step.columns * depth,
            "MULTIPLY_UPPER": rows * (rows + 1) // 2 * depth,
            "FACTOR": (rows**3 - rows) // 6,
            "SOLVE_DOWN": rows * (rows - 1) // 2 * step.columns,
            "SOLVE_UP": rows * (rows - 1) // 2 * step.columns,
        }.get(step.code, 0)

    def _instruction(self, step: Instruction, block: int) -> Iterator[tuple[str, int]]:
        rows, depth = self._sizes(step, block)
        yield "updates", FLUSH
        if step.code in MAKES_MATRIX:
            yield from self._matrix(step, rows, depth)
        elif step.code in SETS_RIDGE:
            yield "solves", rows * DDR_LATENCY
        elif step.code == "NEXT_RUNG":
            weights = rows * self._plan.sizes[-1]
            reads, products = len(ridges.probes(rows)) + 2 * weights, 2 * weights + 5
            yield "solves", reads * DDR_LATENCY + products * _SLOW_PRODUCT

    def _matrix(self, step: Instruction, rows: int, depth: int) -> Iterator[tuple[str, int]]:
        plan, wide = self._plan, step.code in BY_BANDS
        upper = step.code in ("MULTIPLY_UPPER", "FACTOR")
        for row, height in _spans(0, rows, plan.band if wide else plan.tile_rows):
            terms = rows - row - height if step.code == "SOLVE_UP" else row if wide else depth
            for column, width in _spans(row if upper else 0, step.columns, plan.tile):
                on_diagonal = upper and column == row
                if terms and step.left and step.right:
                    layout = step.left.transposed, step.left.matrix.packed, step.right.matrix.packed
                    passes = _PASSES.get(step.code, 1)
                    cycles = self._product(height, width, terms, passes, on_diagonal, *layout)
                    yield "solves" if wide else "products", cycles
                for update in step.updates:
                    cycles = self._update(step, update, height, column, width, on_diagonal)
                    yield "solves" if wide else "updates", cycles

    def _beats(self, columns: int, packed: bool = False) -> int:
        return pieces(columns, self._plan.lanes << packed) * self._plan.band

    def _count_product(
        self,
        height: int,
        width: int,
        terms: int,
        passes: int,
        on_diagonal: bool,
        transposed: bool,
        left_packed: bool,
        right_packed: bool,
    ) -> int:
        """Each slab but the first loads beside the product of the one before."""
        plan, shared = self._plan, on_diagonal and height == width
        groups, rows = pieces(width, plan.simd), range(0, height, plan.pe)
        blocks = passes * sum(max(groups - on_diagonal * row // plan.simd, 1) for row in rows)

        def load(count: int) -> int:
            bursts = pieces(height, plan.band) if transposed else 1
            left = bursts * (self._beats(count if transposed else height, left_packed) + _BURST)
            return left if shared else left + self._beats(width, right_packed) + _BURST

        def multiply(count: int) -> int:
            return 1 + blocks * max(count, plan.least_terms) + plan.pe + FLUSH

        before, last = divmod(terms - 1, plan.band)
        if not before:
            return load(terms) + multiply(terms)
        whole = multiply(plan.band)
        middle = (before - 1) * max(load(plan.band), whole) + max(load(last + 1), whole)
        return load(plan.band) + middle + multiply(last + 1)

    def _update(
        self,
        step: Instruction,
        update: Update,
        height: int,
        column: int,
        width: int,
        on_diagonal: bool,
    ) -> int:
        plan, bands = self._plan, pieces(height, self._plan.band)
        match update.kind:
            case "SUBSTITUTE":
                roots = on_diagonal * height * GRAM_BITS // 2
                start = roots if step.code == "FACTOR" else self._beats(height) + _BURST
                eliminations = height * (height - 1) // 2 * pieces(width, plan.solve_lanes)
                return start + height * (width + DIVIDER_FLUSH + FLUSH) + eliminations
            case "RAISE":
                scan = bands * (self._beats(plan.sizes[-1]) + _BURST)
                return 0 if column else scan + plan.margin_rounds * (scan + height + DIVIDER_FLUSH)
            case "TAKE_LABELS":
                return height + _BURST
            case "TAKE_SAMPLES":
                return height * (min(plan.sizes[0] - 2 * column, 2 * width) + _BURST)
            case "TAKE_WEIGHTS" | "GIVE_WEIGHTS":
                return width * (height + _BURST)
        moved = [matrix for matrix in (update.source, update.to) if matrix]
        interval = 2 if any(matrix.memory == "sums" for matrix in moved) else 1
        beats = self._beats(width, update.kind in PACKING)
        return bands * (beats * interval + len(moved) * DDR_LATENCY + FLUSH)
