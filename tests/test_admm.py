"""The estimator, the models that it makes, and training at scale."""

import json
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import emitter
from emitter import ADMMClassifier, EmitterError
from emitter.admm import blocks
from emitter.admm.arithmetic import Double
from emitter.admm.refits import SparseRefits, TunedRefits
from emitter.admm.samples import Samples
from emitter.admm.schedules import Schedule
from emitter.data import resnet
from emitter.ir.contract.heads import logit_scale

X, Y = load_digits(return_X_y=True)
TRAIN, TEST = slice(1200), slice(1200, None)
engines = pytest.mark.parametrize("engine", ["float", "reference"])


@engines
@pytest.mark.parametrize("hidden", [(64,), (64, 32)])
def test_it_beats_a_linear_model(engine, hidden):
    estimator = ADMMClassifier(hidden, engine=engine).fit(
        X[TRAIN], Y[TRAIN], test=(X[TEST], Y[TEST])
    )
    score = estimator.score(X[TEST], Y[TEST])
    assert score > RidgeClassifier().fit(X[TRAIN], Y[TRAIN]).score(X[TEST], Y[TEST]) + 0.03
    first, last = estimator.history_[0], estimator.history_[-1]
    assert last["test_accuracy"] == score and last["linear_residual"] < first["linear_residual"]


@engines
def test_four_narrow_layers_learn(engine):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(ADMMClassifier((32,) * 4, engine=engine), X, Y, cv=folds).mean() > 0.95


@engines
def test_a_curve_is_found_among_columns_of_noise(engine):
    x, y = make_moons(2400, noise=0.15, random_state=1)
    x = np.c_[x, np.random.default_rng(0).normal(size=(2400, 12))]
    assert ADMMClassifier(engine=engine).fit(x[:1600], y[:1600]).score(x[1600:], y[1600:]) > 0.9


@pytest.mark.parametrize("hidden", [[], [20, 12]])
def test_leaving_out_samples_that_have_their_margins_changes_nothing(hidden):
    problem = Samples.of(emitter.load_data((X, Y))).problem(hidden, "default", 0, fixed=False)
    dense, sparse = (list(islice(k(problem, Double()), 5))[-1] for k in (TunedRefits, SparseRefits))
    for got, wanted in zip(sparse.weights, dense.weights, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-9)


def test_it_learns_a_curve_in_scikit_learns_tools():
    x, y = make_moons(600, noise=0.1, random_state=0)
    assert cross_val_score(clone(ADMMClassifier(64)), x, y, cv=2).min() > 0.97


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_checks():
    check_estimator(ADMMClassifier(16, 5))


@engines
def test_narrow_data_is_learnt_and_no_iterate_is_worse(engine):
    x, y = make_blobs(3000, 2, centers=30, cluster_std=0.3, random_state=0)
    estimator = ADMMClassifier(64, 15, engine=engine).fit(x[:2500], y[:2500])
    history = [record["train_accuracy"] for record in estimator.history_]
    assert history == sorted(history)
    assert history[-1] == pytest.approx(estimator.score(x[:2500], y[:2500]), abs=1e-3)
    assert estimator.score(x[2500:], y[2500:]) > 0.95


def test_noise_is_not_learnt():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 5)), rng.integers(0, 2, 300)
    assert ADMMClassifier().fit(x, y).score(x, y) < 0.7


@engines
@pytest.mark.parametrize("classes", [2, 10])
def test_probabilities_are_the_models_and_about_right(engine, classes):
    y = Y % classes
    estimator = ADMMClassifier(64, 10, engine=engine).fit(X[TRAIN], y[TRAIN])
    got = estimator.predict_proba(X[TEST])
    wanted = emitter.predict(estimator, X[TEST], engine=engine, output="probability")
    np.testing.assert_allclose(got, wanted, atol=1e-5 * (engine == "float"))
    assert got.max(1).mean() == pytest.approx(estimator.score(X[TEST], y[TEST]), abs=0.1)


def test_feature_names_are_those_of_the_last_table():
    frame = pd.DataFrame({"a": X[:50, 20], "label": Y[:50], "b": X[:50, 30]})
    estimator = ADMMClassifier(4, 1).fit(frame)
    assert estimator.feature_names_in_.tolist() == ["a", "b"]
    assert not hasattr(estimator.fit(X[:50], Y[:50]), "feature_names_in_")


def test_the_schedule_of_a_released_solver_gives_its_weights():
    """The fields are from a manifest of version 0.1, and the biases from its solver."""
    released = Schedule("default", False, 10, 1, 0.1, 64, 0.25, 0.850006103515625, 0, 16)
    weights = ADMMClassifier((9, 6), 3, released, "reference").fit(X, Y).weights_
    assert (weights[-1][-1, :4] * 2**20).tolist() == [135733, 107340, -10710, 587076]


def test_the_papers_schedule_learns():
    assert ADMMClassifier(64, 10, "paper").fit(X[TRAIN], Y[TRAIN]).score(X[TEST], Y[TEST]) > 0.8


@engines
def test_awkward_columns_and_labels(engine):
    x = np.c_[X * np.logspace(-9, 9, 64), X[:, 20], X[:, 20], np.full(len(X), 7e12), X[:, 30] + 1e9]
    y = np.array([f"digit {d}" for d in Y])
    estimator = ADMMClassifier(64, engine=engine).fit(x[TRAIN], y[TRAIN])
    assert estimator.score(x[TEST], y[TEST]) > 0.9
    assert np.mean(emitter.predict(estimator, x[TEST]) == estimator.predict(x[TEST])) > 0.995


@engines
@pytest.mark.parametrize("schedule", ["default", "paper"])
def test_fewer_samples_than_features(engine, schedule):
    estimator = ADMMClassifier(64, 10, schedule, engine).fit(X[:50], Y[:50] * 7 - 3)
    assert estimator.score(X[:50], Y[:50] * 7 - 3) == 1


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.where(X == 5, np.nan, X), Y, "NaN or infinity: sample 0, column 2"),
        (X, 0 * Y, "only one class"),
        (X, Y[1:], "1797 samples but 1796 labels"),
        (X, Y + 0.5, "continuous"),
        (X, None, "no labels"),
    ],
)
def test_bad_data_is_named(x, y, message):
    with pytest.raises(EmitterError, match=message):
        ADMMClassifier().fit(x, y)


def test_the_weights_load_into_torch():
    estimator = ADMMClassifier((20, 10), 3).fit(X, Y)
    scores = estimator.to_torch()(torch.tensor(X).float()).detach()
    np.testing.assert_allclose(scores, estimator.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("x", [X, X.astype(np.uint8).reshape(-1, 8, 8)], ids=["real", "pixels"])
def test_the_model_is_the_solvers_own_forward_pass(x, tmp_path):
    estimator = ADMMClassifier((12, 7), 3, engine="reference").fit(x, Y)
    emitter.emit(estimator, tmp_path, board="pynq-z2", fps=1e4)
    np.testing.assert_array_equal(
        emitter.predict(tmp_path, x, output="margin"), estimator.decision_function(x)
    )
    floats = emitter.predict(estimator, x, engine="float", output="margin")
    assert np.abs(floats - estimator.decision_function(x)).max() / logit_scale(10) < 0.01
    assert emitter.lint(tmp_path) == []


@pytest.mark.parametrize("schedule", ["default", "paper"])
def test_blocks_and_mapped_files_change_nothing(schedule, tmp_path, monkeypatch):
    whole = ADMMClassifier(9, 6, schedule, "reference").fit(X, Y)
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", Y)
    monkeypatch.setattr(blocks, "ROWS", 250)
    pieces = clone(whole).fit(tmp_path)
    assert all(map(np.array_equal, whole.weights_, pieces.weights_))


def test_two_ranks_give_the_weights_of_one(tmp_path, cli, two_ranks):
    np.savez(tmp_path / "data.npz", x=np.tile(X, (3, 1)), y=np.tile(Y, 3))
    arguments = [
        "admm",
        "--data",
        tmp_path / "data.npz",
        "--hidden",
        "9",
        "--iterations",
        "3",
        "--engine",
        "reference",
        "--json",
    ]
    _, out, _ = cli(*arguments, "--out", tmp_path / "one/model", "--plot", tmp_path / "plot.png")
    printed = two_ranks(*arguments, "--out", tmp_path / "two/model")
    assert (tmp_path / "one/model").read_bytes() == (tmp_path / "two/model").read_bytes()
    assert json.loads(printed)["train_accuracy"] == json.loads(out)["train_accuracy"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_resnet_features_resume_and_are_cached(monkeypatch):
    calls = []

    def extract(images):
        calls.append(len(images))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return images.reshape(len(images), -1).astype(np.float32)

    monkeypatch.setattr(resnet, "_extractor", lambda: extract)
    x = X.astype(np.uint8).reshape(-1, 8, 8)[:1100]
    with pytest.raises(KeyboardInterrupt):
        emitter.train_admm((x, Y[:1100]), features="resnet50")
    model = emitter.train_admm((x, Y[:1100]), features="resnet50", iterations=5).model
    assert np.mean(emitter.predict(model, x) == Y[:1100]) > 0.95
    assert calls == [500, 500, 500, 100]
