"""Decodes image files and PIL images. It keeps to what Pillow 7.0 has."""

from __future__ import annotations

import struct
import threading
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import DataError
from .resizing import on_white

if TYPE_CHECKING:
    from collections.abc import Iterator

    from emitter.support.fixed import Array

MAX_PIXELS = 120_000_000
# An image is converted in strips of this many pixels, so that no copy of the whole is made.
_STRIP = 1 << 17
_ORIENTATION = 0x0112
_EXIF = b"Exif\0\0"
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, struct.error)
_LOADING = threading.Lock()  # a list may hold one PIL image twice


def is_pil(value: Any) -> bool:
    return hasattr(value, "getbands")


def refusal(source: Any, cause: str) -> DataError:
    name = (getattr(source, "filename", "") or "a PIL image") if is_pil(source) else source
    return DataError(f"cannot be read: {name} {cause}")


@contextmanager
def opened(source: Any) -> Iterator[Any]:
    """A path or a PIL image as a PIL image. Damage that is met while it is open is refused."""
    from PIL import Image

    too_large = f"has over {MAX_PIXELS // 10**6} megapixels, the limit for an image"
    try:
        if is_pil(source):
            with _LOADING:
                source.load()
            if not source.width * source.height:
                raise refusal(source, "has no pixels")
            yield source
        else:
            with Image.open(source) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise refusal(source, too_large)
                yield image
    except DataError:
        raise
    except Image.DecompressionBombError as error:
        raise refusal(source, too_large) from error
    except _DAMAGE as error:
        unknown = isinstance(error, Image.UnidentifiedImageError)
        cause = "its format is not recognised" if unknown else getattr(error, "strerror", "")
        raise refusal(source, f"is not a readable image: {cause or error}") from error


def orientation(image: Any) -> int:
    """EXIF's 1 to 8; above 4, rows and columns change places. Pillow itself turns a TIFF."""
    from PIL import Image

    # `getexif` would also read XMP, in some versions only.
    block, exif = image.info.get("exif"), Image.Exif()
    if not block:
        return 1
    try:
        exif.load(block if block.startswith(_EXIF) else _EXIF + block)
        turn = exif.get(_ORIENTATION)
    except _DAMAGE:
        return 1  # as viewers show it
    return turn if isinstance(turn, int) and 1 <= turn <= 8 else 1


def upright(x: Array, turn: int) -> Array:
    """H×W×C pixels, turned and mirrored as an EXIF orientation says."""
    x = x.swapaxes(0, 1) if turn > 4 else x
    return x[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]


def channels_of(image: Any) -> int:
    return 1 if image.mode in ("1", "L", "LA") or image.mode.startswith("I") else 3


def has_alpha(image: Any) -> bool:
    if image.mode == "P" and image.palette.mode == "RGBA":
        return True
    return image.mode in ("LA", "PA", "RGBA", "RGBa") or "transparency" in image.info


def _bytes(strip: Any) -> Array:
    if strip.mode.startswith(("I", "F")):
        x = np.asarray(strip)
        if strip.mode == "F" or x.min() < 0 or x.max() >> 8 > 255:
            raise ValueError("it has more than 16 bits a channel")
        return np.where(x == strip.info.get("transparency", -1), 255, x >> 8)[..., None]
    if has_alpha(strip):
        return on_white(np.asarray(strip.convert("RGBA")))[..., : channels_of(strip)]
    if strip.mode not in ("L", "RGB"):
        strip = strip.convert("L" if channels_of(strip) == 1 else "RGB")
    return np.atleast_3d(np.asarray(strip))


def pixels(image: Any) -> Array:
    """H×W×C bytes, grey or RGB, on white, and not yet turned."""
    image.load()
    width, height = image.size
    x, rows = np.empty((height, width, channels_of(image)), np.uint8), _STRIP // width + 1
    for top in range(0, height, rows):
        x[top : top + rows] = _bytes(image.crop((0, top, width, min(top + rows, height))))
    return x
