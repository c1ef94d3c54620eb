"""Compares one whole fit of a learner with the reference, from samples to the saved file."""

from __future__ import annotations

import tempfile
from collections import deque
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from emitter.admm.arithmetic import Fixed
from emitter.admm.network import head_on, to_words
from emitter.admm.samples import Samples
from emitter.admm.scaling import Scaling
from emitter.admm.schedules import Schedule
from emitter.admm.solver import Solver
from emitter.data.conforming import encoded, labels_for
from emitter.data.dataset import class_indices
from emitter.formats.loading import load
from emitter.ir import reference
from emitter.passes.assembly import backbone_of
from emitter.project.folder import read_manifest
from emitter.simulation.learner import LearnerSimulation
from emitter.support.errors import CheckFailed
from emitter.support.fixed import Array

_ITERATIONS = 3
# Samples that go through the whole reference model. The backbone has been compared on all.
_ANSWERED = 64


def compare_fit(folder: str | Path, dataset: Any, build: str) -> float | None:
    """Raises on a difference. Gives the accuracy on `dataset` after a few iterations on it.

    Without data, or without labels, the samples are dealt to classes in turn.
    """
    learner = LearnerSimulation(folder, build)
    encoding, (width, *hidden, room) = learner.inference.model.encoding, learner.sizes
    rows = learner.inference.vectors() if dataset is None else encoded(encoding, dataset)
    given = None if dataset is None else labels_for(encoding, dataset)
    if given is not None and (given.ndim != 1 or (given == given[0]).all()):
        given = None
    rows = np.repeat(rows, 1 + (len(rows) == 1), 0)
    labels = np.arange(len(rows)) % max(2, room - 1) if given is None else given
    schedule = Schedule(**read_manifest(learner.solver.folder)["schedule"])
    iterations = _ITERATIONS + schedule.warm_start
    features = learner.run_encoded(rows)[:, :width]
    head = learner.fit_features(features, labels, iterations).head
    assert head
    with tempfile.TemporaryDirectory() as scratch:
        learner.save(Path(scratch, "learned.hlsm"))
        saved = load(Path(scratch, "learned.hlsm"))

    classes, indices = class_indices(labels)
    samples = Samples(backbone_of(saved), features, indices, classes, Scaling.of(features, True))
    problem = samples.problem(hidden, schedule, read_manifest(folder)["seed"], fixed=True)
    (last,) = deque(islice(Solver(problem, Fixed()), iterations), maxlen=1)
    if wrong := int((head.weights != to_words(last.weights)).sum()):
        raise CheckFailed(f"after a fit, {wrong} weights differ from the reference's")

    scores = learner.run_encoded(rows)[:, width : width + len(classes)]
    answers = np.column_stack([scores, scores.argmax(1)])
    models = {
        "the reference": head_on(samples.scaled, last.weights, classes, ""),
        "its file": saved,
    }
    for name, model in models.items():
        _compare(answers[:_ANSWERED], reference.run(model.output, rows[:_ANSWERED]), name)
    return None if given is None else float(np.mean(answers[:, -1] == indices))


def _compare(got: Array, wanted: Array, name: str) -> None:
    if (wrong := (got != wanted).any(1)).any():
        raise CheckFailed(f"after a fit, the answer differs from {name} at sample {wrong.argmax()}")
