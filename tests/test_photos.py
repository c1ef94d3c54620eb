"""Photos of any size and kind: the resizing rule, training folders, and every way to predict."""

import logging
import struct
import tracemalloc
import zlib
from fractions import Fraction
from math import floor
from pathlib import Path

import numpy as np
import pytest
import torch
from networks import images, residual_graph, residual_model
from PIL import Image, ImageOps

import emitter
from emitter import EmitterError
from emitter.data.conforming import arranged
from emitter.data.loading import load_data
from emitter.data.training import default_size, training_images
from emitter.ir.contract import Encoding, photos, pictures
from emitter.ir.contract.resizing import resized
from emitter.passes.assembly import scores_of
from emitter.passes.lowering import Lowering
from emitter.support import filetypes

COLOUR, GREY = (Encoding((7, 6, channels), "uint8", resizes=True) for channels in (3, 1))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, picture, turn=None, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if turn:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = turn
    (Image.fromarray(picture) if hasattr(picture, "ndim") else picture).save(path, **options)
    return path


def seen(data, encoding=COLOUR):
    """What the desk makes of it, which must be what a board does."""
    frames = arranged(encoding, load_data(data))
    np.testing.assert_array_equal(encoding.arrange(data), frames)
    assert frames.dtype == np.uint8
    return frames.tolist()


def by_definition(x, height, width):
    """Enlarged to a common multiple, every output pixel covers whole pixels."""
    rows, columns, channels = x.shape
    large = x.repeat(height, 0).repeat(width, 1).reshape(height, rows, width, columns, channels)
    means = [Fraction(int(total), rows * columns) for total in large.sum((1, 3)).flat]
    return np.reshape([floor(mean + Fraction(1, 2)) for mean in means], (height, width, channels))


@pytest.mark.parametrize("size", [(1, 1), (7, 6), (14, 12), (3, 40), (61, 5), (53, 47), (2, 900)])
def test_a_pixel_is_the_mean_of_the_area_it_covers(size):
    (x,) = images(1, *size, 3)
    assert seen(x) == [by_definition(x, 7, 6).tolist()]


def test_the_rule_agrees_with_pillow_where_boxes_are_whole():
    (x,) = images(1, 70, 90, 3)
    wanted = np.asarray(Image.fromarray(x).resize((6, 7), Image.Resampling.BOX), int)
    assert np.abs(resized(x, 7, 6) - wanted).max() <= 1


@pytest.mark.parametrize("size", [(257, 4), (258, 4), (515, 70000), (70000, 300)])
def test_sums_do_not_overflow(size):
    assert (resized(np.broadcast_to(np.uint8(255), (*size, 1)), 2, 1) == 255).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("turn", range(1, 9))
def test_a_file_gives_the_pixels_of_its_upright_picture(turn, suffix, monkeypatch):
    monkeypatch.setattr(pictures, "_STRIP", 100)
    path = save(f"a.{suffix}", images(1, 33, 50, 3)[0], turn)
    with Image.open(path) as image, Image.open(path) as unread:
        shown = ImageOps.exif_transpose(image)
        wanted = [by_definition(np.asarray(shown), 7, 6).tolist()]
        assert shown.size == ((33, 50) if turn > 4 else (50, 33))
        assert seen(path) == seen(unread) == seen(shown) == seen(np.asarray(shown)) == wanted
    assert np.array_equal(load_data(path).x[0], shown)


def test_every_form_of_a_batch():
    x = images(2, 20, 30, 3)
    paths = [save(f"d/{index}.PNG", photo) for index, photo in enumerate(x)]
    pils, planes = [Image.fromarray(photo) for photo in x], x.transpose(0, 3, 1, 2)
    wanted = [by_definition(photo, 7, 6).tolist() for photo in x]
    forms = [x, list(x), x.astype(int), x.tolist(), planes, torch.tensor(planes), "d", Path("d")]
    forms += [paths, tuple(paths), np.array(paths), pils, tuple(pils), [paths[0], planes[1]]]
    for form in forms:
        assert seen(form) == wanted
    assert seen(planes[0]) == wanted[:1]
    assert seen([x[0], np.uint8(wanted[1])]) == seen(np.uint8(wanted)) == wanted
    assert seen(np.uint8(wanted).reshape(2, -1)) == wanted
    assert load_data(paths).images == tuple(map(Path, paths))


def test_grey_and_colour_stand_in_for_each_other():
    grey = images(3, 20, 30)
    wanted = np.array([by_definition(photo[..., None], 7, 6) for photo in grey])
    assert seen(grey, GREY) == seen(grey[..., None].repeat(3, 3), GREY) == wanted.tolist()
    assert seen(list(grey)) == wanted.repeat(3, 3).tolist()
    assert arranged(COLOUR, load_data((grey, [0, 1, 0]))).tolist() == wanted.repeat(3, 3).tolist()
    colour = Image.fromarray(images(1, 7, 6, 3)[0])
    assert np.abs(np.squeeze(seen(colour, GREY)) - np.asarray(colour.convert("L"))).max() <= 1


@pytest.mark.parametrize(
    ("mode", "name"),
    [("CMYK", "a.jpg"), ("P", "a.gif"), ("1", "a.png"), ("RGBA", "a.png"), ("LA", "a.png")],
)
def test_each_kind_of_pixel_is_read_as_a_viewer_shows_it(mode, name):
    with Image.open(save(name, Image.fromarray(images(1, 7, 6, 4)[0]).convert(mode))) as image:
        shown = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        assert seen(name) == seen(image) == [np.asarray(shown)[..., :3].tolist()]
        assert "A" not in mode or seen(np.asarray(image)) == seen(name)


def test_sixteen_bits_keyed_colours_and_animations():
    deep = np.random.default_rng(0).integers(0, 1 << 16, (7, 6), np.uint16)
    assert seen(save("deep.png", deep)) == seen(deep) == seen(np.uint8(deep // 256))
    assert np.min(seen(save("keyed.png", Image.new("L", (9, 9), 3), transparency=3))) == 255
    first, second = (Image.new("L", (9, 9), shade) for shade in (10, 200))
    assert seen(save("a.gif", first, save_all=True, append_images=[second])) == seen(first)
    assert seen(save("odd.jpg", first, exif=b"Exif\0\0nonsense")) == seen(first)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.zeros((2, 9, 9, 3)), "float64 images"),
        (np.full((2, 9, 9, 3), 256), "from 256 to 256"),
        (np.ones((2, 9, 9, 3), np.uint16), "all below 256"),
        (np.zeros((2, 9, 9, 9), np.uint8), "photos are N×H×W"),
        ([np.zeros((9, 9, 9), np.uint8)], "a photo is H×W"),
        (["absent.jpg"], r"absent\.jpg is not a readable image: No such file"),
        ([Image.new("L", (2, 2)), Path(__file__)], r"photos\.py is not a readable image"),
        (["cat", "a" * 300], "not numbers"),
    ],
)
def test_what_is_no_photo_is_refused(x, message):
    with pytest.raises(EmitterError, match=message):
        arranged(COLOUR, load_data(x))


def claiming(content, side):
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:500], "is not a readable image: .*truncated"),
        (lambda content: b"", "is not a readable image: its format"),
        (lambda content: claiming(content, 12_000), "has over 120 megapixels"),
        (lambda content: claiming(content, 100_000), "has over 120 megapixels"),
    ],
)
def test_a_bad_file_is_named(damage, message):
    save("d/a/1.png", images(1, 30, 30, 3)[0])
    bad = Path(save("d/b/1.png", images(1, 30, 30, 3)[0]))
    bad.write_bytes(damage(bad.read_bytes()))
    with pytest.raises(EmitterError, match=rf"^d cannot be read: d/b/1\.png {message}.*$"):
        training_images("d")


def test_only_what_is_asked_for_is_decoded():
    for index in range(4):
        save(f"d/{index}.png", images(1, 9 + index, 9, 3)[0])
    Path("d/4.png").write_text("damaged")
    assert len(arranged(COLOUR, load_data("d").head(4))) == 4


def test_memory_follows_the_training_size(monkeypatch):
    monkeypatch.setattr(photos, "_THREADS", 2)
    for index in range(30):
        save(f"d/{index % 2}/{index}.jpg", Image.new("RGB", (1200, 900)))
    tracemalloc.start()
    found, (_, peak) = training_images("d"), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.images.shape == (30, 40, 56, 3) and peak < 8 * 1200 * 900 * 3


@pytest.mark.parametrize(
    ("sizes", "wanted"),
    [
        ([(28, 28)], (28, 28)),
        ([(33, 65)], (33, 65)),
        ([(224, 224)], (48, 48)),
        ([(480, 640)] * 7 + [(100, 5000)], (40, 56)),
        ([(1920, 1080)], (64, 36)),
        ([(3000, 4000), (4000, 3000)], (48, 48)),
        ([(23, 25), (25, 23)], (24, 24)),
        ([(2, 9000)], (12, 192)),
    ],
)
def test_the_default_size(sizes, wanted):
    assert default_size(np.array(sizes)) == wanted


def test_size_in_each_spelling():
    data = images(2, 20, 30), [0, 1]
    for size, shape in [("8x12", (8, 12)), ((8, 12), (8, 12)), ("9", (9, 9)), (9, (9, 9))]:
        found = training_images(data, size)
        assert found.images.shape == (2, *shape, 1) and found.encoding.resizes
    for size in ("8x", "8x8x3", "big", "-8", 8.5, (8,), (8, None), 0, "5000x8", True):
        with pytest.raises(EmitterError, match=r"^size "):
            training_images(data, size)
    with pytest.raises(EmitterError, match="5 channels"):
        training_images((images(2, 9, 9, 5), [0, 1]), 8)


def test_small_arrays_stay_as_they_are():
    x = images(4, 9, 9, 3)
    np.savez("d.npz", x_train=x, y_train=[5, 7, 5, 7], x_val=x[:1], y_val=[7], x_test=[None])
    found = training_images("d.npz")
    assert np.array_equal(found.images, x) and not found.encoding.resizes
    assert (found.classes, found.validation[1].tolist()) == ((5, 7), [1])
    assert training_images("d.npz:train").validation is None


def album():
    paths = [
        save("d/train/cat/1.JPG", images(1, 160, 120, 3)[0], 6),
        save("d/train/cat/2.png", images(1, 75, 100)[0]),
        save("d/train/dog/1.png", images(1, 90, 120, 4)[0]),
        save("d/valid/dog/1.jpeg", images(1, 200, 30, 3)[0]),
    ]
    for name in ("train/cat/Thumbs.db", "train/.DS_Store", "test/cat/1.heic", "test/cat/2.jpg"):
        Path("d", name).parent.mkdir(parents=True, exist_ok=True)
        Path("d", name).write_text("not a picture")
    return paths


def test_a_folder_with_splits(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("emitter"), "propagate", True)
    paths = album()
    with caplog.at_level(logging.INFO, "emitter"):
        found = training_images("d")
    assert "40x56" in caplog.text
    assert (found.classes, found.labels.tolist()) == (("cat", "dog"), [0, 0, 1])
    assert found.images.tolist() + found.validation[0].tolist() == seen(paths, found.encoding)
    assert found.validation[1].tolist() == [1]
    save("d/valid/fox/1.png", images(1, 9, 9)[0])
    with pytest.raises(EmitterError, match="d:val has the class 'fox'"):
        training_images("d")


def test_a_board_lists_a_folder_as_the_desk_does():
    album()
    save("d/train/dog/deeper/2", images(1, 9, 9)[0], format="PNG")
    Path("d/train/dog/notes.txt").write_text("notes")
    Path("d/train/dog/README").write_text("notes")
    assert tuple(photos.images_under("d/train")) == load_data("d:train").images
    assert set(filetypes.IMAGE.suffixes.split()) <= set(photos.SUFFIXES)


def test_a_model_without_resizing_refuses_other_sizes():
    model, (x,) = residual_model((7, 6, 3)), images(1, 20, 30, 3)
    for data in (x, save("a.png", x), Image.fromarray(x), [x, x[1:]]):
        with pytest.raises(EmitterError, match=r"the model takes (N×)?7×6×3|same shape"):
            emitter.predict(model, data)


def test_a_saved_model_its_design_and_its_driver_see_the_same_pixels(driver, tmp_path):
    paths, plain = album()[:3], residual_model((7, 6, 3))
    lowering = Lowering(residual_graph((7, 6, 3), 8, [(3, 1, 1)], 0), COLOUR, images(8, 7, 6, 3))
    emitter.save(lowering.model(14, "photos", scores_of((0, 1, 2))), "m.hlsm")
    small = np.uint8(seen(paths))
    wanted = emitter.predict(plain, small, output="margin")
    emitter.emit("m.hlsm", "out", board="pynq-z2", data="d:train")
    accelerator = driver(tmp_path / "out")["Accelerator"]()
    for data in ("d/train", paths):
        np.testing.assert_array_equal(emitter.predict("m.hlsm", data, output="margin"), wanted)
        np.testing.assert_array_equal(accelerator.margins(data), wanted)
    learned = emitter.train_admm("d:train", features="m.hlsm", hidden=4, iterations=2).model
    assert np.array_equal(*(emitter.predict(learned, x, output="margin") for x in (paths, small)))


def test_transparent_pixels_are_refused_where_no_model_has_a_rule_for_them(tmp_path):
    Image.new("RGBA", (4, 4)).save(tmp_path / "clear.png")
    with pytest.raises(emitter.EmitterError, match=r"clear\.png has transparent pixels"):
        emitter.load_data(tmp_path)
