"""Commands: their results, and one clear line for each kind of bad input."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import xgboost
from networks import images

import emitter


@pytest.fixture
def files(small_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = images(10, 7, 6)
    emitter.save(small_model, "model")
    np.savez("good.npz", x=x, y=emitter.predict(small_model, x))
    np.savez("classes.npz", x=x, y=np.arange(10))
    np.savez("floats.npz", x=x / 255)
    np.savez("objects.npz", x=np.array([{}]))
    np.save("shape.npy", images(2, 5, 5))
    booster = xgboost.train({}, xgboost.DMatrix(x[:, 0], x[:, 1, 0]), 2)
    whole = {
        "model": (tmp_path / "model").read_bytes(),
        "npz": (tmp_path / "good.npz").read_bytes(),
    }
    for kind, content in (
        whole | {kind: booster.save_raw(kind) for kind in ("json", "ubj")}
    ).items():
        (tmp_path / f"cut.{kind}").write_bytes(content[: len(content) // 2])
    (tmp_path / "foreign.json").write_text('{"layers": []}')
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(booster))
    (tmp_path / "board.toml").write_text('part = "x"\nluts = 3')
    return tmp_path


def test_emit_verify_predict_report(files, cli):
    assert cli("emit", "model", "--out", "p", "--data", "good.npz")[0] == 0
    status, out, _ = cli("verify", "p", "--data", "good.npz", "--json")
    assert (status, json.loads(out)) == (
        0,
        {"samples": 10, "mismatches": 0, "accuracy": 1.0, "failure": None},
    )
    margins = []
    for model, engine in (
        ("p", []),
        ("model", []),
        ("model", ["--engine", "csim"]),
        ("model", ["--engine", "float"]),
    ):
        assert (
            cli(
                "predict",
                model,
                "--data",
                "good.npz",
                "--out",
                "out.npy",
                "--output",
                "margin",
                *engine,
            )[0]
            == 0
        )
        margins.append(np.load("out.npy"))
    assert np.array_equal(margins[0], margins[1]) and np.array_equal(margins[0], margins[2])
    np.testing.assert_allclose(margins[3], margins[0], atol=0.05)
    figures = json.loads(cli("report", "p", "--json")[1])
    assert (
        figures["ops"] == figures["bops"] / 64 + figures["flops"]
        and figures["bops"] == 7 * 6 * 8 * 8 * 9
    )
    assert {"parameter_bytes", "cycles_per_frame", "latency_cycles", "fps", "fits"} <= set(figures)
    assert list(figures["resources"]) == ["lut", "ff", "bram36", "uram", "dsp"]
    assert "area and speed are estimates" in cli("report", "p")[1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict cut.model --data good.npz", "damaged model file"),
        ("predict cut.json --data good.npz", "truncated"),
        ("predict cut.ubj --data good.npz", "truncated"),
        ("predict foreign.json --data good.npz", "not an XGBoost model"),
        ("predict good.npz --data good.npz", "not an hls-emitter model"),
        ("predict model.pkl --data good.npz", "pickle"),
        ("predict absent --data good.npz", "no model 'absent'"),
        ("predict . --data good.npz", "not an emitted project"),
        ("predict model --data cut.npz", "cannot read cut.npz"),
        ("predict model --data objects.npz", "cannot read objects.npz"),
        ("predict model --data foreign.json", "it is a JSON file"),
        ("predict model --data floats.npz", "float64 images, but the model takes uint8"),
        ("predict model --data shape.npy", "shape 2×5×5, but the model takes N×7×6×1"),
        ("predict model --data good.npz --output leaf", "no trees"),
        ("predict model --data good.npz --engine csim", "compiler 'absent++' was not found"),
        ("predict model", "--data"),
        ("emit model", "is a file"),
        ("emit model --board pink", "no board 'pink'"),
        ("emit model --board board.toml", "'luts'"),
        ("emit model --fps -1", "positive"),
        ("emit model --clock 0", "positive"),
        ("admm --data classes.npz --hidden 0", "1 to 16384"),
        ("admm --data classes.npz --seed -1", "--seed"),
        ("train --data floats.npz", "uint8"),
    ],
)
def test_bad_input_gets_one_line(files, cli, command, message, monkeypatch):
    monkeypatch.setenv("CXX", "absent++")
    earlier = files / ("out.hlsm" if command.startswith(("admm", "train")) else "out.npy")
    earlier.write_text("earlier")
    status, out, err = cli(*command.split(), "--out", earlier.name)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert earlier.read_text() == "earlier"


def test_help_imports_nothing_heavy():
    script = (
        "import sys, emitter.api.cli as c; assert 'numpy' not in sys.modules; c.main(['--help'])"
    )
    assert (
        "emit-admm"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    )
