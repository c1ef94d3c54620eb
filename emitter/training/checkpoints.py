"""What a stopped run needs to go on: its tensors, and how many epochs are done."""

from __future__ import annotations

import io
import pickle
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from emitter.support.errors import EmitterError
from emitter.support.files import replacing

_DAMAGE = (
    *(RuntimeError, ValueError, LookupError, TypeError, AttributeError, EOFError, OSError),
    *(zipfile.BadZipFile, pickle.UnpicklingError),
)


class Saved(NamedTuple):
    epochs: int = 0
    moments: Sequence[Tensor] = ()  # the optimiser's


def resume(path: Path, network: torch.nn.Module) -> Saved:
    """Restores `network`, if there is a file, and gives the rest."""
    if not path.exists():
        return Saved()
    content = io.BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            if archive.testzip():  # torch itself would load flipped bits
                raise zipfile.BadZipFile
        content.seek(0)
        saved = torch.load(content, "cpu", weights_only=True)
        network.load_state_dict(saved["network"])
        return Saved(int(saved["epochs"]), saved["moments"])
    except _DAMAGE as error:
        raise EmitterError(
            f"{path} is damaged: delete it, and that stage of training starts again"
        ) from error


def save(path: Path, network: torch.nn.Module, rest: Saved) -> None:
    content = io.BytesIO()  # so that a full disk is an OSError, and not torch's own
    torch.save({"network": network.state_dict(), **rest._asdict()}, content)
    with replacing(path) as file:
        file.write(content.getbuffer())
