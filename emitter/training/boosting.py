"""XGBoost on a backbone's integer features: fitted to labels, or to a linear head's scores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import xgboost
from scipy.special import softmax

from emitter.formats.xgboost.boosters import Saved
from emitter.ir.model import Features, Model
from emitter.simulation.fastest import run_features
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array
from emitter.support.progress import progress

MAX_ROUNDS = 20
MAX_DEPTH = 10

_LABEL_BINS, _SCORE_BINS = 64, 256
_LEAST_CANDIDATES = 16  # features that each split may choose among
# A split must lower the mean squared error of the scores by this much.
_LEAST_GAIN = 8e-5
# The weight of a score that is far from deciding, beside 1 for a tie.
_FAR_WEIGHT = 0.01
# A round is kept if it gains this much validation accuracy, and two in a row that do not end it.
_WORTH_A_ROUND, _PATIENCE = 0.001, 2


@dataclass(frozen=True)
class Boosting:
    """A round adds a tree for each class, or with `vector_leaves` one tree for all of them."""

    rounds: int | None = None
    depth: int = MAX_DEPTH
    vector_leaves: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        rounds = 1 if self.rounds is None else self.rounds
        if not (1 <= rounds <= MAX_ROUNDS and 1 <= self.depth <= MAX_DEPTH):
            raise EmitterError(f"the head has 1 to {MAX_ROUNDS} rounds, of depth 1 to {MAX_DEPTH}")

    def booster(self, matrix: xgboost.DMatrix, classes: int, **settings: Any) -> xgboost.Booster:
        common = {
            "objective": "multi:softprob",
            "num_class": classes,
            "multi_strategy": "multi_output_tree" if self.vector_leaves else "one_output_per_tree",
            "max_depth": self.depth,
            "seed": self.seed,
        }
        return xgboost.Booster(common | settings, [matrix])


class Rows(NamedTuple):
    """Features in real units, and each sample's index among the classes."""

    values: Array
    indices: Array


def feature_values(features: Features, samples: Array) -> Array:
    """Of arranged samples. XGBoost sees exactly what the kernel will, so their leaves agree."""
    integers = run_features(features, features.encoding.quantise(samples))
    return (integers * features.step).astype(np.float32)


def fit_labels(rows: Rows, classes: int) -> xgboost.Booster:
    count, width = rows.values.shape
    matrix = xgboost.QuantileDMatrix(*rows, max_bin=_LABEL_BINS)
    booster = Boosting().booster(
        matrix,
        classes,
        eta=0.3,
        min_child_weight=min(20, count / classes / 100),
        colsample_bynode=min(1, max(0.1, _LEAST_CANDIDATES / width)),
        gamma=0.5,
        max_bin=_LABEL_BINS,
    )
    for done in progress(range(MAX_ROUNDS), "boosting"):
        booster.update(matrix, done)
    return booster


def fit_scores(
    values: Array, scores: Array, validation: Rows, boosting: Boosting
) -> xgboost.Booster:
    """Margins that follow `scores`, most closely where classes compete.

    A score says more than a label, so a round or two is as a rule enough. Unless `boosting` gives
    their number, `validation` chooses it.
    """
    shares = softmax(scores, 1)
    weights = 4 * shares * (1 - shares) + _FAR_WEIGHT
    weights /= weights.mean()
    matrix = xgboost.QuantileDMatrix(values, np.zeros(len(values)), max_bin=_SCORE_BINS)
    booster = boosting.booster(
        matrix,
        scores.shape[1],
        eta=0.5 if boosting.vector_leaves else 1,
        base_score=0,
        gamma=_LEAST_GAIN * len(values),
        max_bin=_SCORE_BINS,
    )
    chosen, best = 0, -1.0
    for done in progress(range(boosting.rounds or MAX_ROUNDS), "boosting"):
        booster.update(matrix, done, lambda margins, _: ((margins - scores) * weights, weights))
        labels = booster.inplace_predict(validation.values, predict_type="margin").argmax(1)
        accuracy = float(np.mean(labels == validation.indices))
        if boosting.rounds or accuracy >= best + _WORTH_A_ROUND:
            chosen, best = done + 1, accuracy
        elif done + 1 - chosen == _PATIENCE:
            break
    return booster[:chosen]


def as_head(
    booster: xgboost.Booster, features: Features, classes: tuple[Any, ...], name: str
) -> Model:
    """The trees may have been fitted on only the leading `features`."""
    saved = replace(Saved.of(booster), named_classes=classes)
    return saved.as_head(features, name, reads=booster.num_features())
