"""The names of a data set's parts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from emitter.support.errors import EmitterError

_SPELLINGS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing", "t10k"),
}


def split_of(name: str) -> str | None:
    """`train`, `val` or `test`, if `name` is a way to write one."""
    return next((split for split, names in _SPELLINGS.items() if name.lower() in names), None)


def find_split(asked: str, names: Iterable[str]) -> str | None:
    """The one of `names` that stands for the same split: by that spelling, or by the only other."""
    same = [name for name in names if split_of(name) == split_of(asked)]
    found = [name for name in same if name.lower() == asked.lower()] or same
    if len(found) > 1:
        raise EmitterError(f"it has both {found[0]} and {found[1]}: name one of them")
    return found[0] if found else None


class Divided(EmitterError):
    """A source was named whole, but it holds these splits."""

    names: tuple[str, ...] = ()


def ask_for_split(source: object, names: Sequence[str]) -> Divided:
    choices = " or ".join(f"{source}:{name}" for name in names)
    error = Divided(f"it is divided into splits: write {choices}")
    error.names = tuple(names)
    return error
