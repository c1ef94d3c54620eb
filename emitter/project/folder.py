"""Writes a project's files all or nothing, and reads its manifest back."""

from __future__ import annotations

import hashlib
import json
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import cast

from emitter.project.schema import Manifest
from emitter.support.errors import EmitterError
from emitter.support.files import copy_permissions
from emitter.support.outputs import MANIFEST, PROJECT_FORMAT, refuse_inputs, refuse_owned

MODEL_FILE = "model.hlsm"
# The projects inside a learner.
PARTS = ("inference", "solver")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_manifest(folder: str | Path) -> Manifest:
    path = Path(folder) / MANIFEST
    if not path.is_file():
        raise EmitterError(f"{folder} is not an emitted project: it has no {MANIFEST}")
    with suppress(ValueError, LookupError, TypeError):
        manifest = json.loads(path.read_bytes())
        if manifest["format"] == PROJECT_FORMAT and isinstance(manifest["files"], dict):
            return cast(Manifest, manifest)
    raise EmitterError(f"{path} is damaged, or was not written by hls-emitter")


def is_as_written(folder: Path, manifest: Manifest, name: str) -> bool:
    path = folder / name
    return path.is_file() and _digest(path.read_bytes()) == manifest["files"].get(name)


def kernel_folders(folder: str | Path) -> list[Path]:
    """The projects of one kernel each that `folder` is, or holds."""
    is_learner = read_manifest(folder)["kind"] == "learner"
    return [Path(folder, part) for part in PARTS] if is_learner else [Path(folder)]


def _earlier(folder: Path) -> dict[str, bool]:
    """The files of an earlier emission, and whether each is still as it was written."""
    try:
        manifest = read_manifest(folder)
    except EmitterError:
        return {}
    return {MANIFEST: True} | {
        name: is_as_written(folder, manifest, name)
        for name in manifest["files"]
        if (path := folder / name).resolve().is_relative_to(folder) and path.is_file()
    }


def sealed(files: Mapping[str, str | bytes], manifest: Manifest) -> dict[str, bytes]:
    """The contents of a project: `files`, and last the manifest with the digest of each."""
    contents = {name: c.encode() if isinstance(c, str) else c for name, c in sorted(files.items())}
    listing = {name: _digest(content) for name, content in contents.items()}
    text = json.dumps({"format": PROJECT_FORMAT, **manifest, "files": listing}, indent=1)
    return contents | {MANIFEST: f"{text}\n".encode()}


def write(
    out: str | Path,
    files: Mapping[str, str | bytes],
    manifest: Manifest,
    force: bool,
    inputs: Iterable[Path] = (),
) -> None:
    """Make `out` hold `files`. Other files stay, and edited ones are replaced only with `force`.

    Nothing replaces `inputs`, the files that the project was made from.
    """
    folder, contents = Path(out).resolve(), sealed(files, manifest)
    if folder.exists() and not folder.is_dir():
        raise EmitterError(f"{out} is a file, not a folder")
    refuse_owned(Path(out) / MANIFEST, but_by=folder)  # it may be a part of a learner
    earlier = _earlier(folder)
    ours = {name for name, is_untouched in earlier.items() if is_untouched}
    changing = [
        n
        for n, c in contents.items()
        if not ((folder / n).is_file() and (folder / n).read_bytes() == c)
    ]
    stale = ours - set(contents)
    refuse_inputs((Path(out) / name for name in (*changing, *stale)), inputs)
    in_the_way = [name for name in changing if (folder / name).exists() and name not in ours]
    if any((folder / name).is_dir() for name in in_the_way):
        raise EmitterError(f"{out} has a folder where a file must go: {', '.join(in_the_way)}")
    for name in in_the_way:
        if name not in earlier:
            refuse_owned(folder / name, but_by=folder)
    if in_the_way and not force:
        more = f" and {len(in_the_way) - 1} more" if len(in_the_way) > 1 else ""
        raise EmitterError(
            f"{Path(out) / in_the_way[0]}{more} would be overwritten, and was edited or not "
            "written by hls-emitter; use --force to replace it"
        )
    try:
        _swap(folder, {name: contents[name] for name in changing}, stale)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(out)) from error


def _swap(folder: Path, new: Mapping[str, bytes], stale: set[str]) -> None:
    """Stage every file first, then move them in; a failure or Ctrl-C moves everything back."""
    with ExitStack() as undo:

        def make(directory: Path) -> None:
            if not directory.is_dir():
                make(directory.parent)
                directory.mkdir()
                undo.callback(directory.rmdir)

        make(folder)
        with (
            tempfile.TemporaryDirectory(dir=folder, prefix=".staging") as staging,
            ExitStack() as moves,
        ):
            for index, (name, content) in enumerate(new.items()):
                Path(staging, f"new{index}").write_bytes(content)  # only we can enter `staging`
                if (folder / name).exists():
                    copy_permissions(folder / name, Path(staging, f"new{index}"))
            for index, name in enumerate([*new, *stale]):
                path, old = folder / name, Path(staging, f"old{index}")
                make(path.parent)
                if path.exists():
                    moves.callback(_restore, old, path)
                    path.replace(old)
                if name in new:
                    moves.callback(path.unlink, missing_ok=True)
                    Path(staging, f"new{index}").replace(path)
            moves.pop_all()
        undo.pop_all()
    for name in stale:
        with suppress(OSError):  # a folder that still holds something stays
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()


def _restore(old: Path, path: Path) -> None:
    if old.exists():
        old.replace(path)
