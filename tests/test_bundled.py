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
from emitter.support.resources import BUNDLED, SAMPLE_IMAGES

ROOT = Path(__file__).parents[1]
needs_fashion = pytest.mark.skipif(
    not Path("/usr/share/datasets/fashion-mnist").is_dir(), reason="dataset-fashion-mnist is absent"
)


def own_booster(name):
    """A file of format 1 holds XGBoost's own serialisation."""
    with zipfile.ZipFile(BUNDLED / f"{name}.hlsm") as archive:
        member = json.loads(archive.read("model.json"))["model"]["booster"]["array"]
        return xgboost.Booster(model_file=bytearray(np.load(io.BytesIO(archive.read(member)))))


@needs_fashion
@pytest.mark.parametrize(("name", "floor"), [("reactxgb-a", 0.9038), ("reactxgb-compact", 0.932)])
def test_accuracy_from_the_cpp_with_xgboosts_own_leaves(name, floor, tmp_path):
    model, test = emitter.load(name), emitter.load_data("fashion-mnist:test")
    emitter.emit(model, tmp_path)
    assert np.mean(emitter.predict(tmp_path, test) == test.y) >= floor
    assert emitter.verify(tmp_path, test.head(300)).failure is None
    features = feature_values(model.backbone, test.x[:300]) * model.backbone.step
    leaves = emitter.predict(tmp_path, test.x[:300], output="leaf")
    np.testing.assert_array_equal(
        leaves, own_booster(name).predict(xgboost.DMatrix(features), pred_leaf=True)
    )


def test_the_compact_model_is_half_the_papers_work_and_an_eighth_of_its_size():
    work = emitter.load("reactxgb-compact").work()
    assert work.ops <= 1.14e6 and work.parameter_bytes <= 0.48e6


@pytest.mark.parametrize(
    ("name", "board", "fps", "in_ddr"),
    [
        ("reactxgb-compact", "pynq-z2", 25_000, False),
        ("reactxgb-compact", "kv260", 125_000, False),
        ("reactxgb-a", "zcu104", 187.5e6 / 4096, False),
        ("reactxgb-a", "pynq-z2", 1, True),
    ],
)
def test_the_board_targets(name, board, fps, in_ddr):
    design = fit(emitter.load(name), find_board(board))
    assert design.fits and design.fps >= fps and bool(design.pipeline.streamed) == in_ddr


def test_the_linear_head_is_bundled_too():
    linear = emitter.load("reactxgb-compact", head="linear")
    assert not linear.find(kernels.Forest)
    assert np.mean(emitter.predict(linear, SAMPLE_IMAGES) == np.load(SAMPLE_IMAGES)["y"]) > 0.88
