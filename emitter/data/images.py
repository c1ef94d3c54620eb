"""Image files, alone or in a folder for each class."""

from __future__ import annotations

import logging
import re
from pathlib import Path
from unicodedata import normalize

import numpy as np

from emitter.data.dataset import Dataset, keeps_spelling
from emitter.data.photos import Photos
from emitter.ir.contract.photos import files_under, visible
from emitter.support import filetypes
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array

log = logging.getLogger(__name__)

_SPLIT_WORD = re.compile(r"(?<![a-z])(train(ing)?|val(id(ation)?)?|test(ing)?|eval)(?![a-z])", re.I)


def is_image(path: Path) -> bool:
    """Refuses a picture that cannot be read, rather than leave it out."""
    kind = filetypes.by_name(path)
    if kind and kind in filetypes.OTHER_PICTURES:
        raise EmitterError(f"{path} is {kind.name}, which cannot be read: {kind.advice}")
    if kind or filetypes.by_content(path) is not filetypes.IMAGE:
        return kind is filetypes.IMAGE
    if path.suffix[1:].isalpha():  # perhaps a backup, or an unfinished download
        raise EmitterError(f"{path} is an image: {filetypes.IMAGE.advice}, or move it away")
    return True


def read_images(paths: list[Path], labels: Array | None = None) -> Dataset:
    return Dataset(Photos(paths), labels, images=tuple(paths))


def _refuse_splits(folder: Path, places: list[tuple[str, ...]]) -> None:
    """Folders such as `seg_train/` and `eval/`, with the same folders inside, are no classes."""
    inside: dict[str, set[str]] = {}
    for place in places:
        inside.setdefault(place[0], set()).add(place[1] if len(place) > 2 else "")
    if len(inside) > 1 and (named := list(filter(_SPLIT_WORD.search, inside))):
        shared = set.intersection(*inside.values()) - {""}
        if len(shared) > 1:
            raise EmitterError(
                f"its folders {', '.join(inside)} seem to be splits, not classes: name them train, "
                f"val and test, or give one of them, such as {folder / named[0]}"
            )


def read_folder(folder: Path) -> Dataset:
    """Images in name order. Those under a subfolder, at any depth, are labelled with its name."""
    found = {path: is_image(path) for path in files_under(folder)}
    paths, others = ([path for path in found if found[path] == kept] for kept in (True, False))
    if not paths:
        example = f", only other files such as {others[0].name}" if others else ""
        raise EmitterError(f"it has no images, and no class folders of them{example}")
    places = [path.parts[len(folder.parts) :] for path in paths]
    loose, nested = ([p for p in places if (len(p) > 1) == deep] for deep in (False, True))
    if loose and nested:
        raise EmitterError(
            f"it has images both on their own ({loose[0][0]}) and in folders "
            f"({Path(*nested[0])}): put every image in a class folder, or none"
        )
    classes = {place[0] for place in nested}
    _refuse_splits(folder, nested)
    empty = [p for p in visible(folder) if p.is_dir() and p.name not in classes] if nested else []
    for left_out, what in ((others, "files that are not images"), (empty, "folders with no image")):
        if left_out:
            log.warning("left out %s: %d, such as %s", what, len(left_out), left_out[0])
    if loose:
        return read_images(paths)
    numbered = all(name.isdecimal() and not keeps_spelling(name) for name in classes)
    names = np.array([normalize("NFC", place[0]) for place in nested])
    return read_images(paths, names.astype(np.int64) if numbered else names)
