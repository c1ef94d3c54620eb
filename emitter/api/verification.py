"""Proves an emitted project equal to Python."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from emitter.data.conforming import encoded, scored_labels
from emitter.data.dataset import Dataset
from emitter.data.loading import load_data
from emitter.ir import graph, reference
from emitter.project.folder import is_as_written, kernel_folders, read_manifest
from emitter.project.stimuli import stimuli
from emitter.simulation.inference import Simulation
from emitter.support.errors import CheckFailed
from emitter.support.fixed import Array

# Values that are traced and compared at every layer, even when all outputs agree.
_TRACED_VALUES = 1 << 23
_EXACT_SAMPLES, _EXACT_OPERATIONS = 16, 1 << 28


@dataclass(frozen=True)
class Verdict:
    """`mismatches` counts samples, or a solver's weights; `failure` tells the first thing wrong."""

    samples: int
    mismatches: int
    accuracy: float | None = None
    failure: str | None = None

    @property
    def passed(self) -> bool:
        return self.failure is None


def verify(folder: str | Path, data: Any = None, *, build: str = "native") -> Verdict:
    """Build the project and compare it with the reference, on `data` or on its own vectors.

    Its testbench runs too, which checks the tables and that no stream deadlocks at its depth.
    `build` is `native`, which also runs a few samples on `ap_int`, or `ap_int` or `sanitize`.
    `accuracy` is computed from the C++ output. A learner has both its kernels compared, and then a
    fit of a few iterations, whose accuracy is on the samples that it learned from.
    """
    kind = read_manifest(folder)["kind"]
    if kind == "learner":
        return _verify_learner(folder, None if data is None else load_data(data), build)
    if kind == "solver":
        from emitter.simulation.solver import SolverSimulation

        return Verdict(*SolverSimulation(folder, build).compare(data))

    simulation = Simulation(folder, build)
    model, dataset = simulation.model, None if data is None else load_data(data)
    rows = None if dataset is None else encoded(model.encoding, dataset)
    samples, mismatches, score = 0, 0, None
    try:
        with ThreadPoolExecutor(1) as beside:
            exact = beside.submit(_check_widths, folder, rows) if build == "native" else None
            rows = simulation.vectors() if rows is None else rows
            samples, outputs = len(rows), simulation.run_encoded(rows)
            wrong = (outputs != reference.run(model.output, rows)).any(1)
            mismatches = int(wrong.sum())
            if dataset is not None and (truth := scored_labels(model, dataset)).size:
                score = float(np.mean(outputs[:, -1] == truth))
            traced = max(1, _TRACED_VALUES // sum(node.tensor.size for node in model.nodes))
            chosen = np.union1d(np.arange(min(traced, samples)), np.flatnonzero(wrong)[:1])
            _compare_layers(simulation, rows[chosen], chosen)
            if mismatches:
                raise CheckFailed(
                    f"the output port differs from the reference at sample {wrong.argmax()}"
                )
            simulation.self_test()
            if exact:
                exact.result()
    except CheckFailed as failure:
        return Verdict(samples, max(mismatches, 1), score, str(failure))
    return Verdict(samples, 0, score)


def _verify_learner(folder: str | Path, dataset: Dataset | None, build: str) -> Verdict:
    from emitter.admm.formats import SolverError
    from emitter.simulation.learner_check import compare_fit

    parts, manifest = kernel_folders(folder), read_manifest(folder)
    for name in (name for name in manifest["files"] if name.startswith("deploy/")):
        is_data = name.endswith((".bin", ".hlsm"))
        if not (
            is_as_written(Path(folder), manifest, name) if is_data else Path(folder, name).is_file()
        ):
            return Verdict(0, 1, failure=f"{name}, which the board needs, is missing or damaged")
    with ThreadPoolExecutor() as pool:
        verdicts = list(pool.map(partial(verify, build=build), parts, (dataset, None)))
    for part, verdict in zip(parts, verdicts, strict=True):
        if not verdict.passed:
            return replace(verdict, accuracy=None, failure=f"in {part.name}, {verdict.failure}")
    try:
        return replace(verdicts[0], accuracy=compare_fit(folder, dataset, build))
    except (CheckFailed, SolverError) as failure:
        return replace(verdicts[0], mismatches=1, failure=str(failure))


def _check_widths(folder: str | Path, rows: Array | None) -> None:
    """Native integers are wider than declared, so a few samples also run on `ap_int`.

    They are one of the user's, both ends of the input's range, and noise: as many as are quick.
    """
    simulation = Simulation(folder, "ap_int")
    work = simulation.model.work()
    count = int(np.clip(_EXACT_OPERATIONS // (work.bops + 16 * work.flops + 1), 1, _EXACT_SAMPLES))
    few = stimuli(simulation.model, None if rows is None else rows[:1])[:count]
    try:
        _compare_layers(simulation, few, np.arange(len(few)))
    except CheckFailed as failure:
        raise CheckFailed(f"on ap_int, {failure}") from failure


def _compare_layers(simulation: Simulation, rows: Array, numbers: Array) -> None:
    nodes = simulation.model.nodes[:-1]
    for (node, wanted), got in zip(
        graph.trace(nodes, rows), simulation.trace(rows, nodes), strict=True
    ):
        if got.size != wanted.size:
            raise CheckFailed(f"layer {node.name!r} wrote {got.size} values, not {wanted.size}")
        got = got.reshape(wanted.shape)
        if (got != wanted).any():
            sample, row, column, channel = at = tuple(np.argwhere(got != wanted)[0])
            raise CheckFailed(
                f"layer {node.name!r} differs first: sample {numbers[sample]}, "
                f"element (row {row}, column {column}, channel {channel}) "
                f"is {got[at]} in C++ and {wanted[at]} in Python"
            )
