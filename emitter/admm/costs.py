"""The solver kernel's area, the choice of its array and tiles for a board, and its report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product

from emitter.admm.cholesky import FACTOR_BITS, HALFWAY_BITS
from emitter.admm.cycles import Call
from emitter.admm.formats import VALUE_BITS, WEIGHT_BITS
from emitter.admm.plan import PARTIAL_BITS, Memory, Plan, pieces
from emitter.admm.program import Program
from emitter.hardware.boards import Board, Target, built_in
from emitter.hardware.figures import LayerFigures, Report
from emitter.hardware.summary import rounded, summary
from emitter.hls import costs
from emitter.hls.costs import Resources
from emitter.ir.nodes import Work
from emitter.support.errors import EmitterError

MASTERS = 5
_PES, _SIMDS = (1, 2, 4, 6, 8, 12, 16, 20, 24, 28, 32), (1, 2, 4, 8, 16, 32)
_TILES = (16, 32, 64, 128, 256)
# More columns, which take a layer of `tile` units with its bias; and rows for each column.
_SPARE_COLUMNS, _TALLNESS = 32, (1, 1.5, 1.75, 2)
# Beyond this, longer blocks take memory and save next to no time.
_LONGEST_BLOCK = 20_000

# An allowance for what is outside the pipelined loops: the program, addresses and ridges.
_SEQUENCER = Resources(lut=6000, ff=5000, dsp=16)


def _loop(lut: int, dsp: int = 0) -> Resources:
    """With an allowance of a pipeline register for each LUT."""
    return Resources(lut=lut, ff=lut, dsp=dsp)


def _logic(plan: Plan) -> dict[str, Resources]:
    """Fitted to `python -m benchmarks.gates`."""
    array = _loop(260) * (plan.simd + 1) + _loop(0, 1) * (plan.pe * plan.simd)
    operands = _loop(100) + _loop(45) * (plan.left_banks + plan.lanes)
    divider, substitution = _loop(2090), _loop(185, 2) * plan.solve_lanes
    if plan.schedule.keeps_state:
        serial, lane = _loop(1220, 3), _loop(2870, 12)
    else:
        serial, lane = _loop(2660, 6), _loop(3130, 10)
    return {
        "products": array + operands,
        "solves": divider + substitution,
        "updates": serial + lane * plan.lanes,
    }


def logic(plan: Plan) -> Resources:
    """The pipelined loops: the part of `area` that the gate measurement sees."""
    return sum(_logic(plan).values(), Resources())


def _memory(memory: Memory) -> Resources:
    return costs.memory(memory.depth, memory.bits, memory.kind) * memory.banks


def _steering(plan: Plan) -> Resources:
    """Around the array, what the gate measurement takes for memories: registers and their muxes."""
    finished = Resources(ff=plan.pe * PARTIAL_BITS) + costs.multiplexer(plan.pe, PARTIAL_BITS)
    column = finished + costs.memory(plan.pe, PARTIAL_BITS, "lutram")
    # A LUT takes two stages of a rotation.
    rotations = Resources(
        lut=plan.left_banks * VALUE_BITS * (plan.left_banks.bit_length() // 2)
        + 2 * plan.lanes * FACTOR_BITS * 2
    )
    # The tile's banks serve the array, the updates, the substitution and the divider.
    readers, banks = (plan.cells, plan.solve_lanes, 1), plan.tile_banks
    reads = (costs.multiplexer(banks // lanes, 64) * lanes for lanes in readers)
    return sum(reads, column * plan.simd + costs.multiplexer(4, 64) * banks + rotations)


def areas(plan: Plan) -> dict[str, Resources]:
    tile, triangle, quotients, *by_sample = map(_memory, plan.memories())
    rest = {
        "products": sum(map(_memory, plan.slabs()), tile + _steering(plan)),
        "solves": triangle + quotients,
        "updates": sum(by_sample, _SEQUENCER + costs.AXI_MASTER * MASTERS + costs.AXI_LITE),
    }
    return {part: loops + rest[part] for part, loops in _logic(plan).items()}


def area(plan: Plan) -> Resources:
    return sum(areas(plan).values(), Resources())


def _with_block(plan: Plan, samples: int) -> Plan:
    """Blocks of equal length, as few as will do."""
    length = pieces(samples, pieces(samples, _LONGEST_BLOCK))
    return replace(plan, block_tiles=max(pieces(length, plan.tile_rows), plan.block_tiles))


def _candidates(plan: Plan, choices: dict[str, int]) -> Iterator[Plan]:
    known = {"pe": _PES, "simd": _SIMDS, "tile": _TILES}
    for pe, simd, tile in product(*([choices[k]] if k in choices else known[k] for k in known)):
        shapes = [(tile, tile)]
        if "tile" not in choices and tile == _TILES[-1]:
            heights = [int(tile * tallness) for tallness in _TALLNESS]
            shapes = list(product((tile, tile + _SPARE_COLUMNS), heights))
        for (columns, rows), memory in product(shapes, ("bram", "uram")):
            if max(pe, simd) <= tile:
                yield replace(plan, pe=pe, simd=simd, tile=columns, height=rows, sum_memory=memory)


def fit_solver(plan: Plan, samples: int, board: Board | None, choices: dict[str, int]) -> Plan:
    """The fastest plan that fits `board`, keeping the user's `choices` of pe, simd and tile."""
    for key, known in (("pe", _PES), ("simd", _SIMDS), ("tile", _TILES)):
        if choices.get(key, known[0]) not in known:
            raise EmitterError(f"{key} cannot be {choices[key]}, only {list(known)}")
    if board is None:
        plan = replace(plan, **choices)  # type: ignore[arg-type]
        if "simd" not in choices:
            plan = replace(plan, simd=min(plan.simd, plan.tile))
        if max(plan.pe, plan.simd) > plan.tile:
            raise EmitterError(f"pe and simd cannot be more than the tile, {plan.tile}")
        return plan
    plan = replace(plan, port_bits=64 if board.zynq == "7000" else plan.port_bits)
    plans, needs = list(_candidates(plan, choices)), cache(area)
    if not plans:
        raise EmitterError("pe and simd cannot be more than the tile")
    if fitting := [candidate for candidate in plans if board.holds(needs(candidate))]:
        # Small arrays and tiles only lose once much larger ones fit, and are slow to count.
        most = max(p.pe * p.simd for p in fitting)
        large = [p for p in fitting if 2 * p.pe * p.simd >= most]
        widest = max(p.tile for p in large)
        return min(
            (_with_block(p, samples) for p in large if 3 * p.tile > widest),
            key=lambda p: (Call(Program.of(p), samples).cycles.total(), board.shortage(area(p))[0]),
        )
    other = next((b for b in built_in().values() if any(b.holds(needs(p)) for p in plans)), None)
    raise EmitterError(
        f"the solver cannot fit {board.name}: {min(board.shortage(needs(p)) for p in plans)[1]}"
        + (f"; the smallest listed board that can is {other.name}" if other else "")
    )


def summarise_solver(name: str, plan: Plan, samples: int, target: Target) -> Report:
    """The solver's report. Its frame is one iteration over all samples, after the first."""
    iteration = Call(Program.of(plan), samples)
    work = Work(flops=iteration.multiplies, parameter_bits=plan.weight_count * WEIGHT_BITS)
    # The shape of what it works on, its bits, its lanes each way, and where its data lives.
    tile = plan.tile_rows, plan.tile
    details = {
        "products": (tile, PARTIAL_BITS, plan.pe, plan.simd, plan.sum_memory),
        "solves": ((plan.band, plan.tile), HALFWAY_BITS, 1, plan.solve_lanes, "ddr"),
        "updates": (tile, VALUE_BITS, 1, plan.lanes, "ddr"),
    }
    layers: list[LayerFigures] = []
    for index, (part, used) in enumerate(areas(plan).items()):
        shape, bits, pe, simd, memory = details[part]
        layers.append(
            {
                "name": part,
                "kind": part.title(),
                "inputs": [index - 1] * bool(index),
                "shape": shape,
                "bits": bits,
                "pe": pe,
                "simd": simd,
                "rows": 1,
                "parallel": False,
                "memory": memory,
                "parameter_bytes": 0,
                "cycles": iteration.cycles[part],
                "resources": rounded(used),
                "processes": {},
                "fifos": {},
            }
        )
    cycles, ((slowest, _),) = iteration.cycles.total(), iteration.cycles.most_common(1)
    report = summary(name, work, target, area(plan), logic(plan), cycles, cycles, layers, slowest)
    return report | {"frame": "iteration", "samples": samples}
