"""A data set's folder: whole, or one of its splits."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from emitter.data.arrays import read_idx_pair, read_npy
from emitter.data.cifar import read_cifar
from emitter.data.dataset import Dataset
from emitter.data.images import read_folder
from emitter.data.splits import ask_for_split, find_split, split_of
from emitter.ir.contract.photos import visible


def _idx_splits(folder: Path) -> dict[str, Path]:
    files = sorted(folder.glob("*-images*ubyte*"), reverse=True)
    return {file.name.partition("-images")[0]: file for file in files if file.is_file()}


def read_whole(folder: Path) -> Dataset:
    if (folder / "x.npy").is_file():
        labels = folder / "y.npy"
        return Dataset(read_npy(folder / "x.npy"), read_npy(labels) if labels.exists() else None)
    inside = [path.name for path in visible(folder) if path.is_dir()]
    splits = [name for name in inside if split_of(name)]
    # One such name among others is a class: trains beside buses, valid beside invalid.
    if len(splits) > 1 or (splits and splits == inside):
        raise ask_for_split(folder, splits)
    if not inside and (packed := sorted(filter(None, map(split_of, _idx_splits(folder))))):
        raise ask_for_split(folder, packed)
    return read_folder(folder)


def _find(path: Path, split: str) -> Dataset | None:
    archives = [path]
    if path.is_dir():
        packed = _idx_splits(path)
        if name := find_split(split, packed):
            return read_idx_pair(packed[name])
        if name := find_split(split, [entry.name for entry in visible(path) if entry.is_dir()]):
            return read_whole(path / name)
        archives += sorted(path.glob("cifar-10-*.tar.gz"))
    return next(filter(None, (read_cifar(file, split_of(split) or "") for file in archives)), None)


def read_split(path: Path, split: str) -> Dataset | None:
    """One split of a folder or archive: laid out as MNIST, as CIFAR-10, or as a folder for each."""
    found = _find(path, split) if path.exists() else None
    return found and replace(found, sources=(path,))
