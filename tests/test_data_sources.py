"""Images, folders, splits, other libraries' objects, and formats that are not read."""

import multiprocessing
import time

import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from PIL import Image
from torch.utils.data import BatchSampler, DataLoader, RandomSampler, TensorDataset

import emitter
from emitter import EmitterError, load_data
from emitter.data import resnet
from emitter.data.conforming import as_images
from emitter.training import checkpoints


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draw(folder, *names):
    for shade, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2), shade).save(folder / name, "PNG")


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["a/day1/1.png", "a/day2/1.png", "b/1.jfif", "b/2"], ["a", "a", "b", "b"]),
        (["01/a.png", "1/a.png"], ["01", "1"]),
        (["10/a.png", "2/a.png"], [10, 2]),
        (["1" * 20 + "/a.png", "NA/a.png"], ["1" * 20, "NA"]),
        (["1" * 20 + "/a.png"], ["1" * 20]),
        (["bus/a.png", "train/a.png"], ["bus", "train"]),
    ],
)
def test_every_image_is_read(tmp_path, names, labels):
    draw(tmp_path, *names)
    (tmp_path / names[0]).with_name("loop").symlink_to(tmp_path)
    data = load_data(tmp_path)
    assert (data.x[:, 0, 0, 0].tolist(), data.y.tolist()) == (list(range(len(names))), labels)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.png", "old/b.png"], "both on their own"),
        (["a/1.png", "a/2.HEIC"], "HEIC image.*convert"),
        (["a/1.png", "a/2.png.bak"], "is an image"),
        (["train/a/1.png", "val/a/1.png"], "write .*:train or .*:val"),
    ],
)
def test_no_image_is_left_out(tmp_path, names, message):
    draw(tmp_path, *names)
    with pytest.raises(EmitterError, match=message):
        load_data(tmp_path)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L"])
def test_transparency_counts_only_where_it_is_used(mode):
    image, keyed = Image.new("RGB", (2, 2), "white").convert(mode), len(mode) == 1
    image.save("opaque.png", **{"transparency": 7} if keyed else {})
    assert (load_data("opaque.png").x == 255).all()
    image.putpixel((0, 0), 7 if keyed else (0,) * len(mode))
    image.save("clear.png", **{"transparency": 7} if keyed else {})
    with pytest.raises(EmitterError, match="transparent"):
        as_images(load_data("clear.png"))


@pytest.mark.parametrize("name", ["a.gif", "a.tif"])
def test_several_frames_are_refused(name):
    Image.new("L", (2, 2)).save(name, save_all=True, append_images=[Image.new("L", (2, 2), 9)])
    with pytest.raises(EmitterError, match="several frames"):
        as_images(load_data(name))


@pytest.mark.parametrize("spelling", ["val", "valid", "Validation"])
def test_the_validation_split(tmp_path, spelling):
    draw(tmp_path, "d/train/a/1.png", f"d/{spelling}/b/1.png")
    np.savez("d.npz", x_train=[[1]], **{f"x_{spelling}": [[2]], f"y_{spelling}": ["b"]})
    for source in ("d:val", "d:validation", "d.npz:val"):
        assert load_data(source).y.tolist() == ["b"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", b"PAR1", "Parquet.*read_parquet"),
        ("a.xlsx", b"PK\x03\x04", "Excel.*CSV"),
        ("a.csv", b"\xd0\xcf\x11\xe0", "Excel"),
        ("a", b"\x89HDF", "HDF5.*savez"),
        ("a.npy", b"\x80\x04", "pickle"),
        ("a.pt", b"PK\x03\x04", "PyTorch"),
        ("a.heic", b"", "HEIC"),
        ("a.csv", "a,b\n1,2".encode("utf-16"), "UTF-16.*UTF-8"),
        ("a.csv", "a,b\n1,2".encode("utf-16-le"), "UTF-16.*UTF-8"),
    ],
)
def test_an_unread_format_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(EmitterError, match=message):
        load_data(name)


X, Y = torch.arange(14.0).reshape(7, 2), torch.arange(7) % 2
PAIRS = TensorDataset(X, Y)


@pytest.mark.parametrize(
    ("source", "labelled"),
    [
        (PAIRS, True),
        (DataLoader(PAIRS, 2, shuffle=True, drop_last=True), True),
        (DataLoader(PAIRS, batch_sampler=BatchSampler(RandomSampler(PAIRS), 3, True)), True),
        (DataLoader(PAIRS, 2, collate_fn=list), True),
        (DataLoader(PAIRS, 2, collate_fn=lambda b: torch.utils.data.default_collate(b)), True),
        (DataLoader(X.bfloat16(), 3), False),
        (DataLoader(TensorDataset(X), 3), False),
        (DataLoader(X.tolist(), 2), False),
    ],
)
def test_loaders_give_every_sample_in_order(source, labelled):
    data = load_data(source)
    assert data.x.tolist() == X.tolist()
    assert data.y.tolist() == Y.tolist() if labelled else data.y is None


def test_the_estimator_takes_a_loader_and_a_dmatrix():
    wanted = emitter.ADMMClassifier(4, 2).fit(X, Y)
    for source in (DataLoader(PAIRS, 2, shuffle=True), xgboost.DMatrix(X.numpy(), Y.numpy())):
        got = emitter.ADMMClassifier(4, 2).fit(source)
        assert np.array_equal(got.decision_function(source), wanted.decision_function(X))
        assert got.score(source) == wanted.score(X, Y)


def test_a_dmatrix_answers_as_in_xgboost():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "c": pd.Categorical(rng.choice(["NA", "b", "c", None], 200)),
            "k": pd.Categorical(rng.choice([1, 2, 3], 200)),
            "v": rng.choice([0, 1, np.nan], 200),
        }
    )
    y = frame.c.cat.codes + 3 * frame.k.cat.codes + frame.v.fillna(9)
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(frame, y, enable_categorical=True), 3)
    recoded = frame.assign(c=frame.c.cat.reorder_categories(["c", "NA", "b"]))
    codes = np.c_[frame.c.cat.codes.replace(-1, np.nan), frame.k.cat.codes, frame.v]
    for matrix in (
        xgboost.DMatrix(recoded, enable_categorical=True),
        xgboost.DMatrix(codes, feature_names=list(frame), feature_types=["c", "c", "q"]),
    ):
        got = emitter.predict(booster, matrix, engine="float")
        np.testing.assert_allclose(got, booster.predict(matrix), atol=1e-4)
    with pytest.raises(EmitterError, match="QuantileDMatrix"):
        load_data(xgboost.QuantileDMatrix(codes))
    with pytest.raises(EmitterError, match="base_margin"):
        load_data(xgboost.DMatrix(codes, base_margin=y))


@pytest.mark.parametrize("options", [{"seed": -1}, {"seed": 0.5}, {"iterations": 2.5}])
def test_bad_settings_get_one_line(options):
    with pytest.raises(EmitterError, match=min(options)):
        emitter.train_admm((X, Y), **options)


def test_a_damaged_checkpoint_is_named(tmp_path):
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(4, 2))
    checkpoints.save(tmp_path / "a.pt", network, checkpoints.Saved(1, []))
    whole = (tmp_path / "a.pt").read_bytes()
    for content in (whole[:1000], b"", whole.replace(b"epochs", b"epoxhs")):
        (tmp_path / "a.pt").write_bytes(content)
        with pytest.raises(EmitterError, match=r"a\.pt is damaged"):
            checkpoints.resume(tmp_path / "a.pt", network)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_share_resnet_features(tmp_path, monkeypatch):
    """Three want the same images, and a fourth wants only their first chunks."""
    x, context = np.arange(24, dtype="u1").reshape(-1, 1, 1, 1), multiprocessing.get_context("fork")
    calls, start = context.Value("i"), context.Barrier(4)

    def extract(chunk):
        with calls.get_lock():
            calls.value += 1
        time.sleep(0.02)
        return chunk.reshape(-1, 1).astype("f4")

    def work(count):
        start.wait()
        assert resnet.resnet_features(x[:count])[:, 0].tolist() == list(range(count))

    monkeypatch.setenv("HLS_EMITTER_CACHE", str(tmp_path))
    monkeypatch.setattr(resnet, "_extractor", lambda: extract)
    monkeypatch.setattr(resnet, "_CHUNK", 2)
    processes = [context.Process(target=work, args=[count]) for count in (24, 24, 24, 4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert ([process.exitcode for process in processes], calls.value) == ([0] * 4, 12 + 2)
    assert not list(tmp_path.rglob("*.parts"))
