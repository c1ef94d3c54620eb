"""Opens any kind of data."""

from __future__ import annotations

import csv
import os
import pickle
import struct
import tarfile
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

from emitter.data import arrays, cifar, folders, images, named
from emitter.data.dataset import Dataset
from emitter.data.objects import as_array, from_object
from emitter.data.photos import Photos
from emitter.data.splits import Divided, ask_for_split, split_of
from emitter.ir.contract import photos, pictures
from emitter.support import filetypes
from emitter.support.errors import EmitterError

_TABLES = (".csv", ".tsv", ".txt", ".tab", ".data")
_DAMAGE = (
    *(ValueError, LookupError, EOFError, OSError, OverflowError, TokenError),
    *(struct.error, zlib.error, csv.Error),
    *(zipfile.BadZipFile, tarfile.TarError, pickle.UnpicklingError),
)


def load_data(source: Any, label: str | int | None = None) -> Dataset:
    """What `emitter.load_data` takes, with images left unread for a model to judge."""
    if isinstance(source, Dataset):
        return source if label is None else replace(source, label=label)
    if isinstance(source, str | Path):
        try:
            return replace(_read(str(source), label), name=str(source), label=label)
        except _DAMAGE as error:
            cause = " ".join(str(getattr(error, "strerror", None) or error).split())
            raise EmitterError(f"cannot read {source}: {cause}") from error
    if isinstance(source, tuple) and len(source) == 2 and not _is_picture(source[1]):
        x, y = source
        return load_data(x, label) if y is None else replace(load_data(x, label), y=as_array(y))
    if (found := photos.listed(source)) and (
        any(map(_is_picture, found)) or not any(map(photos.is_path, found))
    ):
        paths = tuple(map(Path, filter(photos.is_path, found)))
        named_files = paths if len(paths) == len(found) else ()
        return Dataset(Photos(found), label=label, images=named_files, sources=paths)
    return Dataset(*from_object(source), label=label)


def load_training(source: Any, label: str | int | None = None) -> Dataset:
    """As `load_data`, but a source that is divided into splits gives its training split.

    Its validation split, if it has one, is that `Dataset`'s `validation`. No other is opened.
    """
    try:
        return load_data(source, label)
    except EmitterError as error:
        if not (photos.is_path(source) and isinstance(error.__cause__, Divided)):
            raise
        splits = set(map(split_of, error.__cause__.names))
    training = load_data(f"{source}:train", label)
    held_out = load_data(f"{source}:val", label) if "val" in splits else None
    return replace(training, validation=held_out)


def _is_picture(value: Any) -> bool:
    """Text is one only if it names an image."""
    if not photos.is_path(value):
        return pictures.is_pil(value)
    return filetypes.by_name(Path(value)) is filetypes.IMAGE or (
        os.path.isfile(value) and images.is_image(Path(value))
    )


def _read(source: str, label: str | int | None) -> Dataset:
    stem, _, split = source.rpartition(":")
    if Path(source).exists() or not (stem and split_of(split)):
        stem, split = source, ""
    path = Path(stem)
    if stem.lower() in named.DOWNLOADS and split:
        return named.read_named(stem.lower(), split)
    if not stem or not path.exists():
        names = ", ".join(f"{name}:train, {name}:test" for name in named.DOWNLOADS)
        raise EmitterError(f"it is not a file, a folder or one of {names}")
    if path.suffix.lower() == ".npz" and not path.is_dir():
        found = Dataset(*arrays.read_npz(path, split))
    elif not split:
        found = folders.read_whole(path) if path.is_dir() else _read_file(path, label)
    elif part := folders.read_split(path, split):
        found = part
    else:
        raise EmitterError(f"it has no {split} split")
    return replace(found, sources=found.sources or (path,))


def _read_file(path: Path, label: str | int | None) -> Dataset:
    suffix, content = path.suffix.lower(), filetypes.by_content(path)
    if suffix == ".npy" and content in (filetypes.NPY, None):
        return Dataset(arrays.read_npy(path))
    if suffix in _TABLES and content is None:
        from emitter.data.tables import Table

        table = Table.read(path, label)
        return Dataset(table.frame, table=table)
    if filetypes.by_name(path) in (filetypes.IMAGE, None) and images.is_image(path):
        return images.read_images([path])
    if arrays.is_idx(path):
        return arrays.read_idx_pair(path)
    if cifar.is_cifar_archive(path):
        raise ask_for_split(path, ("train", "test"))
    misnamed = suffix in (".npy", *_TABLES)
    kind = content if misnamed else filetypes.by_name(path) or content
    if kind and kind.advice:
        raise EmitterError(f"it is {kind.name}, not an .npz, .npy, CSV or image: {kind.advice}")
    raise EmitterError("it is not an .npz, .npy, IDX, CSV or image file")
