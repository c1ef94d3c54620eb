"""Photos in any form, as the frames of a model that resizes.

A photo is a path, a PIL image or an array. A file is always decoded in full, never at a JPEG's
reduced scales, so that it gives the same frame as its decoded pixels do.
"""

from __future__ import annotations

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import pictures
from .errors import DataError
from .resizing import as_bytes, on_white, resized, with_channels

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from emitter.support.fixed import Array

    Shape = tuple[int, int, int]
    Watch = Callable[[Iterable[Any]], Iterable[Any]]

# A folder's images. Pillow cannot read the last two, so they are refused and not left out.
SUFFIXES = [
    ".png",
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".bmp",
    ".gif",
    ".pbm",
    ".pgm",
    ".ppm",
    ".pnm",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
    ".heic",
    ".heif",
]
# Each thread holds one whole photo.
_THREADS = min(4, os.cpu_count() or 1)
_BATCH_VALUES = 1 << 20


def visible(folder: Path) -> list[Path]:
    hidden = (".", "__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")
    return sorted(path for path in folder.iterdir() if not path.name.startswith(hidden))


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """At any depth, in name order. Links are followed, except those that lead back up."""
    here = folder.resolve()
    if any(here == earlier or here in earlier.parents for earlier in above):
        return
    for path in visible(folder):
        if path.is_dir():
            yield from files_under(path, (*above, here))
        else:
            yield path


def _is_image(path: Path) -> bool:
    if path.suffix.lower() in SUFFIXES:
        return True
    if path.suffix[1:].isalpha() or not path.is_file():
        return False
    try:
        with pictures.opened(path):
            return True
    except DataError:
        return False


def images_under(folder: str | Path) -> list[Path]:
    """A folder's images, in the order of their predictions."""
    return list(filter(_is_image, files_under(Path(folder))))


def is_path(value: Any) -> bool:
    return isinstance(value, (str, os.PathLike))


def is_photo(value: Any) -> bool:
    return is_path(value) or pictures.is_pil(value) or getattr(value, "ndim", 0) in (2, 3)


def listed(data: Any) -> list[Any] | None:
    """The photos in a folder, a path, a PIL image or a list of photos. None for other data."""
    if is_path(data) and Path(data).is_dir():
        return images_under(data)
    if is_path(data) or pictures.is_pil(data):
        return [data]
    is_list = isinstance(data, (list, tuple)) or (
        isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind in "OU"
    )
    return list(data) if is_list and len(data) and all(map(is_photo, data)) else None


def each(work: Callable[[Any], Any], items: Iterable[Any], watch: Watch = iter) -> list[Any]:
    """`work` on every item, in threads. The first failure, in their order, ends it."""
    with warnings.catch_warnings(), ThreadPoolExecutor(_THREADS) as pool:
        # Pillow warns of odd metadata, and of sizes below our own limit.
        warnings.filterwarnings("ignore", module="PIL")
        jobs = [pool.submit(work, item) for item in items]
        try:
            return [job.result() for job in watch(jobs)]
        finally:
            for job in jobs:
                job.cancel()


def one_array(photo: Any) -> Array:
    """An H×W, H×W×C or C×H×W array as H×W×C."""
    x = np.asarray(photo)
    if x.size and (x.ndim == 2 or x.shape[2] <= 4):
        return np.atleast_3d(x)
    if x.size and len(x) in (1, 3, 4):
        return x.transpose(1, 2, 0)
    raise DataError(f"holds an array of shape {x.shape}, but a photo is H×W or H×W×C")


def _batch(x: Array, shape: Shape) -> Array:
    """An array of one photo or several as N×H×W×C."""
    if x.ndim == 3:
        is_one = x.shape[2] <= 4 and x.shape[1:] != shape[:2]
        if not is_one and not len(x) == shape[2] == 3:
            return x[..., None]
    if x.ndim in (2, 3):
        return one_array(x)[None]
    if x.ndim == 4 and x.shape[3] <= 4:
        return x
    if x.ndim == 4 and x.shape[1] in (1, 3, 4):
        return x.transpose(0, 2, 3, 1)
    raise DataError(f"has shape {x.shape}, but photos are N×H×W or N×H×W×C")


def _fitted(x: Array, shape: Shape) -> Array:
    return with_channels(resized(on_white(as_bytes(x)), *shape[:2]), shape[2])


def frame(photo: Any, shape: Shape) -> Array:
    """One photo as H×W×C bytes of that shape."""
    if not (is_path(photo) or pictures.is_pil(photo)):
        return _fitted(one_array(photo), shape)
    with pictures.opened(photo) as image:
        x, turn = pictures.pixels(image), pictures.orientation(image)
    # The rule is the same from every side, so the small picture can be the one that is turned.
    stored = (shape[1], shape[0], shape[2]) if turn > 4 else shape
    return pictures.upright(_fitted(x, stored), turn)


def frames(data: Any, shape: Shape, watch: Watch = iter) -> Array:
    """Photos in any form as N×H×W×C bytes. `watch` may wrap the jobs in a progress bar."""
    photos = listed(data)
    try:
        x = np.asanyarray(data) if photos is None else photos
    except ValueError:
        raise DataError("is not an array, a photo, a list of photos or a folder") from None
    if not (len(x) if isinstance(x, list) else x.size):
        raise DataError("holds no samples")
    if isinstance(x, list):
        return np.stack(each(lambda photo: frame(photo, shape), x, watch))
    batch = _batch(x, shape)
    if batch.shape[1:] == shape:
        return as_bytes(batch)
    step = _BATCH_VALUES // max(batch[0].size, int(np.prod(shape))) + 1
    parts = [batch[start : start + step] for start in range(0, len(batch), step)]
    return np.concatenate(each(lambda part: _fitted(part, shape), parts, watch))
