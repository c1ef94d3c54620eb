"""Opens any kind of MODEL."""

from __future__ import annotations

import codecs
import zipfile
from pathlib import Path
from typing import Any

from emitter import modelfile
from emitter.assembly import assemble, backbone_of
from emitter.errors import EmitterError
from emitter.frontends.boosters import Saved, is_booster
from emitter.ir import Model
from emitter.resources import BUNDLED

_MAX_BYTES = 2 << 30


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.hlsm"))


def load(
    model: Any,
    *,
    head: str | None = None,
    data: Any = None,
    inputs: str | None = None,
    precision: int | None = None,
) -> Model:
    """A `Model` from a bundled name, a file, an XGBoost booster or wrapper, or an `ADMMClassifier`.

    A file is one of ours, XGBoost's `.json` or `.ubj`, or an upstream ReActNet checkpoint.
    `inputs` gives XGBoost's trees an integer input type in place of float32. `data` calibrates a
    checkpoint, and `precision` sets its bits in place of the agreement rule. `head="linear"` takes
    the linear head that a ReActXGB backbone was trained with, and `head="none"` gives a model
    whose output is the features.
    """
    loaded = _open(model, data, inputs, precision)
    if head is None:
        return loaded
    if head == "none":
        return assemble(backbone_of(loaded), f"{loaded.name}-features")
    if head != "linear":
        raise EmitterError(f'head must be "linear" or "none", not {head!r}')
    if loaded.baseline is None and loaded.booster is not None:
        raise EmitterError(f"{loaded.name} was not trained with a linear head")
    return loaded.baseline or loaded


def _open(model: Any, data: Any, inputs: str | None, precision: int | None) -> Model:
    path = _find(model) if isinstance(model, str | Path) else None
    kind = _kind(path) if path else "xgboost" if is_booster(model) else "object"
    if inputs and kind != "xgboost":
        raise EmitterError("only an XGBoost model has a choice of input type")
    if precision and kind != "checkpoint":
        raise EmitterError(
            "only a checkpoint has a choice of precision: this model is already exact"
        )
    if path and kind == "ours":
        return modelfile.read(path)
    if path and kind == "checkpoint":
        from emitter.frontends.checkpoint import from_checkpoint

        return from_checkpoint(path, data, precision)
    if kind == "xgboost":
        saved = (
            Saved(path.read_bytes().removeprefix(codecs.BOM_UTF8), str(path))
            if path
            else Saved.of(model)
        )
        return saved.on(None, path.stem if path else "xgboost", inputs or "float32")
    if isinstance(model, Model):
        return model
    if hasattr(model, "to_model"):
        return model.to_model()
    hint = "; turn a module into one with emitter.convert" if hasattr(model, "state_dict") else ""
    raise EmitterError(f"a {type(model).__name__} is not a model{hint}")


def _find(model: str | Path) -> Path:
    path = Path(model)
    if not path.is_file() and str(model) in bundled_names():
        return BUNDLED / f"{model}.hlsm"
    if not path.is_file():
        raise EmitterError(
            f"no model {str(model)!r}: give a file, or one of {', '.join(bundled_names())}"
        )
    if path.stat().st_size > _MAX_BYTES:
        raise EmitterError(f"{path} is larger than {_MAX_BYTES >> 30} GiB, the limit for a model")
    return path


def _kind(path: Path) -> str:
    """Told by the content, since a file may have any name."""
    with path.open("rb") as file:
        start = file.read(64)
    if start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
        return "xgboost"
    if modelfile.HEADER.encode() in start:
        return "ours"
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
        if modelfile.HEADER in names:
            return "ours"
        if any(name.endswith("data.pkl") for name in names):
            return "checkpoint"
    elif start.startswith(b"\x80\x02\x8a\x0a"):  # how torch.save began a file before 1.6
        return "checkpoint"
    elif start.startswith(b"\x80"):
        raise EmitterError(
            f"{path} is a pickle, which is not safe to open: use save_model('model.json')"
        )
    raise EmitterError(
        f"{path} is truncated, or is not an hls-emitter model, XGBoost JSON or a checkpoint"
    )
