"""A learner: its folder, its driver over a stand-in board, and the file that it saves."""

import json
import os
import re
import runpy
import shutil
import zipfile
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from networks import edit, images, residual_model

import emitter
from emitter import kernels
from emitter.admm.network import to_words
from emitter.hardware.boards import find_board
from emitter.ir.contract.learning import classes_of
from emitter.ir.contract.scaling import LONGEST_SHIFT, WIDEST_GAIN, Affine, standardising

EXAMPLE = Path(__file__).parents[1] / "examples/retrain_on_device.py"
X = images(60, 7, 6, 1) // np.arange(1, 4, dtype=np.uint8).repeat(20)[:, None, None, None]
Y = np.repeat(["bright", "dim", "dark"], 20)
SETTINGS = {"hidden": (6, 5), "seed": 3}
SMALL = {**SETTINGS, "max_classes": 5, "board": "pynq-z2", "fps": 20_000}


@pytest.fixture(scope="module")
def emitted(small_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("learner") / "learner"
    emitter.emit_learner(small_model, (X, Y), folder, **SMALL)
    return folder


@pytest.fixture
def copied(emitted, tmp_path):
    return Path(shutil.copytree(emitted, tmp_path / "learner"))


@pytest.fixture
def boot(emitted, driver):
    return driver(emitted)["Learner"]


def assert_equals_reference(learner, model, x, y, unseen, **settings):
    wanted = emitter.train_admm((x, y), features=model, engine="reference", **settings)
    np.testing.assert_array_equal(learner.head.weights, to_words(wanted.estimator.weights_))
    assert learner.classes == wanted.model.classes
    margins = emitter.predict(wanted.model, unseen, output="margin")
    np.testing.assert_array_equal(learner.margins(unseen), margins)
    np.testing.assert_array_equal(learner.predict(unseen), emitter.predict(wanted.model, unseen))


def test_a_kv260_learns_digits_and_then_other_classes(driver, tmp_path):
    example = runpy.run_path(EXAMPLE)
    assert min(example["main"](tmp_path).values()) >= 0.9
    (x, y), (unseen, truth) = example["digits"]()
    model, figures = emitter.load("reactxgb-compact"), emitter.report(tmp_path / "learner")
    assert figures["board"] == "kv260" and figures["fits"]
    assert figures["fps"] > 25_000 and figures["learning"]["seconds"] < 3
    learner = driver(tmp_path / "learner")["Learner"]()

    assert np.bincount(y).tolist() == [50] * 10
    assert np.mean(learner.fit(x, y, 10).predict(unseen) == truth) >= 0.9
    assert_equals_reference(learner, model, x, y, unseen[:20], hidden=64, iterations=10)

    # Negatives, whose features need another scaling.
    names, few, tested = np.array(["nought", "one", "two"]), y < 3, truth < 3
    learner.fit(255 - x[few], names[y[few]], iterations=5)
    assert np.mean(learner.predict(255 - unseen[tested]) == names[truth[tested]]) >= 0.9


@pytest.mark.parametrize("labels", [Y, np.arange(60) // 12 * -7, np.arange(60) < 20])
def test_any_classes_up_to_the_most_equal_the_reference(labels, boot, small_model):
    learner = boot().fit(255 - X, np.arange(60) % 4, 1).fit(X, labels)
    extremes = np.concatenate([images(20, 7, 6, 1) // 128 * 255, 0 * X[:1], 0 * X[:1] + 255])
    assert_equals_reference(learner, small_model, X, labels, extremes, **SETTINGS)


def test_two_learners_on_one_board_keep_their_own_heads(boot):
    first = boot().fit(X, Y, 2)
    margins = first.margins(X)
    second = boot().fit(X, Y == "dim", 2)
    others = second.margins(X)
    np.testing.assert_array_equal(first.margins(X), margins)
    np.testing.assert_array_equal(second.margins(X), others)


def test_a_spare_output_never_wins(boot):
    learner = boot().fit(X, Y, 2)
    learner.head.layers[-1][:] = -(2**24)
    assert (learner._adopt(learner.head).margins(X) <= -16).all()
    assert set(learner.predict(X)) == {"bright"}


def test_what_it_saves_answers_the_same_after_a_reboot_and_on_the_desk(boot, tmp_path, cli):
    learner, path = boot().fit(X, Y, 3), tmp_path / "shades.hlsm"
    answers, chances = learner.predict(X), learner.predict_proba(X)
    assert np.mean(answers == Y) > 0.8
    learner.save(path)
    np.testing.assert_array_equal(boot().load(path).predict_proba(X), chances)

    np.testing.assert_array_equal(emitter.predict(path, X, output="probability"), chances)
    assert np.mean(emitter.predict(path, X, engine="float") == answers) > 0.95
    np.savez(tmp_path / "x.npz", x=X)
    assert cli("emit", path, "--fps", 1e4, "--out", tmp_path / "fixed")[0] == 0
    for model in (path, tmp_path / "fixed"):
        cli("predict", model, "--data", tmp_path / "x.npz", "--out", tmp_path / "y.npy")
        np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), answers)

    # It has the backbone, so another learner can be made from it, and can load it.
    emitter.emit_learner(path, (X, Y), tmp_path / "again", **SMALL | {"max_classes": 3})
    assert emitter.LearnerSimulation(tmp_path / "again").load(path).classes == learner.classes


def test_a_save_is_on_the_card_before_it_replaces_the_last(boot, tmp_path, monkeypatch):
    learner, path = boot().fit(X, Y, 1), tmp_path / "card/head.hlsm"
    path.parent.mkdir()
    learner.save(path)
    path.chmod(0o600)
    old, seen = path.read_bytes(), []
    learner.fit(X, Y == "dim", 1)

    def power_cut(_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(os, "fsync", power_cut)
    with pytest.raises(OSError, match=r"head\.hlsm"):
        learner.save(path)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == old
    monkeypatch.setattr(os, "fsync", lambda _: seen.append(path.read_bytes() == old))
    learner.save(path)
    assert seen == [True, False] and path.stat().st_mode & 0o777 == 0o600

    (notes := tmp_path / "notes").write_text("mine")
    with pytest.raises(ValueError, match="would be lost"):
        learner.save(notes)
    assert notes.read_text() == "mine"


def test_refusals_leave_what_was_learned(boot, tmp_path):
    learner = boot()
    for call, argument in ((learner.predict, X), (learner.save, tmp_path / "nothing.hlsm")):
        with pytest.raises(ValueError, match="learned nothing yet: call fit or load"):
            call(argument)
    before = learner.fit(X, Y, 2).margins(X)
    for arguments, message in (
        ((X, np.arange(60) % 6), "6 classes, but this learner has room for 5: .*--max-classes 6"),
        ((X, ["a"] * 60), "the labels hold only one class, a"),
        ((X, Y[:-1]), "60 samples but 59 labels"),
        ((X, [None, *Y[1:]]), "that of sample 0 is None"),
        ((X, np.r_[np.arange(59) % 2, np.nan]), "that of sample 59 is nan"),
        ((X, np.eye(60)), "one class a sample"),
        ((X[:, :5], Y), "the data has shape 60×5×6×1, but the model takes N×7×6×1"),
        ((X / 255, Y), "takes uint8 pixels"),
        ((X, Y, 0), "iterations must be a count"),
    ):
        with pytest.raises(ValueError, match=message) as refusal:
            learner.fit(*arguments)
        assert "\n" not in str(refusal.value)
    with pytest.raises(ValueError, match="not the backbone's"):
        learner.fit_features(learner.features(X) + 2**30, Y)
    np.testing.assert_array_equal(learner.margins(X), before)


def test_a_fit_after_ctrl_c_waits_for_the_solver(boot, monkeypatch):
    learner = boot()
    wanted = learner.fit(X, Y, 2).head.weights

    def interrupted(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(learner.overlay.solver, "read", interrupted)
        learner.fit(X, Y == "dim", 2)
    assert len(learner.classes) == 3
    np.testing.assert_array_equal(learner.fit(X, Y, 2).head.weights, wanted)


def test_a_prediction_after_ctrl_c_waits_for_the_last(boot, monkeypatch):
    learner = boot().fit(X, Y, 2)
    wanted = learner.margins(X)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(learner.overlay, "wait", Mock(side_effect=KeyboardInterrupt))
        learner.predict(X[:5])
    np.testing.assert_array_equal(learner.margins(X), wanted)


def test_verify_looks_at_what_goes_to_the_board(copied):
    (copied / "deploy/weights/initial.bin").write_bytes(b"")
    assert "deploy/weights/initial.bin" in emitter.verify(copied).failure


@pytest.mark.parametrize("array", [{"pe": 2, "simd": 4}, {"pe": 32}])
def test_the_solver_may_be_kept_small(array, small_model, tmp_path):
    figures = emitter.emit_learner(
        small_model, (X, Y), tmp_path, **SMALL | array | {"board": "kv260"}
    )
    assert array.items() <= figures["learning"].items()


def test_a_file_that_does_not_suit_is_refused(boot, small_model, tmp_path, cli):
    path = tmp_path / "head.hlsm"
    boot().fit(X, Y, 1).save(path)
    for model, options, message in (
        (residual_model(seed=1), {}, "was learned on another backbone"),
        (small_model, {"hidden": 4}, r"hidden layers of \[6, 5\], not \[4\]"),
        (small_model, {"max_classes": 2}, "has room for 2"),
    ):
        emitter.emit_learner(model, (X, Y == "dim"), tmp_path / "other", **SMALL | options)
        with pytest.raises(emitter.EmitterError, match=message):
            emitter.LearnerSimulation(tmp_path / "other").load(path)

    content = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    damaged = [content[:200], content.replace(b"bright", b"blight")]
    for changed in ({"weights.bin": b"\0" * 8}, {"learned.json": b"[]"}):
        with zipfile.ZipFile(path, "w") as archive:
            for name, member in (members | changed).items():
                archive.writestr(name, member)
        damaged.append(path.read_bytes())
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"head\.hlsm is damaged"):
            boot().load(path)
        status, _, err = cli("emit", path, "--out", tmp_path / "never")
        assert status == 2 and "is damaged" in err and err.count("\n") == 1


def test_labels_keep_their_kind():
    assert classes_of([[2.5], [-1], [2.5]])[0] == (-1, 2.5)
    assert classes_of([b"b", "a", np.str_("é")])[0] == ("a", "b", "é")
    assert classes_of([1, "one", 1])[1].tolist() == [0, 1, 0]
    assert len(classes_of([2**63, 2**63 + 1, -1])[0]) == 3


@pytest.mark.parametrize("bits", [2, 17, 31])
def test_any_features_give_a_scaling_that_the_kernel_holds(bits):
    rows = np.zeros((3000, 4), np.int64)
    rows[::2, 0], rows[1::2, 0] = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    rows[:, 1:3], rows[0, 1] = 2 ** (bits - 1) - 1, 2 ** (bits - 1) - 2
    scaling = Affine.of(*standardising(rows.__getitem__, len(rows), True), 10)
    assert 0 < scaling.gain.max() <= 2**WIDEST_GAIN and scaling.shift <= LONGEST_SHIFT
    assert scaling.gain[2:].tolist() == [0, 0]
    assert scaling.apply(rows, "int16")[:2, 0].tolist() == pytest.approx([-1024, 1024], abs=2)
    source = kernels.Source("input", (), (1, 1, 4), "int32")
    features = kernels.Activation.affine("cut", source, 1, 0, 32 - bits)
    (kernel,) = kernels.Rescale("scaling", (features,), *scaling, "int16").kernels(None)
    ends = np.array([[-(2 ** (bits - 1))], [2 ** (bits - 1) - 1]], object)
    assert abs(ends * scaling.gain + scaling.bias).max() < 2 ** (kernel.widths["sum_t"] - 1)


def test_the_commands_take_its_folder(copied, cli, tmp_path):
    np.savez(data := tmp_path / "data.npz", x=X, y=Y)
    verdict = json.loads(cli("verify", copied, "--data", data, "--json")[1])
    assert verdict["failure"] is None and verdict["samples"] == 60 and verdict["accuracy"] > 0.8

    figures = json.loads(cli("report", copied, "--json", "--html", tmp_path / "page.html")[1])
    parts, budget = figures["learning"]["parts"], find_board("pynq-z2").budget._asdict()
    for key, used in figures["resources"].items():
        assert used == pytest.approx(sum(own[key] for own in parts.values()), abs=2)
        assert used <= budget[key]
    assert parts["system"]["lut"] > 0 and figures["fps"] >= 20_000
    assert all(parts[p] == emitter.report(copied / p)["resources"] for p in ("inference", "solver"))
    assert "learns up to 5 classes, from 60 samples" in (tmp_path / "page.html").read_text()

    status, _, err = cli("predict", copied, "--data", data, "--out", tmp_path / "y.npy")
    assert status == 2 and "give the file that its driver saved" in err

    assert emitter.report(copied / "inference", data=data)["error_samples"] == 60

    edit(copied / "solver/vectors/expected.dat", " ", "1 ")
    assert emitter.verify(copied).failure.startswith("in solver, ")
    first = copied / "inference/src/kernels/rescale.h"
    edit(first, "II=1 style=flp", "II=1 styles=flp")
    assert [finding.file for finding in emitter.lint(copied)] == [str(first.relative_to(copied))]


def test_verify_compares_a_whole_fit(copied):
    edit(copied / "manifest.json", '"seed": 3', '"seed": 4')
    assert "weights differ from the reference's" in emitter.verify(copied).failure


def test_its_parts_are_replaced_only_as_a_whole(copied, small_model):
    with pytest.raises(emitter.EmitterError, match="is a file of the project in"):
        emitter.emit(small_model, copied / "inference", force=True)
    before = (top := copied / "solver/src/top.h").read_text()
    top.write_text("// mine")
    with pytest.raises(emitter.EmitterError, match="use --force"):
        emitter.emit_learner(small_model, (X, Y), copied, **SMALL)
    emitter.emit_learner(small_model, (X, Y), copied, **SMALL, force=True)
    assert top.read_text() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--max-classes", 2], "max-classes must be from the data's 3 to 4095, not 2"),
        (["--board", "u250"], "needs a Zynq board"),
        (["--board", "zcu104", "--fps", 1e9], "cannot reach 1,000,000,000 frames/s on zcu104"),
        (["--board", "tiny.json"], "no room for the smallest solver; .* that can is pynq-z2"),
    ],
)
def test_a_request_that_cannot_be_met(options, message, small_model, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    emitter.save(small_model, "small.hlsm")
    np.savez("data.npz", x=X, y=Y)
    tiny = {"part": "xc7z010", "lut": 17600, "ff": 35200, "bram36": 60, "dsp": 80, "zynq": "7000"}
    Path("tiny.json").write_text(json.dumps(tiny))
    arguments = "small.hlsm", "--data", "data.npz", "--hidden", 4, "--out", "out"
    status, _, err = cli("emit-learner", *arguments, *options)
    assert status == 2 and re.search(message, err) and err.count("\n") == 1
    assert not Path("out").exists()
