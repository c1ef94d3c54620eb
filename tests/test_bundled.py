"""The bundled models, on their boards and on Fashion-MNIST."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xgboost

import emitter
from emitter import kernels
from emitter.hardware.boards import find_board
from emitter.hardware.fitting import fit
from emitter.passes.assembly import feature_values
from emitter.passes.unread import without_unread
from emitter.support.resources import BUNDLED, SAMPLE_IMAGES

needs_fashion = pytest.mark.skipif(
    not Path("/usr/share/datasets/fashion-mnist").is_dir(), reason="dataset-fashion-mnist is absent"
)


def own_booster(name):
    """A file of format 1 holds XGBoost's own serialisation."""
    with zipfile.ZipFile(BUNDLED / f"{name}.hlsm") as archive:
        member = json.loads(archive.read("model.json"))["model"]["booster"]["array"]
        return xgboost.Booster(model_file=bytearray(np.load(io.BytesIO(archive.read(member)))))


@needs_fashion
@pytest.mark.parametrize(("name", "floor"), [("reactxgb-a", 0.9038), ("reactxgb-compact", 0.943)])
def test_accuracy_from_the_cpp(name, floor, tmp_path):
    test = emitter.load_data("fashion-mnist:test")
    emitter.emit(name, tmp_path)
    assert emitter.report(tmp_path, data=test)["accuracy"]["share"] >= floor
    assert emitter.verify(tmp_path, test.head(300)).failure is None
    leaves = [emitter.predict(model, SAMPLE_IMAGES, output="leaf") for model in (tmp_path, name)]
    np.testing.assert_array_equal(*leaves)


def test_the_leaves_are_xgboosts_own():
    model, images = emitter.load("reactxgb-a"), np.load(SAMPLE_IMAGES)["x"]
    features = xgboost.DMatrix(feature_values(model.backbone, images) * model.backbone.step)
    np.testing.assert_array_equal(
        emitter.predict(model, images, output="leaf"),
        own_booster("reactxgb-a").predict(features, pred_leaf=True),
    )


def test_the_compact_model_is_a_third_of_the_papers_work_with_no_more_trees():
    model = emitter.load("reactxgb-compact")
    work, (forest,) = model.work(), model.find(kernels.Forest)
    assert work.ops <= 0.76e6 and work.parameter_bytes <= 0.16e6
    assert len(forest.splits) <= 20 and forest.depth <= 10


@pytest.mark.parametrize(
    ("name", "board", "fps", "in_ddr"),
    [
        ("reactxgb-compact", "pynq-z2", 25_000, False),
        ("reactxgb-compact", "kv260", 160_000, False),
        ("reactxgb-a", "zcu104", 187.5e6 / 4096, False),
        ("reactxgb-a", "pynq-z2", 1, True),
    ],
)
def test_the_board_targets(name, board, fps, in_ddr):
    design = fit(without_unread(emitter.load(name)), find_board(board))
    assert design.fits and design.fps >= fps and bool(design.pipeline.streamed) == in_ddr


def test_the_linear_head_is_bundled_too():
    linear = emitter.load("reactxgb-compact", head="linear")
    assert not linear.find(kernels.Forest)
    assert np.mean(emitter.predict(linear, SAMPLE_IMAGES) == np.load(SAMPLE_IMAGES)["y"]) > 0.88
