"""What a device has learned: its classes, scaling and weights, and the file that keeps them."""

from __future__ import annotations

import io
import json
import os
import shutil
import zipfile
import zlib
from dataclasses import dataclass
from math import log2
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

import numpy as np

from .decoding import Decoding
from .errors import DataError
from .scaling import LONGEST_SHIFT, WIDEST_GAIN, Affine

if TYPE_CHECKING:
    from emitter.support.fixed import Array

FORMAT, VERSION = "hls-emitter learned head", 1
HEADER, _WEIGHTS, _BACKBONE = "learned.json", "weights.bin", "backbone.hlsm"
_MAX_BYTES = 2 << 30


class Formats(NamedTuple):
    """The fixed point that a head computes in."""

    sample_type: str  # of the scaled features, which have `value_fraction` fractional bits
    value_bits: int
    value_fraction: int
    weight_bits: int
    weight_fraction: int


def logit_scale(classes: int) -> float:
    """Logits for each unit of score. Training aims at a lead of 1, too little for a softmax."""
    return 2 + round(4 * log2(classes)) / 4


def layers_in(words: Array, sizes: list[int]) -> list[Array]:
    """A solver's `words` as outputs × (inputs + 1) for each layer, with the biases last."""
    shapes = [(outputs, inputs + 1) for inputs, outputs in zip(sizes, sizes[1:])]
    parts = np.split(words, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes)]


@dataclass(frozen=True, eq=False)
class Head:
    """Everything after the backbone. The last of `layers` has an output for each of `classes`."""

    classes: tuple[Any, ...]
    scaling: Affine
    layers: list[Array]  # as `layers_in` gives them
    formats: Formats
    logits: float  # for each unit of score

    @property
    def sizes(self) -> list[int]:
        return [len(self.scaling.gain), *map(len, self.layers)]

    @property
    def decoding(self) -> Decoding:
        step = self.logits / 2**self.formats.value_fraction
        return Decoding(step, "classification", "softmax", self.classes)

    @property
    def weights(self) -> Array:
        """As a solver for exactly these classes writes them."""
        return np.concatenate([layer.ravel() for layer in self.layers]).astype("<i4")

    def words(self, outputs: int) -> Array:
        """What a kernel with room for `outputs` classes loads. The spare ones get zeros."""
        spare = np.zeros((outputs - len(self.classes)) * self.layers[-1].shape[1], int)
        return np.concatenate([self.scaling.words(), self.weights, spare]).astype("<i4")


def write(path: Path, head: Head, backbone: bytes) -> None:
    """Once this returns the file is on the card; a power cut before that leaves the old one."""
    if path.exists() and not (path.is_file() and _may_replace(path)):
        raise DataError("is not a saved head, and would be lost: choose another name")
    header = {
        "format": FORMAT,
        "version": VERSION,
        "classes": head.classes,
        "sizes": head.sizes,
        "formats": head.formats._asdict(),
        "logits": head.logits,
        "scaling": {key: np.array(part).tolist() for key, part in head.scaling._asdict().items()},
    }
    members = {
        HEADER: json.dumps(header).encode(),
        _WEIGHTS: head.weights.tobytes(),
        _BACKBONE: backbone,
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    try:
        _replace_durably(path.resolve(), content.getvalue())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def starts_as_saved(start: bytes) -> bool:
    """Whether a file with these first bytes is a saved head, even one that is cut short."""
    return start.startswith(b"PK") and start[30:].startswith(HEADER.encode())


def _may_replace(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(64)
    return not start or starts_as_saved(start)


def _replace_durably(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)  # the new name is an entry of the folder
    finally:
        os.close(folder)


def read(path: Path) -> tuple[Head, bytes]:
    """The head, and the model file of the backbone that it was learned on."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise DataError(f"unpacks to more than {_MAX_BYTES >> 30} GiB")
            header = json.loads(archive.read(HEADER))
            if header["version"] != VERSION:
                raise DataError(f"has format version {header['version']}: upgrade hls-emitter")
            weights = np.frombuffer(archive.read(_WEIGHTS), "<i4")
            return _head(header, weights), archive.read(_BACKBONE)
    except DataError:
        raise
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
        *(ValueError, LookupError, TypeError, OverflowError),
    ) as error:
        raise DataError(f"is damaged, or was not saved by a learner: {error}") from None


def _head(header: dict[str, Any], weights: Array) -> Head:
    gain, bias = (np.array(header["scaling"][key], np.int64) for key in ("gain", "bias"))
    scaling = Affine(gain, bias, int(header["scaling"]["shift"]))
    sizes, classes, formats = header["sizes"], header["classes"], Formats(**header["formats"])
    if (gain.shape, bias.shape, len(classes)) != ((sizes[0],), (sizes[0],), sizes[-1]):
        raise ValueError("its sizes disagree")
    if (
        (gain >> WIDEST_GAIN + 1).any()
        or not 0 <= scaling.shift <= LONGEST_SHIFT
        or not np.isin(weights >> formats.weight_bits - 1, (-1, 0)).all()
    ):
        raise ValueError("a value is beyond its format")
    layers = layers_in(weights, sizes)
    return Head(tuple(classes), scaling, layers, formats, float(header["logits"]))
