"""Channels that nothing reads are dropped at emission, and no output changes."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import images, residual_model
from torch import nn

import emitter
from emitter import kernels
from emitter.formats.xgboost.boosters import Saved
from emitter.ir import graph, reference
from emitter.passes.unread import without_unread
from emitter.simulation import fastest


def reading_only(model, read):
    """With the last linear layer's weights on other channels set to 0."""
    last = model.find(kernels.Conv)[-1].name

    def rule(node, _):
        is_last = isinstance(node, kernels.Conv) and node.name == last
        return replace(node, weights=node.weights * read) if is_last else node

    return replace(model, output=graph.rewrite(model.output, rule))


@settings(max_examples=20)
@given(seed=st.integers(0, 1000), last=st.integers(0, 48), share=st.sampled_from([0.2, 0.7, 1]))
def test_no_output_changes(seed, last, share):
    rng = np.random.default_rng(seed)
    blocks = [(3, 2, 2), (1, 1, 1)][: seed % 3]
    model = residual_model((4, 4, 1), 24 if blocks else 48, blocks, seed)
    model = reading_only(model, (rng.random(48) < share) & (np.arange(48) < last))
    rows, small = images(8, 4, 4, 1, seed=seed).reshape(8, -1), without_unread(model)
    np.testing.assert_array_equal(
        reference.run(small.output, rows), reference.run(model.output, rows)
    )
    assert without_unread(small) is small


def test_a_shortcut_takes_only_the_leading_channels(tmp_path):
    model = reading_only(residual_model((4, 4, 1), 24, [(3, 2, 2), (1, 1, 1)]), np.arange(48) < 13)
    layers = emitter.emit(model, tmp_path, board="pynq-z2")["layers"]
    assert [layer["shape"][2] for layer in layers if layer["kind"] == "Leading"] == [16]
    assert [layer["shape"][2] for layer in layers if layer["kind"] == "BinaryConv"] == [48, 16]
    assert emitter.load(tmp_path / "model.hlsm").backbone.node.tensor.size == 48
    assert emitter.verify(tmp_path, build="sanitize").failure is None


def test_pruned_units_of_a_module_cost_nothing():
    torch.manual_seed(0)
    module = nn.Sequential(
        nn.Linear(5, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 3)
    )
    module[4].weight.data[:, 1::2] = 0
    module[2].weight.data[::2, 3:30] = 0
    small = without_unread(emitter.convert(module, torch.randn(200, 5)))
    assert [conv.tensor.channels for conv in small.find(kernels.Conv)] == [5, 16, 3]


def test_trees_find_their_features_again():
    model, x = residual_model((4, 4, 1), 24, []), images(200, 4, 4, 1).reshape(200, -1)
    values = reference.run(model.backbone.node, x) * model.backbone.step
    target = (values[:, 5] > np.median(values[:, 5])) + 2 * (
        values[:, 19] > np.median(values[:, 19])
    )
    booster = xgboost.train({"max_depth": 2}, xgboost.DMatrix(values, target), 1)
    small = without_unread(Saved.of(booster).as_head(model.backbone, "trees"))
    assert small.find(kernels.Forest)[0].operand.channels <= 3
    np.testing.assert_allclose(emitter.predict(small, x), booster.inplace_predict(values), 1e-4)


@pytest.mark.parametrize("compiler", ["g++", "absent", "false"])
def test_a_long_prediction_takes_the_cpp_if_it_can(small_model, compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("HLS_EMITTER_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", compiler)
    monkeypatch.setattr(fastest, "_numpy_seconds", lambda *_: 100)
    x = images(20, *small_model.encoding.shape)
    wanted = emitter.predict(small_model, x, engine="reference", output="margin")
    for _ in range(2):
        np.testing.assert_array_equal(emitter.predict(small_model, x, output="margin"), wanted)
    kept = [len(list(tmp_path.glob(f"{name}/*"))) for name in ("projects", "builds")]
    assert kept == [compiler != "absent", compiler == "g++"]


def test_channels_that_a_linear_layer_ignores_go_from_a_flattened_map(tmp_path):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(48, 3))
    module[3].weight.data.view(3, 8, 6)[:, [0, 3, 4]] = 0
    model, x = emitter.convert(module, images(64, 4, 5, 1)), images(20, 4, 5, 1, seed=1)
    small = without_unread(model)
    assert [conv.weights.shape for conv in small.find(kernels.Conv)] == [
        (5, 3, 3, 1),
        (3, 1, 1, 30),
    ]
    np.testing.assert_array_equal(*(emitter.predict(m, x, output="margin") for m in (small, model)))
