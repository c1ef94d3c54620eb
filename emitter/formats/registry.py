"""The front ends: each tells its own files and objects, and imports its reader only when used."""

from __future__ import annotations

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from emitter.formats.modelfile import HEADER
from emitter.formats.xgboost.document import is_xgboost
from emitter.ir.contract import heads
from emitter.ir.model import Model


@dataclass(frozen=True)
class File:
    """What tells a file's kind. It may have any name."""

    path: Path

    @cached_property
    def start(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(512)

    @cached_property
    def members(self) -> list[str]:
        """The names in it, if it is a zip."""
        if not zipfile.is_zipfile(self.path):
            return []
        with zipfile.ZipFile(self.path) as archive:
            return archive.namelist()


@dataclass(frozen=True)
class FrontEnd:
    """`module` has `read(path or object, **options)`, which gives a `Model`."""

    description: str
    module: str
    takes_file: Callable[[File], bool]
    takes_object: Callable[[Any], bool] = lambda _: False
    options: tuple[str, ...] = ()

    def read(self, source: Any, **options: Any) -> Model:
        own = {key: value for key, value in options.items() if key in self.options}
        model: Model = import_module(f"emitter.formats.{self.module}").read(source, **own)
        return model


def is_booster(model: Any) -> bool:
    return hasattr(model, "get_booster") or hasattr(model, "save_raw")


def _is_xgboost(file: File) -> bool:
    return is_xgboost(file.start)


def _is_ours(file: File) -> bool:
    return HEADER.encode() in file.start[:64] or HEADER in file.members


def _is_learned(file: File) -> bool:
    return heads.starts_as_saved(file.start) or heads.HEADER in file.members


def _is_checkpoint(file: File) -> bool:
    before_zips = file.start.startswith(b"\x80\x02\x8a\x0a")  # torch.save up to 1.5
    return before_zips or any(name.endswith("data.pkl") for name in file.members)


FRONT_ENDS = (
    FrontEnd("an XGBoost model", "xgboost.boosters", _is_xgboost, is_booster, ("inputs",)),
    FrontEnd("an hls-emitter model", "modelfile", _is_ours),
    FrontEnd("what a learner saved", "learned", _is_learned),
    FrontEnd("a checkpoint", "pytorch.checkpoint", _is_checkpoint, options=("data", "precision")),
)
