"""Runs the compiled C++ of a learner, through the same host code as its driver."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from emitter.data.conforming import encoded
from emitter.data.loading import load_data
from emitter.ir.contract.learning import Learning
from emitter.project.folder import read_manifest
from emitter.simulation.inference import Simulation
from emitter.simulation.solver import SolverSimulation
from emitter.support.errors import EmitterError
from emitter.support.filetypes import MODEL
from emitter.support.fixed import Array
from emitter.support.outputs import check_output


class LearnerSimulation(Learning):
    """An emitted learner, built on first use. It has the methods of the board's `Learner`."""

    refusal = EmitterError

    def __init__(self, folder: str | Path, build: str = "native") -> None:
        if read_manifest(folder)["kind"] != "learner":
            raise EmitterError(f"{folder} is not a learner: emit-learner writes those")
        self.inference = Simulation(Path(folder, "inference"), build)
        self.solver = SolverSimulation(Path(folder, "solver"), build)
        self._words: Array | None = None
        super().__init__(Path(folder, "deploy"), self.inference.model.encoding)

    def _encode(self, images: Any) -> Array:
        return encoded(self._encoding, load_data(images))

    def run_encoded(self, rows: Array) -> Array:
        return self.inference.run_loaded(rows, self._words)

    def _load(self, words: Array) -> None:
        self._words = words

    def _solve(self, rows: Array, indices: Array, iterations: int, classes: int) -> Array:
        return self.solver.train(rows, indices, iterations, classes)

    def save(self, path: str | Path) -> None:
        check_output(path, MODEL)
        super().save(path)
