"""Opens any kind of MODEL."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from emitter import kernels
from emitter.formats.modelfile import to_bytes
from emitter.formats.registry import FRONT_ENDS, File, FrontEnd
from emitter.ir.model import Model
from emitter.passes.assembly import assemble, backbone_of
from emitter.support.errors import EmitterError
from emitter.support.files import replacing
from emitter.support.filetypes import MODEL
from emitter.support.outputs import check_output
from emitter.support.resources import BUNDLED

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

    A file is ours or a learner's, XGBoost's `.json` or `.ubj`, or an upstream ReActNet checkpoint.
    `inputs` gives XGBoost's trees an integer input type in place of float32. `data` calibrates a
    checkpoint, and `precision` sets its bits in place of the self-check. `head="linear"` takes
    the linear head that a ReActXGB backbone was trained with, and `head="none"` gives a model
    whose output is the features.
    """
    loaded = _open(model, data, {"inputs": inputs, "precision": precision})
    if head is None:
        return loaded
    if head == "none":
        return assemble(backbone_of(loaded), f"{loaded.name}-features")
    if head != "linear":
        raise EmitterError(f'head must be "linear" or "none", not {head!r}')
    if loaded.baseline is None and loaded.find(kernels.Forest):
        raise EmitterError(f"{loaded.name} was not trained with a linear head")
    return loaded.baseline or loaded


def save(model: Any, path: str | Path) -> None:
    """Write anything that `load` takes to `path`, whose name must not be that of another format."""
    check_output(path, MODEL)
    content = to_bytes(load(model))
    with replacing(path) as file:
        file.write(content)


def _open(model: Any, data: Any, choices: dict[str, Any]) -> Model:
    front_end: FrontEnd | None
    if isinstance(model, str | Path):
        model = _find(model)
        front_end = _for_file(File(model))
    else:
        front_end = next((known for known in FRONT_ENDS if known.takes_object(model)), None)
    for key, value in choices.items():
        if value is not None and not (front_end and key in front_end.options):
            takers = " or ".join(known.description for known in FRONT_ENDS if key in known.options)
            raise EmitterError(f"only {takers} has a choice of {key}")
    if front_end:
        return front_end.read(model, data=data, **choices)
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


def _for_file(file: File) -> FrontEnd:
    for front_end in FRONT_ENDS:
        if front_end.takes_file(file):
            return front_end
    if file.start.startswith(b"\x80"):
        raise EmitterError(
            f"{file.path} is a pickle, which is not safe to open: use save_model('model.json')"
        )
    raise EmitterError(
        f"{file.path} is truncated, or is not an hls-emitter model, XGBoost JSON or a checkpoint"
    )
