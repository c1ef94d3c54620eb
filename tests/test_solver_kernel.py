"""The solver in C++ equals the reference in every weight after every iteration."""

import re
import subprocess
from dataclasses import replace
from itertools import islice
from typing import get_args

import numpy as np
import pytest
from networks import edit
from sklearn.datasets import load_digits

import emitter
from emitter.admm import ridges
from emitter.admm.arithmetic import Fixed
from emitter.admm.costs import area, fit_solver
from emitter.admm.cycles import Call
from emitter.admm.formats import SolverError, Status
from emitter.admm.instructions import Code, Kind
from emitter.admm.plan import Plan
from emitter.admm.program import Program
from emitter.admm.refits import TunedRefits
from emitter.admm.samples import Samples
from emitter.admm.schedules import SCHEDULES
from emitter.admm.solver import Solver
from emitter.admm.steps import with_ones
from emitter.hardware.boards import find_board
from emitter.simulation.solver import build_kernel, run_kernel
from emitter.support.resources import TEMPLATES

X, Y = load_digits(return_X_y=True)
SAMPLES = Samples.of(emitter.load_data((X[:1100, 10:47], Y[:1100])))


def assert_equals_reference(kernel, problem, iterations):
    results = run_kernel(kernel, problem, iterations)
    for (got, _), wanted in zip(results, Solver(problem, Fixed()), strict=False):
        assert all(map(np.array_equal, got.weights, wanted.weights))
        assert got[1:] == wanted[1:]


@pytest.mark.parametrize(
    ("schedule", "hidden", "array", "build"),
    [
        ("default", [19], (1, 1, 16), "native"),
        ("default", [21, 13], (6, 8, 16), "sanitize"),
        ("default", [24, 17], (6, 4, 32), "ap_int"),
        ("default", [70], (28, 32, 288, "uram", 448, 1), "native"),
        ("paper", [19], (2, 4, 32), "ap_int"),
        ("paper", [21, 13], (4, 32, 128), "native"),
    ],
)
def test_every_weight_after_every_iteration(schedule, hidden, array, build, monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "-Werror")
    rungs, score = [], ridges.score
    monkeypatch.setattr(ridges, "score", lambda *a: rungs.append(score(*a)) or rungs[-1])
    problem = SAMPLES.problem(hidden, schedule, 0, fixed=True)
    plan, iterations = (
        Plan(tuple(problem.sizes), problem.schedule, *array),
        problem.schedule.warm_start + 3,
    )
    results = list(run_kernel(build_kernel(plan, build), problem, iterations))
    for (got, _), wanted in zip(results, islice(Solver(problem, Fixed()), iterations), strict=True):
        assert all(map(np.array_equal, got.weights, wanted.weights))
        assert got[1:] == wanted[1:]
    first, later = (Call(Program.of(plan), 1100, first).cycles.total() for first in (True, False))
    assert results[-1][1] == later
    assert results[0][1] < first if None in rungs else results[0][1] == first


@pytest.mark.parametrize("schedule", ["default", "paper"])
def test_fewer_classes_give_the_weights_of_a_solver_made_for_them(schedule):
    most = SAMPLES.problem([11], schedule, 0, fixed=True)
    kernel = build_kernel(Plan(tuple(most.sizes), most.schedule, 2, 4, 16))
    iterations = most.schedule.warm_start + 3
    for classes in (2, 3, 4, 5, 9):
        data = emitter.load_data((X[:1100, 10:47], Y[:1100] % classes))
        problem = Samples.of(data).problem([11], schedule, 0, fixed=True)
        junk = np.pad(problem.weights[-1], [(0, 0), (0, 10 - classes)], constant_values=99)
        padded = replace(problem, weights=[most.weights[0], junk])
        results = run_kernel(kernel, padded, iterations, classes)
        for (got, _), wanted in zip(results, Solver(problem, Fixed()), strict=False):
            used, unused = np.hsplit(got.weights[-1], [classes])
            assert all(map(np.array_equal, [got.weights[0], used], wanted.weights))
            assert got[1:] == wanted[1:] and not unused.any()
    for classes, labels in ((0, 0), (1, 0), (11, 0), (9, most.labels)):
        with pytest.raises(SolverError, match="BAD_INPUT"):
            next(run_kernel(kernel, replace(most, labels=0 * most.labels + labels), 1, classes))


def test_more_classes_than_a_tile_has_columns():
    data = emitter.load_data((X[:300, 8:40], Y[:300] * 4 + np.arange(300) % 4))
    problem = Samples.of(data).problem([16], "default", 0, fixed=True)
    kernel = build_kernel(Plan(tuple(problem.sizes), problem.schedule, 2, 2, 16), "ap_int")
    assert_equals_reference(kernel, problem, 2)


@pytest.mark.parametrize(("name", "members"), [("opcode", Code), ("update_t", Kind)])
def test_the_kernel_knows_the_instructions_in_the_same_order(name, members):
    header = re.sub(r"//.*", "", (TEMPLATES / "kernels/admm_machine.h").read_text())
    listed = re.search(rf"enum {name} {{(.*?)}}", header, re.DOTALL)[1]
    assert tuple(re.findall(r"\w+", listed)) == get_args(members)


@pytest.mark.parametrize("hidden", [[], [70]])
def test_a_ladder_that_ends_early_and_a_retreat(hidden, monkeypatch):
    """Few samples leave a fit no freedom, and nearly equal columns call for large weights."""
    rng, retreats, retreat = np.random.default_rng(0), [], TunedRefits._retreat
    monkeypatch.setattr(TunedRefits, "_retreat", lambda *a: retreats.append(retreat(*a)))
    kernel = None
    for count, noise in ((5, 1), (1500, 0.003), (1500, 0.01)):
        x = rng.normal(size=(count, 1)) + noise * rng.normal(size=(count, 4))
        data = emitter.load_data((x, x[:, 0] > x[:, 1]))
        problem = Samples.of(data).problem(hidden, "default", 0, fixed=True)
        kernel = kernel or build_kernel(Plan(tuple(problem.sizes), problem.schedule))
        assert_equals_reference(kernel, problem, 25)
    assert retreats or not hidden


def test_hidden_layers_saturate_alike():
    problem = SAMPLES.problem([19], "default", 0, fixed=True)
    problem = replace(problem, weights=[problem.weights[0] * 48, problem.weights[1]])
    outputs = with_ones(problem.inputs(slice(None), Fixed())) @ problem.weights[0]
    assert outputs.min() < -32 and outputs.max() > 32
    kernel = build_kernel(Plan(tuple(problem.sizes), problem.schedule, 1, 1, 16))
    assert_equals_reference(kernel, problem, 3)


def test_failures_come_back_as_a_status():
    no_ridge = replace(SCHEDULES["paper"], ridge_floor=62)
    problem = SAMPLES.problem([5], no_ridge, 0, fixed=True)  # the data has constant columns
    kernel = build_kernel(Plan(tuple(problem.sizes), no_ridge), "sanitize")
    cases = {
        Status.PIVOT: problem,
        Status.OVERFLOW: replace(problem, weights=[np.sign(w) * 15 for w in problem.weights]),
        Status.BAD_INPUT: replace(problem, labels=problem.labels + 1),
    }
    for status, case in cases.items():
        engines = [run_kernel(kernel, case, 1)] + [iter(Solver(case, Fixed()))] * (
            status != Status.BAD_INPUT
        )
        for engine in engines:
            with pytest.raises(SolverError) as raised:
                next(engine)
            assert raised.value.status == status


def test_an_emitted_solver(tmp_path):
    report = emitter.emit_admm((X, Y), tmp_path, hidden=(9, 6), schedule="paper", board="pynq-z2")
    assert report["fits"] and emitter.lint(tmp_path) == []
    verdict = emitter.verify(tmp_path, (X[:700], Y[:700]))
    assert (verdict.samples, verdict.mismatches, verdict.failure) == (700, 0, None)
    edit(tmp_path / "vectors/expected.dat", " ", "1 ")
    made = subprocess.run(
        ["make", "csim", "CXXFLAGS=-O0"], cwd=tmp_path, capture_output=True, text=True
    )
    assert made.returncode and "weights after iteration 0, element 0" in made.stderr
    edit(tmp_path / "src/solver.h", "RELU_WEIGHT = 10", "RELU_WEIGHT = 1")
    assert "differs first: after iteration" in emitter.verify(tmp_path, build="sanitize").failure


def test_verify_runs_the_array_as_it_is_synthesised(tmp_path):
    emitter.emit_admm((X[:, 20:26], Y), tmp_path, hidden=4, pe=2, simd=2, tile=16)
    edit(tmp_path / "src/kernels/admm_product.h", "running[p][s] +=", "running[p][s] -=")
    assert not emitter.verify(tmp_path).passed


def test_the_csim_engine_is_the_reference():
    reference, csim = (
        emitter.ADMMClassifier(7, 2, engine=e).fit(X, Y) for e in ("reference", "csim")
    )
    assert all(map(np.array_equal, reference.weights_, csim.weights_))


def test_the_thesis_solver_iterates_twice_a_second_on_a_kv260():
    board = find_board("kv260")
    plan = fit_solver(Plan((2048, 256, 10), SCHEDULES["default"]), 50_000, board, {})
    call = Call(Program.of(plan), 50_000)
    assert board.holds(area(plan)) and call.cycles.total() <= 100e6 and call.busy >= 0.7
