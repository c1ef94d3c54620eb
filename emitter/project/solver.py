"""Writes a solver project."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from emitter.admm import blocks
from emitter.admm.arithmetic import Fixed
from emitter.admm.costs import MASTERS, area, fit_solver, summarise_solver
from emitter.admm.formats import SAMPLE_TYPE, VALUE_FRACTION, Status
from emitter.admm.network import head_on, to_words
from emitter.admm.plan import Plan
from emitter.admm.problem import Problem
from emitter.admm.program import Program
from emitter.admm.samples import Samples
from emitter.admm.schedules import Schedule
from emitter.admm.solver import Solver
from emitter.data.loading import load_data
from emitter.data.sources import input_files
from emitter.formats import modelfile
from emitter.hardware.boards import Board, Target, find_board, smallest_holding
from emitter.hardware.figures import Report
from emitter.hls.names import identifier
from emitter.ir.contract import Encoding
from emitter.project import folder
from emitter.project.deploy import contract_json, deployment
from emitter.project.folder import MODEL_FILE
from emitter.project.registers import Register, register_map
from emitter.project.render import Files, kernel_headers, numbers, render, with_scaffolding
from emitter.project.schema import Manifest, SolverInterface
from emitter.support.fixed import nearest

_POINTERS = ("samples", "labels", "weights", "words", "sums")
_SCALARS = ("count", "classes", "done", "iterations")
_VECTOR_SAMPLES = 150
# Enough to show momentum; the paper's schedule gets as many again after its warm start.
_VECTOR_ITERATIONS = 2


def emit_admm(
    data: Any,
    out: str | Path,
    *,
    hidden: int | Sequence[int] = (256,),
    schedule: str | Schedule = "default",
    features: Any = "raw",
    seed: int = 0,
    board: str | Path | Board | None = None,
    clock: float | None = None,
    pe: int | None = None,
    simd: int | None = None,
    tile: int | None = None,
    name: str = "admm",
    force: bool = False,
) -> Report:
    """Write a Vitis HLS project that trains on samples like `data`, and return its report.

    `data` fixes the inputs, their scaling and the most classes, and supplies test vectors; the
    numbers of samples and classes are run-time arguments. With `board`, the multiplier array
    (`pe` × `simd`) and the `tile` are the fastest that fit it. `features` is as for `train_admm`.
    """
    chosen = None if board is None else find_board(board)
    dataset = load_data(data)
    samples = Samples.of(dataset, features)
    count = len(samples.labels)
    rows = np.linspace(0, count - 1, min(count, _VECTOR_SAMPLES)).astype(int)
    few = replace(samples, x=blocks.pick(samples.x, rows), labels=samples.labels[rows])
    problem = few.problem(hidden, schedule, seed, fixed=True)
    given = {
        key: value
        for key, value in {"pe": pe, "simd": simd, "tile": tile}.items()
        if value is not None
    }
    plan = fit_solver(Plan(tuple(problem.sizes), problem.schedule), count, chosen, given)
    target = Target.of(chosen or smallest_holding(area(plan)), clock)

    files, manifest = render_solver(plan, problem, target, name, count)
    model = head_on(samples.scaled, problem.weights, samples.classes, name)
    # The solver reads scaled features: from the kernel that makes them, or scaled by the host.
    scaled = Encoding((1, 1, plan.sizes[0]), SAMPLE_TYPE)
    contract = contract_json(
        scaled if samples.scaling.in_kernel else model.encoding, model.decoding
    )
    top, interface = manifest["top"], solver_interface(plan)
    files |= {
        "README.md": render("solver/README.md", plan=plan, top=top, target=target),
        MODEL_FILE: modelfile.to_bytes(model),
        **deployment("solver", top, target, files, interface, contract, {}, MASTERS),
    }
    folder.write(out, files, manifest, force, input_files(dataset, features, board))
    return manifest["report"]


def render_solver(
    plan: Plan, problem: Problem, target: Target, name: str, samples: int
) -> tuple[Files, Manifest]:
    """A solver's sources, testbench, first weights and scripts, with `problem` as its vectors.

    The report is for an iteration over that many `samples`.
    """
    top = identifier(name, "top")
    iterates = islice(Solver(problem, Fixed()), _VECTOR_ITERATIONS + problem.schedule.warm_start)
    inputs = problem.inputs(slice(len(problem.labels)), Fixed())
    files: Files = solver_sources(plan, top, len(problem.labels)) | {
        "vectors/input.dat": numbers(nearest(inputs * 2**VALUE_FRACTION)),
        "vectors/labels.dat": numbers(problem.labels[:, None]),
        "vectors/expected.dat": numbers(
            np.array([to_words(iterate.weights) for iterate in iterates])
        ),
        "weights/initial.bin": to_words(problem.weights).tobytes(),
    }
    manifest: Manifest = {
        "kind": "solver",
        "top": top,
        "schedule": asdict(plan.schedule),
        "report": summarise_solver(name, plan, samples, target),
    }
    return with_scaffolding(files, "solver", top, target), manifest


def solver_interface(plan: Plan) -> SolverInterface:
    """What a driver needs to know."""
    program = Program.of(plan)
    return {
        "registers": dict(_registers()),
        "layer_starts": plan.layer_starts,
        "classes": plan.sizes[-1],
        "words": program.words(0),
        "words_per_sample": program.words(1) - program.words(0),
        "sums": program.sums,
        "statuses": [status.name for status in Status],
    }


def _registers() -> list[Register]:
    """The first place goes to the returned status."""
    return register_map(("return", *_POINTERS, *_SCALARS))[1:]


def solver_sources(plan: Plan, top: str, samples: int) -> Files:
    """The C++ of a solver. `samples` only sizes the memories of a co-simulation."""
    program = Program.of(plan)
    depths = {
        "samples": samples * plan.sizes[0],
        "labels": samples,
        "weights": plan.weight_count,
        "words": program.words(samples) // plan.lanes,
        "sums": program.sums // plan.lanes,
    }
    namespace = identifier(top.removesuffix("_top"), "design")
    context = {
        "namespace": namespace,
        "plan": plan,
        "top": top,
        "program": program,
        "memories": plan.memories(),
        "depths": depths,
        "registers": _registers(),
    }
    files: Files = {
        f"src/{name}": render(f"solver/{name}", **context)
        for name in ("top.h", "top.cpp", "solver.h", "program.h")
    }
    return (
        files
        | kernel_headers({"admm"}, namespace)
        | {"tb/testbench.cpp": render("solver/testbench.cpp", **context)}
    )
