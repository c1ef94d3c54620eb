"""Two-stage ReActXGB training: a binary backbone, then XGBoost on its integer features."""

from __future__ import annotations

import hashlib
import logging
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from emitter.data.named import DOWNLOADS
from emitter.data.training import Size, training_images
from emitter.ir.model import Model
from emitter.models.reactnet import Architecture
from emitter.support import ranks
from emitter.support.devices import find_device
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array
from emitter.training.backbone import train_backbone
from emitter.training.boosting import MAX_DEPTH, Boosting
from emitter.training.head import with_trees
from emitter.training.recipe import Recipe, choose_architecture, choose_recipe, for_images
from emitter.training.step import Labelled

log = logging.getLogger(__name__)

Split = tuple[Array, Array]

_LEAST_SAMPLES = 4
_SPARING = 4  # images in a class that can spare one
_CLASSES_LISTED = 10


def split(x: Array, y: Array, seed: int) -> tuple[Split, Split]:
    """Hold out a twentieth of the samples for validation, and one of each class that can spare it.

    Every class keeps one for training.
    """
    order = np.random.default_rng(seed).permutation(len(x))
    is_held = np.arange(len(x)) < max(1, len(x) // 20)
    _, firsts, counts = np.unique(y[order], return_index=True, return_counts=True)
    is_held[firsts[counts >= _SPARING]] = True
    if not is_held[counts[y[order]] > 1].any():
        is_held[firsts[counts.argmax()]] = True
    lasts = len(x) - 1 - np.unique(y[order][::-1], return_index=True)[1]
    is_held[lasts] = False
    held, kept = order[is_held], order[~is_held]
    if not held.size:
        raise EmitterError("every class has one image, which leaves none for validation")
    return (x[kept], y[kept]), (x[held], y[held])


def _inventory(classes: tuple[Any, ...], training: Split, validation: Split) -> str:
    counts = np.bincount(training[1], minlength=len(classes))[:_CLASSES_LISTED]
    listed = [f"{name!r} ({count:,})" for name, count in zip(classes, counts, strict=False)]
    return (
        f"images: {len(training[1]):,} to train on and {len(validation[1]):,} for validation, in "
        f"{len(classes)} classes: {', '.join(listed)}{', ...' * (len(classes) > len(listed))}"
    )


def run_key(arch: Architecture, recipe: Recipe, training: Split) -> str:
    """Names a run's checkpoints, so that other data or settings never resume from them."""
    digest = hashlib.sha256(repr((arch, recipe, training[0].shape)).encode())
    for array in training:
        digest.update(array.data)
    return digest.hexdigest()[:16]


def train(
    data: Any,
    arch: str = "compact",
    *,
    size: Size | None = None,
    stem: int | None = None,
    blocks: Sequence[int | str] | None = None,
    epochs: int | None = None,
    teacher_epochs: int | None = None,
    flip: bool = True,
    rounds: int | None = None,
    depth: int = MAX_DEPTH,
    vector_leaves: bool = False,
    checkpoints: str | Path | None = None,
    device: str | None = None,
    seed: int = 0,
    name: str = "reactxgb",
) -> Model:
    """Train a ReActXGB model on labelled images, or on a folder with `train/` and `val/`.

    Photos are resized to `size`, such as `"48x64"`. Large or mixed ones have a default. Without
    `val/`, a twentieth of the images is held out for validation.

    `arch` is `compact` or `reactnet-a`; `stem` and `blocks` (such as `["64/2", 64]`) reshape it.
    By default the `epochs` suit the data and the device, and validation chooses the `rounds`.
    A run that is stopped resumes from the folder `checkpoints`. Under `torchrun` it uses DDP.
    The linear head is kept too: `load(model, head="linear")`.
    """
    if not 0 <= seed < 2**63:
        raise EmitterError("the seed must be 0 to 2**63 - 1")
    boosting, where = Boosting(rounds, depth, vector_leaves, seed), find_device(device)
    shape = choose_architecture(arch, stem, blocks)
    given = training_images(data, size)
    images, classes, encoding = given.images, given.classes, given.encoding
    if len(images) < _LEAST_SAMPLES:
        raise EmitterError(f"training needs at least {_LEAST_SAMPLES} images, not {len(images)}")
    whole = images, given.labels
    splits = (whole, given.validation) if given.validation else split(*whole, seed)
    sizes = splits[0][0].shape
    log.info("%s", _inventory(classes, *splits))
    shape = for_images(shape, *sizes[1:3])
    recipe = choose_recipe(
        arch, shape, sizes, where.type == "cuda", epochs, teacher_epochs, flip, seed
    )
    with ExitStack() as stack:
        stack.enter_context(ranks.joined())
        folder = Path(checkpoints or stack.enter_context(tempfile.TemporaryDirectory()))
        folder /= run_key(shape, recipe, splits[0])
        try:
            training, validation = (
                Labelled(*(torch.tensor(array, device=where) for array in part)) for part in splits
            )
            network = train_backbone(shape, training, validation, len(classes), recipe, folder)
        except torch.OutOfMemoryError as error:
            raise EmitterError(f"{where} is out of memory: give a smaller size") from error

    log.info("quantising the backbone, and fitting the trees on its integer features")
    model = with_trees(network, encoding, training, validation, classes, recipe, boosting, name)
    source = given.name if given.name.partition(":")[0] in DOWNLOADS else ""
    notes = {
        "data": source,
        "size": sizes[1:3],
        "architecture": asdict(shape),
        "recipe": asdict(recipe),
    }
    assert model.baseline
    baseline = replace(model.baseline, notes={"data": source})
    return replace(model, baseline=baseline, notes=notes | model.notes)
