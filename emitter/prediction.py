"""Predictions from any of the three engines."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from emitter import kernels, real, reference
from emitter.data.conforming import conform, encode_for
from emitter.data.loading import load_data
from emitter.errors import EmitterError
from emitter.fixed import Array
from emitter.frontends.loading import load
from emitter.ir import Model
from emitter.kernels.classify import winner
from emitter.project.simulation import Simulation

ENGINES = ("float", "reference", "csim")
OUTPUTS = ("label", "margin", "leaf")

_LINKS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda margins: margins,
    "exp": np.exp,
    "sigmoid": lambda margins: np.exp(-np.logaddexp(0, -margins)),
    "positive": lambda margins: (margins > 0).astype(np.int64),
}


def predict(
    model: Any, data: Any, *, engine: str | None = None, output: str = "label", **options: Any
) -> Array:
    """Run a model, or the C++ of an emitted folder, on `data`.

    `engine` is `float`, `reference` (integer NumPy; a model's default) or `csim` (a folder's).
    `output` is `label` (the class, or a regressor's prediction), `margin` (real values, one row a
    sample) or `leaf` (XGBoost's node ids). Other `options` go to `load`.
    """
    for value, known in ((engine or "csim", ENGINES), (output, OUTPUTS)):
        if value not in known:
            raise EmitterError(f"{value!r} is not one of {', '.join(known)}")
    dataset = load_data(data)
    simulation = (
        Simulation(model) if isinstance(model, str | Path) and Path(model).is_dir() else None
    )
    if simulation and options:
        raise EmitterError(f"{model} is already emitted, so it has no choice of {min(options)}")
    loaded = simulation.model if simulation else load(model, data=dataset, **options)
    engine = engine or ("csim" if simulation else "reference")
    if output == "leaf" and not loaded.find(kernels.LeafSum):
        raise EmitterError(f"{loaded.name} has no trees, so it has no leaves")
    samples = conform(loaded, dataset)
    if engine == "float":
        return _float(loaded, samples, output)
    rows = encode_for(loaded.encoding, samples)
    if engine == "reference" or simulation:
        return _integer(loaded, rows, output, simulation if engine == "csim" else None)

    from emitter.project.inference import emit

    with tempfile.TemporaryDirectory() as scratch:
        emit(loaded, scratch)
        return _integer(loaded, rows, output, Simulation(scratch))


def labels(model: Model, margins: Array) -> Array:
    """A classifier's classes, or a regressor's predictions."""
    if model.classes:
        return np.array(model.classes)[winner(margins)]
    values = _LINKS[model.link](margins)
    return values[:, 0] if values.shape[1] == 1 else values


def _integer(model: Model, rows: Array, output: str, simulation: Simulation | None) -> Array:
    if output == "leaf":
        (total,) = (simulation.model if simulation else model).find(kernels.LeafSum)
        forest = total.inputs[0]
        leaves = simulation.trace(rows, [forest])[0] if simulation else reference.run(forest, rows)
        return total.xgboost_leaves(leaves)
    outputs = simulation.run_encoded(rows) if simulation else reference.run(model.output, rows)
    if output == "label" and model.classes:
        return np.array(model.classes)[outputs[:, -1]]
    return model.margins(outputs) if output == "margin" else labels(model, model.margins(outputs))


def _float(model: Model, samples: Array, output: str) -> Array:
    if model.booster is None:
        encode_for(model.encoding, samples)  # refuses what the other engines would
        margins = real.run(model.real, samples)
    else:
        from emitter.frontends.boosters import booster_predict

        margins = booster_predict(model.booster, real.run(model.real, samples), output == "leaf")
    return labels(model, margins) if output == "label" else margins
