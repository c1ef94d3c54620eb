"""What a report measures: accuracy, each layer's error, and the area of other rates."""

import json
import pickle

import numpy as np
import pytest
import torch
from sklearn.datasets import load_wine
from sklearn.metrics import confusion_matrix, root_mean_squared_error
from torch import nn
from xgboost import XGBRegressor

import emitter

X, Y = load_wine(return_X_y=True)
X = X.astype(np.float32)
NAMES = np.array(["<b>red</b>", "rosé", "white"])


@pytest.fixture(scope="module")
def module():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(13, 24), nn.ReLU(), nn.Linear(24, 3))


def converted(module, precision=None):
    return emitter.convert(
        module, X, mean=X.mean(0), std=X.std(0), classes=NAMES, precision=precision
    )


@pytest.fixture(scope="module")
def wine(module, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wine")
    emitter.emit(converted(module), folder, board="pynq-z2", fps=1e6, data=(X, NAMES[Y]))
    return folder


def test_accuracy_and_confusion_are_scikit_learns(wine):
    own = emitter.report(wine, data=(X, NAMES[Y]))["accuracy"]
    labels = emitter.predict(wine, X)
    assert own["confusion"] == confusion_matrix(NAMES[Y], labels, labels=own["classes"]).tolist()
    assert (own["samples"], own["share"]) == (178, np.mean(labels == NAMES[Y]))


def test_the_vectors_come_from_every_class_of_sorted_data(wine, cli):
    own = json.loads(cli("report", wine, "--json")[1])["accuracy"]
    assert own["on_vectors"] and list(map(sum, own["confusion"])) == [10, 12, 8]
    assert "true \\ answered" in cli("report", wine)[1]


def test_vectors_without_labels_or_edited_give_no_accuracy(module, tmp_path):
    emitter.emit(converted(module), tmp_path, fps=1e6, data=X)
    figures = emitter.report(tmp_path)
    assert "accuracy" not in figures and figures["error_samples"] == 32
    (tmp_path / "vectors/input.dat").write_text("1 2 3")
    assert "error_samples" not in emitter.report(tmp_path)


@pytest.mark.parametrize("precision", [5, 12])
def test_the_error_of_the_scores_is_that_against_pytorch(module, precision, tmp_path):
    model = converted(module, precision)
    emitter.emit(model, tmp_path, fps=1e6)
    *_, scores, label, _ = emitter.report(tmp_path, data=X)["layers"]
    wanted = module(torch.tensor((X - X.mean(0)) / X.std(0))).detach().numpy()
    got = emitter.predict(model, X, output="margin")
    error = np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
    assert scores["error"] == pytest.approx(error, rel=0.2)
    assert label["error"] == np.mean(got.argmax(1) != wanted.argmax(1))


def test_each_point_of_the_curve_can_be_emitted(wine, tmp_path):
    curve = emitter.report(wine, curve=True)["curve"]
    assert len(curve) > 3 and curve[0]["resources"]["dsp"] > 8 * curve[-1]["resources"]["dsp"]
    emitted = emitter.emit(wine / "model.hlsm", tmp_path, board="pynq-z2", fps=int(curve[2]["fps"]))
    assert {key: emitted[key] for key in curve[2]} == curve[2]


def test_a_notebook_shows_the_page_and_keeps_its_own_style(wine):
    figures = emitter.report(wine)
    page = figures._repr_html_()
    assert "Confusion" in page and "Speed against area" in page
    assert "<b>" not in page and "rosé" in page and "<html" not in page and "body {" not in page
    assert pickle.loads(pickle.dumps(figures)) == json.loads(json.dumps(figures))


def test_labels_that_the_model_lacks_are_counted_and_named(wine, caplog):
    own = emitter.report(wine, data=(X, np.where(Y == 2, "White", NAMES[Y])))["accuracy"]
    assert own["unknown"] == 48 and np.sum(own["confusion"]) == 130
    assert "accuracy" not in emitter.report(wine, data=(X, Y))
    assert "48 of the 178" in caplog.text and "no accuracy" in caplog.text


def test_a_regressor_is_scored_against_its_targets(tmp_path):
    trees = XGBRegressor(n_estimators=3).fit(X[:, 1:], X[:, 0])
    emitter.emit(trees, tmp_path, fps=1e5)
    own = emitter.report(tmp_path, data=(X[:, 1:], X[:, 0]))["regression"]
    assert own["rmse"] == pytest.approx(
        root_mean_squared_error(X[:, 0], trees.predict(X[:, 1:])), 1e-3
    )
