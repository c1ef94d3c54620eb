"""Trained models as Vitis HLS C++ that is proven equal to Python, bit for bit.

Names are imported on first use, so that the command starts fast and only training needs torch.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "ADMMClassifier": "training.estimator",
    "EmitterError": "support.errors",
    "LearnerSimulation": "simulation.learner",
    "Model": "ir.model",
    "Simulation": "simulation.inference",
    "SolverSimulation": "simulation.solver",
    "convert": "api.conversion",
    "demo": "api.demonstration",
    "emit": "project.inference",
    "emit_admm": "project.solver",
    "emit_learner": "project.learner",
    "lint": "linting.run",
    "load": "formats.loading",
    "load_data": "api.opening",
    "predict": "api.prediction",
    "report": "api.reporting",
    "save": "formats.loading",
    "synth": "project.vendor",
    "train": "training.reactxgb",
    "train_admm": "training.admm",
    "verify": "api.verification",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'emitter' has no attribute {name!r}")
    return getattr(import_module(f"emitter.{_HOMES[name]}"), name)
