"""Runs the compiled C++ of a solver."""

from __future__ import annotations

import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from emitter.admm import blocks
from emitter.admm.arithmetic import Fixed
from emitter.admm.formats import SAMPLE_TYPE, VALUE_FRACTION, SolverError, Status
from emitter.admm.network import from_words, to_words, weights_of
from emitter.admm.plan import Plan
from emitter.admm.problem import Iterate, Problem, network_scores
from emitter.admm.schedules import Schedule
from emitter.admm.solver import Solver
from emitter.data.conforming import arranged, labels_for, naming
from emitter.data.dataset import class_positions
from emitter.data.loading import load_data
from emitter.formats import modelfile
from emitter.ir.contract import Encoding
from emitter.passes.assembly import backbone_of, feature_values
from emitter.project import folder
from emitter.project.folder import MODEL_FILE
from emitter.project.render import testbench_sources
from emitter.project.solver import solver_sources
from emitter.simulation import toolchain
from emitter.simulation.inference import read_vectors
from emitter.support.errors import CheckFailed, EmitterError
from emitter.support.files import replacing
from emitter.support.fixed import Array

_HEADER = np.dtype(
    {
        "names": ["status", "errors", "linear", "activation", "cycles"],
        "formats": ["<u4", "<u4", "<i8", "<i8", "<i8"],
    }
)
_VERIFIED_ITERATIONS = 3
_UNIT = 2**VALUE_FRACTION


def run_kernel(
    executable: Path, problem: Problem, iterations: int, classes: int | None = None
) -> Iterator[tuple[Iterate, int]]:
    """Each iteration's result and its cycles, with the first `classes` outputs in use, or all."""
    count, initial = len(problem.labels), to_words(problem.weights)
    with tempfile.TemporaryDirectory() as scratch:
        with Path(scratch, "samples.bin").open("wb") as file:
            for span in blocks.spans(count):
                file.write((problem.inputs(span, Fixed()) * _UNIT).astype(SAMPLE_TYPE, order="C"))
        problem.labels.astype("<i4").tofile(Path(scratch, "labels.bin"))
        initial.tofile(Path(scratch, "initial.bin"))
        command = [executable, "--serve", scratch, str(count), str(iterations)]
        command += [] if classes is None else [str(classes)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:  # type: ignore[arg-type]
            assert process.stdout and process.stderr
            try:
                for _ in range(iterations):
                    data = process.stdout.read(_HEADER.itemsize + initial.nbytes)
                    if len(data) < _HEADER.itemsize + initial.nbytes:
                        raise toolchain.failure(process.stderr.read(), process.wait())
                    status, errors, linear, activation, cycles = np.frombuffer(
                        data, _HEADER, 1
                    ).item()
                    if status:
                        raise SolverError(Status(status))
                    weights = from_words(
                        np.frombuffer(data, "<i4", offset=_HEADER.itemsize), problem.sizes
                    )
                    counted = errors if problem.schedule.tunes else None
                    yield (
                        Iterate(weights, linear / _UNIT**2, activation / _UNIT**2, counted),
                        cycles,
                    )
            finally:
                process.kill()


def build_kernel(plan: Plan, build: str = "native") -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in (
            solver_sources(plan, "admm_top", 1) | testbench_sources("solver")
        ).items():
            with replacing(Path(scratch, name)) as file:
                file.write(text.encode() if isinstance(text, str) else text)
        return toolchain.build(Path(scratch), build)


def compiled_iterates(problem: Problem, iterations: int) -> Iterator[Iterate]:
    """The `csim` engine. Its tile is large, since a CPU has room and loads slowly."""
    plan = Plan(tuple(problem.sizes), problem.schedule, tile=288, height=1024, block_tiles=4)
    executable = build_kernel(plan)
    return (iterate for iterate, _ in run_kernel(executable, problem, iterations))


class SolverSimulation:
    """An emitted solver, built on first use."""

    def __init__(self, path: str | Path, build: str = "native") -> None:
        self.folder, self._build = Path(path), build
        manifest = folder.read_manifest(path)
        if manifest["kind"] != "solver":
            raise EmitterError(f"{path} is not a solver project")
        self.model = modelfile.read(self.folder / MODEL_FILE)
        self._schedule = Schedule(**manifest["schedule"])

    def _problem(self, rows: Array, labels: Array) -> Problem:
        weights = weights_of(self.model)
        if rows.shape != (len(labels), len(weights[0]) - 1):
            raise EmitterError(
                f"the solver takes {len(labels)}×{len(weights[0]) - 1} features, not {rows.shape}"
            )
        return Problem(lambda span, _: rows[span] / _UNIT, labels, weights, self._schedule)

    def _indices(self, y: Array | None) -> Array:
        classes = self.model.classes
        if y is None or y.ndim != 1 or ((indices := class_positions(classes, y)) < 0).any():
            raise EmitterError(f"the solver needs labels among its {len(classes)} classes")
        return indices

    def train(
        self, features: Array, y: Array, iterations: int = 30, classes: int | None = None
    ) -> Array:
        """The kernel's weights after training on its integer `features`, as it writes them.

        With `classes`, only that many of the model's first classes are in use.
        """
        with naming("the features"):
            rows = Encoding((1, 1, len(weights_of(self.model)[0]) - 1), SAMPLE_TYPE).encode(
                features
            )
        problem = self._problem(rows, self._indices(np.asarray(y)))
        executable = toolchain.build(self.folder, self._build)
        ((last, _),) = deque(run_kernel(executable, problem, iterations, classes), maxlen=1)
        return to_words(last.weights)

    def compare(self, data: Any) -> tuple[int, int, float | None, str | None]:
        """The fields of a `Verdict`: compares every weight after each of a few iterations."""
        samples, score = 0, None
        try:
            problem = self._problem(*self._inputs(data))
            samples, executable = len(problem.labels), toolchain.build(self.folder, self._build)
            iterations = _VERIFIED_ITERATIONS + self._schedule.warm_start
            with closing(run_kernel(executable, problem, iterations)) as results:  # type: ignore[type-var]
                for number, (wanted, (got, _)) in enumerate(
                    zip(Solver(problem, Fixed()), results, strict=False), 1
                ):
                    if difference := _difference(got, wanted, number):
                        return samples, difference[0], None, difference[1]
                    if number == iterations:
                        break
            scores = [
                network_scores(Fixed(), got.weights, problem.inputs(s, Fixed()))
                for s in blocks.spans(samples)
            ]
            score = float(np.mean(np.concatenate(scores).argmax(1) == problem.labels))
            toolchain.run(executable, self.folder)
        except (CheckFailed, SolverError) as failure:
            return samples, 1, score, str(failure)
        return samples, 0, score, None

    def _inputs(self, data: Any) -> tuple[Array, Array]:
        if data is None:
            labels = read_vectors(self.folder / "vectors/labels.dat", "int32", 1)[:, 0]
            return read_vectors(
                self.folder / "vectors/input.dat",
                SAMPLE_TYPE,
                backbone_of(self.model).node.tensor.size,
            ), labels
        dataset = load_data(data)
        labels = self._indices(labels_for(self.model.encoding, dataset))
        x = arranged(self.model.encoding, dataset)
        with naming(dataset.name):
            parts = [
                feature_values(backbone_of(self.model), x[span]).astype(SAMPLE_TYPE)
                for span in blocks.spans(len(x))
            ]
        return np.concatenate(parts), labels


def _difference(got: Iterate, wanted: Iterate, iteration: int) -> tuple[int, str] | None:
    wrong = [
        np.argwhere(ours != theirs)
        for ours, theirs in zip(got.weights, wanted.weights, strict=True)
    ]
    for layer, places in enumerate(wrong):
        if len(places):
            row, column = places[0]
            ours, theirs = (result.weights[layer][row, column] for result in (got, wanted))
            return sum(map(len, wrong)), (
                f"layer {layer} differs first: after iteration {iteration}, the weight from input "
                f"{row} to output {column} is {ours} in C++ and {theirs} in Python"
            )
    return None
