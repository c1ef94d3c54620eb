"""ADMM training from data to a model, with its figures."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emitter.admm.samples import Samples, in_numpy
from emitter.data.loading import load_data
from emitter.data.sources import input_files
from emitter.ir.model import Model
from emitter.simulation.fastest import run_features
from emitter.support import ranks
from emitter.support.errors import EmitterError
from emitter.support.files import replacing
from emitter.support.filetypes import FileType
from emitter.support.outputs import check_output
from emitter.training.estimator import ADMMClassifier


def plot_format(path: str | Path, inputs: Iterable[Path]) -> str:
    """The format that `path` names. Refuses one that cannot be drawn, or must not be written."""
    from matplotlib.backend_bases import FigureCanvasBase

    suffix = Path(path).suffix[1:].lower() or "png"
    if suffix not in FigureCanvasBase.get_supported_filetypes() or suffix == "pgf":  # needs TeX
        raise EmitterError(f"cannot draw a .{suffix} file: use .png, .svg or .pdf")
    check_output(path, FileType("a plot", f".{suffix}", (b"\x89PNG",)), inputs=inputs)
    return suffix


@dataclass(frozen=True)
class Training:
    """`seconds` is the minimisation alone; `feature_seconds` went into reading and features."""

    model: Model
    estimator: ADMMClassifier
    train_accuracy: float | None
    test_accuracy: float | None
    seconds: float
    feature_seconds: float
    sources: tuple[Path, ...] = ()  # the data's files and folders, which no plot may replace

    def figures(self) -> dict[str, Any]:
        keys = ("train_accuracy", "test_accuracy", "seconds", "feature_seconds")
        return {key: getattr(self, key) for key in keys} | {"history": self.estimator.history_}

    def plot(self, path: str | Path) -> None:
        """Draw accuracy and residuals by iteration, in the format that the suffix names."""
        from matplotlib.figure import Figure

        figure, history = Figure(figsize=(9, 3.4), layout="constrained"), self.estimator.history_
        suffix = plot_format(path, input_files(*self.sources))
        for axes, kind in zip(figure.subplots(1, 2), ("accuracy", "residual"), strict=True):
            for key in history[0]:
                if key.endswith(kind) and history[0][key] is not None:
                    axes.plot(
                        range(1, len(history) + 1),
                        [r[key] for r in history],
                        ".-",
                        label=key.split("_")[0],
                    )
            axes.set(
                xlabel="iteration", ylabel="accuracy" if kind == "accuracy" else "RMS residual"
            )
            axes.xaxis.get_major_locator().set_params(integer=True)
            axes.legend()
        with replacing(path) as file:
            figure.savefig(file, format=suffix, dpi=120)


def train_admm(
    data: Any, test: Any = None, *, features: Any = "raw", name: str = "admm", **options: Any
) -> Training:
    """Train on `data`, scoring `test` as it goes. `options` are those of `ADMMClassifier`.

    `features` is `"raw"`, `"resnet50"`, or a model whose backbone makes them. Under `torchrun`,
    the ranks share the samples.
    """
    held_out = None if test is None else load_data(test)
    started, estimator = time.perf_counter(), ADMMClassifier(**options)
    dataset = load_data(data)
    run = in_numpy if estimator.engine == "reference" else run_features
    samples = Samples.of(dataset, features, run)
    feature_seconds = time.perf_counter() - started
    with ranks.joined():
        estimator.fit_samples(samples, held_out)
    last = estimator.history_[-1]
    score = estimator.accuracy(samples.x, estimator.classes_[samples.labels])
    return Training(
        estimator.to_model(name),
        estimator,
        score,
        last["test_accuracy"],
        last["seconds"],
        feature_seconds,
        dataset.sources + (held_out.sources if held_out else ()),
    )
