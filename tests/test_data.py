import gzip
import hashlib
import io
import pickle
import struct
import tarfile

import numpy as np
import pandas as pd
import pytest
import xgboost
from networks import images
from PIL import Image

import emitter
from emitter import EmitterError, load_data
from emitter.data import arrays, named
from emitter.data.conforming import Inputs, arranged, as_images, training_labels

ROWS = [[1.5, np.nan, -3], [0.25, 2, 1e3], [7, 8, 9.5]]


@pytest.fixture(scope="module")
def trees():
    frame = pd.DataFrame(ROWS, columns=["width", "Height", "age"])
    return emitter.load(xgboost.XGBRegressor(n_estimators=1).fit(frame, [0, 1, 2]))


@pytest.mark.parametrize(
    "text",
    [
        "width,Height,age\n1.5,,-3\n0.25,2,1e3\n7,8,9.5\n",
        "1.5,,-3\n0.25,2,1e3\n7,8,9.5",
        "\ufeffAGE; height ;Width\r\n-3;;1,5\r\n1000;2;0,25\r\n9,5;8;7\r\n",
        "Survey, 2026\n\nwidth\tHeight\tage\tlabel\n"
        "1.5\t\t-3\ta\n\n0.25\t2\t1e3\tb\n7\t8\t9.5\ta\n\t\t\t\n",
        'Survey,,,\n,"width","Height","age"\n0,"1.5",NA,-3\n1,0.25,2,1e3\n2,7,8,9.5\n',
        "width  Height  age\n1.5  nan  -3\n0.25  2  1e3\n 7  8  9.5\n",
        "0,1,2\n1.5,,-3\n0.25,2,1e3\n7,8,9.5\n",
    ],
)
def test_tables_as_people_save_them(trees, text, tmp_path):
    (tmp_path / "rows.CSV").write_bytes(text.encode())
    np.testing.assert_array_equal(
        arranged(trees.encoding, load_data(tmp_path / "rows.CSV"))[:, 0, 0], ROWS
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("width,age\n1,2\n", "no columns named 'Height'"),
        ("width,Height,age,age\n1,2,3,4\n", "2 columns named 'age'"),
        ("width,Height,age\n1,2,3\n1,tall,3\n", "'tall' in column 'Height', data row 2"),
        ("width,Height,age\n1,2,3\n1,2\n1,2,3\n", "row 2 has 2 cells"),
        ("width;Height;age\n1,234;2;3\n", "decimal or thousands"),
        ("width;Height;age\n1,5;2;3.000\n", "has a point"),
        ("1,2,3,0\n4,5,6,1\n", "--label"),
        ("width,Height,age\n", "no rows"),
    ],
)
def test_ambiguous_tables_name_the_cause(trees, text, message, tmp_path):
    (tmp_path / "rows.csv").write_text(text)
    with pytest.raises(EmitterError, match=message):
        arranged(trees.encoding, load_data(tmp_path / "rows.csv"))


def test_labels_by_name_or_position(tmp_path):
    (tmp_path / "named.csv").write_text("a,Target,b\n1,cat,2\n3,dog,4\n")
    (tmp_path / "bare.csv").write_text("1,2,cat\n3,4,dog\n")
    for data in (load_data(tmp_path / "named.csv"), load_data(tmp_path / "bare.csv", label="-1")):
        assert (Inputs.of(data).x.tolist(), training_labels(data)[0]) == (
            [[1, 2], [3, 4]],
            ("cat", "dog"),
        )


def write_idx(path, array):
    path.write_bytes(
        gzip.compress(
            struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()
        )
    )


def test_arrays_in_every_container(tmp_path, monkeypatch):
    x, y = images(5, 4, 3), np.arange(5, dtype=np.uint8)
    np.savez_compressed(tmp_path / "small.npz", X=x, Y=y)
    np.savez(tmp_path / "splits.npz", x_test=x, y_test=y)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", y)
    write_idx(tmp_path / "t10k-images-idx3-ubyte.gz", x)
    write_idx(tmp_path / "t10k-labels-idx1-ubyte.gz", y)
    monkeypatch.setattr(arrays, "_MAP_FROM_BYTES", 0)
    for name in ("/small.npz", "/splits.npz:test", "", "/t10k-images-idx3-ubyte.gz", ":test"):
        data = load_data(f"{tmp_path}{name}")
        assert np.array_equal(data.x, x) and np.array_equal(data.y, y)
    assert isinstance(load_data(f"{tmp_path}/splits.npz:test").x, np.memmap)


def test_class_folders(tmp_path):
    x = images(3, 4, 5, 3)
    for image, name in zip(x, ["cat/a.png", "cat/b.PNG", "dog é/a.bmp"], strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / name)
    (tmp_path / "cat/._a.png").write_text("resource fork")
    (tmp_path / "cat/notes.txt").write_text("hello")
    data = load_data(tmp_path)
    assert np.array_equal(data.x, x) and data.y.tolist() == ["cat", "cat", "dog é"]
    Image.new("L", (2, 2)).save(tmp_path / "cat/c.png")
    with pytest.raises(EmitterError, match=r"c\.png is 2×2"):
        as_images(load_data(tmp_path))


def write_archive(path, name, content):
    with tarfile.open(path, "w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))


def test_cifar_archives(tmp_path, monkeypatch):
    x, y = images(2, 32, 32, 3), np.uint8([3, 9])
    planes = x.transpose(0, 3, 1, 2).reshape(2, -1)
    (tmp_path / "cifar10").mkdir()
    write_archive(
        tmp_path / "cifar10/cifar-10-binary.tar.gz",
        "cifar-10-batches-bin/test_batch.bin",
        np.c_[y, planes].tobytes(),
    )
    batch = pickle.dumps({b"data": planes, b"labels": y.tolist()}, 3)
    write_archive(tmp_path / "python.tar.gz", "cifar-10-batches-py/data_batch_1", batch)
    monkeypatch.setenv("HLS_EMITTER_DATA", str(tmp_path))
    for source in ("cifar10:test", f"{tmp_path}/python.tar.gz:train"):
        data = load_data(source)
        assert np.array_equal(data.x, x) and np.array_equal(data.y, y)
    write_archive(tmp_path / "other.tar.gz", "test_batch", pickle.dumps(print))
    with pytest.raises(EmitterError, match="not safe"):
        load_data(f"{tmp_path}/other.tar.gz:test")


def test_downloads_are_checked(tmp_path, monkeypatch):
    source = tmp_path / "cifar-10-binary.tar.gz"
    write_archive(source, "test_batch.bin", bytes(3073))
    monkeypatch.setenv("HLS_EMITTER_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HLS_EMITTER_DATA", raising=False)
    monkeypatch.setitem(named.DOWNLOADS, "cifar10", {source.as_uri(): "0" * 32})
    with pytest.raises(EmitterError, match="checksum"):
        load_data("cifar10:test")
    monkeypatch.setitem(
        named.DOWNLOADS, "cifar10", {source.as_uri(): hashlib.md5(source.read_bytes()).hexdigest()}
    )
    assert load_data("cifar10:test").x.shape == (1, 32, 32, 3)
