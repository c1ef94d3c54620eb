"""Predictions from any of the three engines."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from emitter import kernels
from emitter.data.conforming import arranged, encoded
from emitter.data.loading import load_data
from emitter.formats.loading import load
from emitter.ir import real, reference
from emitter.ir.model import Model
from emitter.ir.trees import Trees
from emitter.simulation import fastest
from emitter.simulation.inference import Simulation
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array

ENGINES = ("float", "reference", "csim")
OUTPUTS = ("label", "probability", "margin", "leaf")


def predict(
    model: Any, data: Any, *, engine: str | None = None, output: str = "label", **options: Any
) -> Array:
    """Run a model, or the C++ of an emitted folder, on `data`.

    `engine` is `float`, `reference` (integer NumPy) or `csim`. The last two agree, and the default
    is `csim` for a folder, and for a model whichever is quicker.
    `output` is `label` (the class, or a regressor's prediction), `probability` (what the original's
    `predict_proba`, softmax or sigmoid gives), `margin` (what goes into that) or `leaf` (XGBoost's
    node ids). Other `options` go to `load`.
    """
    return predict_with_model(model, data, engine=engine, output=output, **options)[1]


def predict_with_model(
    model: Any, data: Any, *, engine: str | None = None, output: str = "label", **options: Any
) -> tuple[Model, Array]:
    """The model that `model` stands for, and what `predict` gives."""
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
    if output == "leaf" and not loaded.find(kernels.LeafSum):
        raise EmitterError(f"{loaded.name} has no trees, so it has no leaves")
    if output == "probability" and not loaded.decoding.has_probabilities:
        raise EmitterError(f"{loaded.name} is a regressor, so it has no probabilities")
    rows = encoded(loaded.encoding, dataset)
    if engine == "float":
        return loaded, _float(loaded, arranged(loaded.encoding, dataset), output)
    if engine == "reference":
        simulation = None
    elif engine == "csim":
        simulation = simulation or fastest.simulation(loaded)
    if output == "leaf":
        return loaded, _leaves(loaded, rows, simulation)
    if simulation:
        outputs = simulation.run_encoded(rows)
    else:
        outputs = reference.run(loaded.output, rows) if engine else fastest.run(loaded, rows)
    return loaded, _decoded(loaded, outputs, output)


def _leaves(model: Model, rows: Array, simulation: Simulation | None) -> Array:
    (total,) = (simulation.model if simulation else model).find(kernels.LeafSum)
    forest = total.inputs[0]
    leaves = simulation.trace(rows, [forest])[0] if simulation else reference.run(forest, rows)
    return total.original_leaves(leaves)


def _decoded(model: Model, outputs: Array, output: str) -> Array:
    if output == "label":
        return model.decoding.decode(outputs)
    margins = model.decoding.margins(outputs)
    return margins if output == "margin" else model.decoding.probabilities(margins)


def _float(model: Model, samples: Array, output: str) -> Array:
    if output == "leaf" and isinstance(trees := model.real, Trees):
        return trees.node_ids[trees.leaves(real.run(trees.inputs[0], samples))]
    margins = real.run(model.real, samples)
    if output == "label":
        return model.decoding.predictions(margins)
    return margins if output == "margin" else model.decoding.probabilities(margins)
