"""The solver as a scikit-learn classifier."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import islice
from math import sqrt
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from emitter.admm import blocks, conventions
from emitter.admm.arithmetic import Double, Fixed, Float, Saturating
from emitter.admm.network import head_on, logit_scale
from emitter.admm.problem import Iterate, Problem, network_scores
from emitter.admm.samples import Samples
from emitter.admm.schedules import Schedule
from emitter.admm.solver import Solver
from emitter.data.conforming import accuracy
from emitter.data.dataset import Dataset, class_positions
from emitter.data.loading import load_data
from emitter.ir.contract.decoding import LINKS
from emitter.ir.model import Model
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array

log = logging.getLogger(__name__)

ENGINES = ("float", "reference", "csim")
# Training samples scored after each iteration, by a schedule that does not count its errors.
_WATCHED = 2048


class ADMMClassifier(ClassifierMixin, BaseEstimator):
    """A ReLU network trained without gradients. It needs no tuning, and no scaling of its inputs.

    `engine` is `float`, `reference` (the kernel's fixed point, in NumPy) or `csim` (the kernel).
    After `fit`, `history_` has each iteration's accuracies, residuals and seconds, and `weights_`
    has an (inputs + 1) × outputs array for each layer, on scaled inputs, with the biases last.
    `feature_names_in_` has a table's column names, if it had any.
    """

    def __init__(
        self,
        hidden: int | Sequence[int] = (256,),
        iterations: int = 30,
        schedule: str | Schedule = "default",
        engine: str = "float",
        seed: int = 0,
    ) -> None:
        self.hidden = hidden
        self.iterations = iterations
        self.schedule = schedule
        self.engine = engine
        self.seed = seed

    def _iterates(self, problem: Problem) -> Iterator[Iterate]:
        if self.engine != "csim":
            return iter(Solver(problem, Float() if self.engine == "float" else Fixed()))
        from emitter.simulation.solver import compiled_iterates

        return compiled_iterates(problem, self.iterations)

    def fit(self, X: Any, y: Any = None, test: Any = None) -> Self:
        """Train on samples and labels, or on what `load_data` reads. `test` is only scored."""
        self.fit_samples(Samples.raw(conventions.training_data(X, y)), test)
        return self

    def fit_samples(self, samples: Samples, test: Any = None) -> None:
        if self.engine not in ENGINES:
            raise EmitterError(f"no engine {self.engine!r}: choose from {', '.join(ENGINES)}")
        if (
            not isinstance(self.iterations, int | np.integer)
            or not 1 <= self.iterations <= sys.maxsize
        ):
            raise EmitterError(f"iterations must be a count of at least 1, not {self.iterations!r}")
        started = time.perf_counter()
        problem = samples.problem(
            self.hidden, self.schedule, self.seed, fixed=self.engine != "float"
        )
        self._front, self.classes_ = (
            replace(samples, x=samples.x[:0], labels=samples.labels[:0]),
            np.array(samples.classes),
        )
        self.n_features_in_ = problem.sizes[0]
        self.__dict__.pop("feature_names_in_", None)
        if names := samples.source.encoding.feature_names:
            self.feature_names_in_ = np.array(names, object)
        self.history_: list[dict[str, Any]] = []
        seconds = time.perf_counter() - started

        count = len(samples.labels)
        chosen = np.arange(0, count, -(-count // _WATCHED))
        watched = cache(
            lambda: (blocks.pick(samples.x, chosen), self.classes_[samples.labels[chosen]])
        )
        held_out = None if test is None else samples.labelled(load_data(test))
        units = count * sum(problem.sizes[1:])
        with closing(self._iterates(problem)) as iterates:  # type: ignore[type-var]
            started = time.perf_counter()
            for iterate in islice(iterates, self.iterations):
                seconds += time.perf_counter() - started
                self.weights_ = iterate.weights
                record = {
                    "iteration": len(self.history_) + 1,
                    "seconds": seconds,
                    "train_accuracy": self.accuracy(*watched())
                    if iterate.errors is None
                    else (count - iterate.errors) / count,
                    "test_accuracy": self.accuracy(*held_out) if held_out else None,
                    "linear_residual": sqrt(iterate.linear_residual / units),
                    "activation_residual": sqrt(iterate.activation_residual / units),
                }
                self.history_.append(record)
                log.info(
                    ", ".join(
                        f"{key.replace('_', ' ')} {value:.4g}"
                        for key, value in record.items()
                        if value is not None
                    )
                )
                started = time.perf_counter()

    def _scores(self, rows: Array) -> Array:
        math, scaling = Double() if self.engine == "float" else Saturating(), self._front.scaling

        def block(span: slice) -> Array:
            return network_scores(math, self.weights_, scaling.apply(blocks.read(rows, span), math))

        return np.concatenate(list(blocks.in_parallel(block, blocks.spans(len(rows)))))

    def accuracy(self, rows: Array, y: Array | None) -> float | None:
        """On rows of features, as opposed to the samples that they came from."""
        return accuracy(self._front.classes, self._scores(rows).argmax(1), y)

    def _dataset(self, X: Any, y: Any = None) -> Dataset:
        check_is_fitted(self)
        encoding = self._front.source.encoding
        takes_rows = not (encoding.is_image or encoding.extractor)
        return conventions.dataset(X, y, encoding.size if takes_rows else None)

    def _margins(self, X: Any) -> Array:
        data = self._dataset(X)
        return self._scores(self._front.rows(data)).astype(float) * logit_scale(len(self.classes_))

    def predict_proba(self, X: Any) -> Array:
        """The softmax of the logits, as the model that `to_model` makes gives it."""
        return LINKS["softmax"](self._margins(X))

    def decision_function(self, X: Any) -> Array:
        """A logit for each class; with two classes, the second's less the first's."""
        scores = self._margins(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        indices = self._margins(X).argmax(1)
        return self.classes_[indices]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of right labels. Without `y`, they are the data's own."""
        data = self._dataset(X, y)
        rows, labels = self._front.labelled(data)
        if labels is None or labels.ndim != 1:
            raise EmitterError(f"{data.name} needs one label a sample, to be scored")
        right = self._scores(rows).argmax(1) == class_positions(self._front.classes, labels)
        return float(np.average(right, weights=sample_weight))

    def to_model(self, name: str = "admm") -> Model:
        """The network, with whatever made its features, for `emit`, `predict` or `save`."""
        check_is_fitted(self)
        return head_on(self._front.scaled, self.weights_, self._front.classes, name)

    def to_torch(self) -> Any:
        """A `torch.nn.Sequential` of Linear and ReLU on flat, unscaled features."""
        from torch import from_numpy, nn

        check_is_fitted(self)
        scaling, (first, *others) = self._front.scaling, self.weights_
        slopes = first[:-1] * scaling.gain[:, None]
        layers: list[nn.Module] = []
        *hidden, last = np.vstack([slopes, first[-1] - scaling.centre @ slopes]), *others
        for w in [*hidden, last * logit_scale(len(self.classes_))]:
            linear = nn.Linear(len(w) - 1, w.shape[1])
            linear.load_state_dict(
                {"weight": from_numpy(w[:-1].T.copy()), "bias": from_numpy(w[-1].copy())}
            )
            layers += [linear, nn.ReLU()]
        return nn.Sequential(*layers[:-1])
