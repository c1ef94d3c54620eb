"""What a project does on samples: its accuracy, and each layer's error against floating point."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

import numpy as np

from emitter.data.conforming import arranged, encoded, labels_for, scored_labels
from emitter.data.loading import load_data
from emitter.hardware.figures import Accuracy, Regression, Report
from emitter.ir import reference
from emitter.ir.contract import Encoding
from emitter.passes.calibration import spaced
from emitter.passes.deviation import layer_errors
from emitter.simulation.inference import Simulation
from emitter.support.fixed import Array

log = logging.getLogger(__name__)

# Errors are measured on as many samples as have about this many values in all their layers.
_TRACED_VALUES, _MOST_TRACED = 1 << 23, 1024


def add_evidence(figures: Report, folder: Path, data: Any) -> None:
    """From `data`, which the C++ scores, or else from the user's samples among the vectors."""
    simulation = Simulation(folder)
    model = simulation.model
    if data is None:
        examples = simulation.manifest["examples"]
        rows = simulation.vectors()[: examples["count"]]
        samples, truth = _in_own_units(model.encoding, rows), np.array(examples["labels"], int)
    else:
        dataset = load_data(data)
        samples, truth = arranged(model.encoding, dataset), scored_labels(model, dataset)
        rows = encoded(model.encoding, dataset, samples)
        if (targets := labels_for(model.encoding, dataset)) is None:
            hint = "; --label names their column" * dataset.is_table
            log.warning("%s has no labels to score against%s", dataset.name, hint)
        elif not model.classes and targets.dtype.kind in "buif":
            answers = model.decoding.decode(simulation.run_encoded(rows))
            if answers.size == targets.size:
                figures["regression"] = _regression(targets, answers.reshape(targets.shape))
    if truth.size:
        outputs = (
            reference.run(model.output, rows) if data is None else simulation.run_encoded(rows)
        )
        figures["accuracy"] = _accuracy(model.classes, truth, outputs[:, -1], data is None)
    values = sum(node.tensor.size for node in model.nodes)
    traced = spaced(samples, int(np.clip(_TRACED_VALUES // values, 1, _MOST_TRACED)))
    errors, figures["error_samples"] = layer_errors(model, traced), len(traced)
    for layer in figures["layers"]:
        layer["error"] = errors.get(layer["name"])


def _in_own_units(encoding: Encoding, rows: Array) -> Array:
    if encoding.gain is not None:
        values, gain = rows.reshape(-1, np.size(encoding.gain)), encoding.gain
        rows = np.divide(values, gain, np.zeros(values.shape), where=gain != 0)
        rows += 0 if encoding.centre is None else encoding.centre
    return rows.reshape(-1, *encoding.shape)


def _accuracy(
    classes: tuple[Any, ...], truth: Array, predicted: Array, on_vectors: bool
) -> Accuracy:
    """A true label of -1 is none of the classes: always wrong, and in no row."""
    known = truth >= 0
    used, positions = np.unique([truth[known], predicted[known]], return_inverse=True)
    confusion = np.zeros((len(used), len(used)), int)
    np.add.at(confusion, tuple(positions.reshape(2, -1)), 1)
    return {
        "samples": len(truth),
        "on_vectors": on_vectors,
        "share": float(np.mean(truth == predicted)),
        "unknown": int((~known).sum()),
        "classes": [classes[index] for index in used],
        "confusion": confusion.tolist(),
    }


def _regression(targets: Array, answers: Array) -> Regression:
    errors = answers.astype(float) - targets
    return {
        "samples": len(targets),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "mae": float(np.abs(errors).mean()),
    }
