import json
import logging
from itertools import product

import numpy as np
import pytest
import torch
import xgboost
from PIL import Image
from sklearn.datasets import load_digits

import emitter
from emitter import kernels
from emitter.formats import modelfile
from emitter.models.layers import BinaryConv2d, HalfBlock, Sign
from emitter.models.reactnet import ARCHITECTURES
from emitter.training import descent, head
from emitter.training.augmentation import Augmentation, augmented
from emitter.training.boosting import Boosting, Rows, feature_values, fit_scores
from emitter.training.reactxgb import split
from emitter.training.recipe import choose_recipe

DIGITS = load_digits()
X, Y = (DIGITS.images * 15).astype(np.uint8), np.array([f"digit {d}" for d in DIGITS.target])
SMALL = {"stem": 16, "blocks": ["32/2"], "flip": False}


def test_sign_of_zero_is_one_and_padding_adds_nothing():
    conv = BinaryConv2d(1, 1, 3, padding=1).eval()
    conv.weight.data.fill_(0.5)
    assert conv(Sign()(torch.zeros(1, 1, 2, 3))).flatten().tolist() == [2, 3, 2] * 2


@pytest.mark.parametrize(("size", "stride"), [((1, 1), 1), ((2, 2), 1), ((2, 2), 2), ((1, 3), 2)])
def test_tiny_maps_train_as_a_plain_convolution(size, stride):
    conv, x = BinaryConv2d(3, 5, 3, stride, 1, bias=True), torch.randn(2, 3, *size)
    torch.testing.assert_close(conv.train()(x), conv.eval()(x))


def test_an_odd_edge_averages_the_cells_that_exist():
    assert HalfBlock(1, 1, 3, 2).pool(torch.tensor([[[[1.0, 3, 8]]]])).flatten().tolist() == [2, 8]


def test_augmentation_does_what_its_table_says():
    images = torch.randint(1, 255, (400, 7, 11, 2), dtype=torch.uint8)
    table = Augmentation(0.5, 2, 0.5, 0.3).draw(images, torch.Generator().manual_seed(0))
    got = augmented(images, table, torch.full_like(images, 255)).numpy()
    for image, (index, mirrored, down, right, top, left, bottom, end) in zip(
        got, table.tolist(), strict=True
    ):
        padded = np.pad(images[index], ((2, 2), (2, 2), (0, 0)))
        wanted = padded[2 - down : 9 - down, 2 - right : 13 - right][:, :: 1 - 2 * mirrored]
        wanted[top:bottom, left:end] = 255
        np.testing.assert_array_equal(image, wanted)
    assert sorted(table[:, 0].tolist()) == list(range(400))
    assert np.mean((got == 255).any((1, 2, 3))) == pytest.approx(0.3, abs=0.07)


def test_a_run_is_longer_where_epochs_are_cheap():
    def epochs(count, on_gpu):
        shape = (count, 28, 28, 1)
        return choose_recipe(
            "compact", ARCHITECTURES["compact"], shape, on_gpu, None, None, True, 0
        ).epochs

    assert [epochs(57_000, False), epochs(57_000, True), epochs(300, False)] == [40, 630, 240]


def test_a_teacher_too_short_to_learn_is_left_out():
    arch, shape = ARCHITECTURES["compact"], (300, 28, 28, 1)
    recipes = [choose_recipe("compact", arch, shape, False, e, None, True, 0) for e in (8, 240)]
    assert [recipe.teacher_epochs for recipe in recipes] == [0, 60]


@pytest.mark.parametrize("counts", [(200, 6), (5,) * 40, (3, 1, 1), (1, 300), (2, 2)])
def test_a_rare_class_is_both_trained_and_validated(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    for seed in range(20):
        (kept, trained), (held, validated) = split(np.arange(len(y)), y, seed)
        assert sorted([*kept, *held]) == list(range(len(y))) and set(trained) == set(y)
        assert held.size and set(validated) >= {c for c, count in enumerate(counts) if count > 3}


@pytest.mark.parametrize("names", [("train", "eval"), ("seg_train", "seg_test"), ("a", "val2017")])
def test_splits_of_other_names_are_not_taken_for_classes(names, tmp_path):
    for place in product(names, ("cat", "dog")):
        tmp_path.joinpath(*place).mkdir(parents=True)
        Image.new("L", (4, 4)).save(tmp_path.joinpath(*place, "0.png"))
    with pytest.raises(emitter.EmitterError, match="seem to be splits"):
        emitter.train(tmp_path)


def test_validation_chooses_the_rounds():
    values = np.random.default_rng(0).normal(size=(4000, 6)).astype(np.float32)

    def rounds(scores, **options):
        held = Rows(values[3000:], scores[3000:].argmax(1))
        return fit_scores(
            values[:3000], scores[:3000], held, Boosting(**options)
        ).num_boosted_rounds()

    steps, sums = np.sign(values[:, :2]), values.reshape(-1, 2, 3).sum(2)
    assert (rounds(steps * [1, 2]), rounds(steps, rounds=7)) == (1, 7)
    assert rounds(sums, depth=2) > 3


def test_both_stages_learn_and_the_trees_see_the_kernels_features(monkeypatch, caplog):
    boosters = []
    monkeypatch.setattr(
        head, "fit_scores", lambda *a: boosters.append(fit_scores(*a)) or boosters[0]
    )
    with caplog.at_level(logging.INFO, "emitter"):
        model = emitter.train((X[:1500], Y[:1500]), epochs=20, **SMALL)
    assert "to go" in caplog.messages[1]
    assert np.mean(emitter.predict(model, X[1500:]) == Y[1500:]) > 0.6
    assert np.mean(emitter.predict(emitter.load(model, head="linear"), X[1500:]) == Y[1500:]) > 0.6
    (forest,) = model.find(kernels.Forest)
    assert len(forest.splits) == 10 * model.notes["boosting"]["rounds"] and forest.depth <= 10
    features = feature_values(model.backbone, X)[:, : boosters[0].num_features()]
    matrix = xgboost.DMatrix(features)
    np.testing.assert_array_equal(
        emitter.predict(model, X, output="leaf"), boosters[0].predict(matrix, pred_leaf=True)
    )
    np.testing.assert_allclose(
        emitter.predict(model, X, output="probability"), boosters[0].predict(matrix), atol=1e-4
    )


def test_a_resumed_run_ends_with_the_same_model(tmp_path, monkeypatch):
    options = {"epochs": 3, "teacher_epochs": 2, "rounds": 2, "vector_leaves": True, **SMALL}
    whole = emitter.train((X[:100], Y[:100]), **options)
    epochs = []

    def interrupt(*_):
        epochs.append(1)
        if len(epochs) in (1, 4):
            raise KeyboardInterrupt
        return 0

    monkeypatch.setattr(descent, "accuracy", interrupt)
    monkeypatch.setattr(descent, "_SAVE_SECONDS", 0)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            emitter.train((X[:100], Y[:100]), checkpoints=tmp_path, **options)
    resumed = emitter.train((X[:100], Y[:100]), checkpoints=tmp_path, **options)
    assert len(epochs) == 5 and modelfile.to_bytes(resumed) == modelfile.to_bytes(whole)


def test_photos_of_mixed_sizes_train_and_are_predicted_by_name(tmp_path, cli):
    rng = np.random.default_rng(0)
    for part, count in (("train", 12), ("val", 3)):
        for name, colour in (("red", (220, 30, 30)), ("blue", (30, 30, 220))):
            (tmp_path / "photos" / part / name).mkdir(parents=True)
            for index in range(count):
                photo = Image.new("RGB", tuple(rng.integers(70, 200, 2).tolist()), colour)
                photo.save(
                    tmp_path / "photos" / part / name / f"{index}.{('png', 'jpg')[index % 2]}"
                )
    model, table = tmp_path / "model.hlsm", tmp_path / "labels.csv"
    options = [
        "--size",
        "8x12",
        "--stem",
        "4",
        "--blocks",
        "8/2",
        "--epochs",
        "60",
        "--teacher-epochs",
        "0",
    ]
    status, out, _ = cli("train", "--data", tmp_path / "photos", *options, "--out", model)
    assert status == 0 and "100.00% on 6 validation images" in out and "linear head" in out
    assert emitter.load(model).encoding.shape == (8, 12, 3)
    assert cli("predict", model, "--data", tmp_path / "photos/val", "--out", table)[0] == 0
    assert [line.split(",")[1] for line in table.read_text().split()[1:]] == ["blue"] * 3 + [
        "red"
    ] * 3


def test_two_ranks_train_with_ddp(tmp_path, two_ranks):
    np.savez(tmp_path / "data.npz", x=X[:300], y=Y[:300])
    arguments = "train --data data.npz --stem 4 --blocks 8/2 --epochs 2 --teacher-epochs 1"
    arguments += " --rounds 1 --out model --json"
    assert json.loads(two_ranks(*arguments.split()))["recipe"]["epochs"] == 2
    assert emitter.load(tmp_path / "model").classes == tuple(np.unique(Y))
