"""The model file: a zip of `model.json` and `.npy` arrays, with no pickle. See docs/formats.md."""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from emitter import kernels
from emitter.formats.records import RECORDS, Record
from emitter.ir import graph
from emitter.ir.model import Model
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array, signed_bits, storage

FORMAT = "hls-emitter model"
VERSION = 2
HEADER = "model.json"
_MAX_BYTES = 2 << 30

_NAMES = {record.make: name for name, record in RECORDS.items()}


class _Writer:
    """Arrays are named by their content, so the two graphs share their binary weights."""

    def __init__(self, vertices: list[Any]) -> None:
        self.members: dict[str, bytes] = {}
        self._index = {vertex: index for index, vertex in enumerate(vertices)}

    def record(self, item: Any) -> dict[str, Any]:
        name = _NAMES[type(item)]
        attributes = RECORDS[name].attributes
        return {"type": name} | {
            key: self._value(getattr(item, a)) for key, a in attributes.items()
        }

    def _value(self, value: Any) -> Any:
        if isinstance(value, graph.Vertex):
            return {"vertex": self._index[value]}
        if is_dataclass(value):
            return self.record(value)
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, tuple):
            return [self._value(item) for item in value]
        if isinstance(value, dict):
            return {"plain": value}
        if isinstance(value, float) and not np.isfinite(value):
            return {"float": str(value)}
        return value.item() if isinstance(value, np.generic) else value

    def _array(self, array: Array) -> dict[str, Any]:
        stored = array.ravel()
        if array.dtype == bool:
            stored = np.packbits(stored)
        elif array.dtype.kind == "i" and array.size:
            stored = stored.astype(storage(signed_bits(stored)))
        content = io.BytesIO()
        np.save(content, stored, allow_pickle=False)
        name = f"{hashlib.sha256(content.getbuffer()).hexdigest()[:16]}.npy"
        self.members[name] = content.getvalue()
        return {"array": name, "dtype": array.dtype.name, "shape": array.shape}


def _ends(item: Any) -> Iterator[graph.Vertex]:
    """The vertices that a model, or any part of it, points to."""
    if isinstance(item, graph.Vertex):
        yield item
    elif is_dataclass(item):
        for field in fields(item):
            yield from _ends(getattr(item, field.name))


def to_bytes(model: Model) -> bytes:
    """The file's content, the same for the same model."""
    vertices = graph.ordered(*_ends(model))
    writer = _Writer(vertices)
    header = {"format": FORMAT, "version": VERSION, "vertices": list(map(writer.record, vertices))}
    text = json.dumps(header | {"model": writer.record(model)})
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in {HEADER: text.encode(), **writer.members}.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    return content.getvalue()


def _records(version: Any) -> dict[str, Record]:
    if version == 1:
        from emitter.formats.version1 import VERSION_1

        return VERSION_1
    if version != VERSION:
        raise EmitterError(f"it has format version {version}: upgrade hls-emitter")
    return RECORDS


def _read(archive: zipfile.ZipFile, header: dict[str, Any]) -> Model:
    records = _records(header["version"])
    vertices: list[Any] = []

    def value(item: Any) -> Any:
        match item:
            case list():
                return tuple(map(value, item))
            case {"vertex": index}:
                return vertices[index]
            case {"plain": plain}:
                return plain
            case {"float": text}:
                return float(text)
            case {"array": name, "dtype": dtype, "shape": shape}:
                stored = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                if dtype == "bool":
                    stored = np.unpackbits(stored)[: prod(shape)]
                return stored.astype(dtype).reshape(shape)
            case {"type": name, **rest}:
                make, attributes = records[name].make, records[name].attributes
                return make(**{attributes[str(key)]: value(field) for key, field in rest.items()})
        return item

    for record in header["vertices"]:
        vertices.append(value(record))
    model = value(header["model"])
    if not isinstance(model.nodes[0], kernels.Source) or not isinstance(model.output, kernels.Sink):
        raise ValueError("it has no input or no output")
    return model


def read(path: Path, content: bytes | None = None) -> Model:
    """The file at `path`, or the `content` of one that is held inside it."""
    try:
        with zipfile.ZipFile(path if content is None else io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise EmitterError(f"it unpacks to more than {_MAX_BYTES >> 30} GiB")
            header = json.loads(archive.read(HEADER))
            if header["format"] != FORMAT:
                raise ValueError("it is not one of ours")
            return _read(archive, header)
    except EmitterError as error:
        raise EmitterError(f"cannot read {path}: {error}") from error
    except (
        zipfile.BadZipFile,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        EOFError,
    ) as error:
        raise EmitterError(f"{path} is a damaged model file: {error}") from error
