"""Stage 1 of ReActXGB: a binary backbone with a linear head, trained by gradient descent."""

from __future__ import annotations

import copy
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from emitter.models.layers import BinaryConv2d, set_binary
from emitter.models.reactnet import Architecture, ReActNet
from emitter.training.descent import Descent, accuracy, descend

log = logging.getLogger(__name__)

Split = tuple[NDArray[np.uint8], NDArray[np.int64]]


@dataclass(frozen=True)
class Recipe:
    """How long and how hard to train.

    With `teacher_epochs`, a real-valued twin is trained first; the binary network starts from
    its weights and learns from its scores. With `tuning_epochs`, the weights' signs are then
    frozen, and the real parameters settle around them on unshifted images.
    """

    epochs: int
    teacher_epochs: int = 0
    tuning_epochs: int = 0
    rate: float = 4e-3
    batch: int = 128
    flip: bool = True
    shift: int = 0
    seed: int = 0


def split(x: NDArray[np.uint8], y: NDArray[np.int64], seed: int) -> tuple[Split, Split]:
    """Hold out a twentieth of the samples for validation."""
    order = np.random.default_rng(seed).permutation(len(x))
    held, kept = np.split(order, [max(1, len(x) // 20)])
    return (x[kept], y[kept]), (x[held], y[held])


def train_backbone(
    arch: Architecture,
    training: Split,
    validation: Split,
    classes: int,
    recipe: Recipe,
    checkpoints: Path,
    device: torch.device,
) -> ReActNet:
    """Train a `ReActNet`, resuming from whatever `checkpoints` holds."""
    torch.manual_seed(recipe.seed)
    network = ReActNet(arch, training[0].shape[-1], classes).to(device)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    binary = Descent(
        "binary",
        recipe.epochs,
        recipe.rate,
        recipe.batch,
        0.02,
        recipe.flip,
        recipe.shift,
        recipe.seed,
    )

    def fit(run: Descent, teacher: ReActNet | None = None) -> None:
        def report(epoch: int) -> None:
            score = accuracy(network, *validation)
            log.info(
                "%s epoch %d of %d: validation %.2f%%", run.name, epoch, run.epochs, 100 * score
            )

        descend(network, *training, run, checkpoints / f"{run.name}.pt", teacher, report)

    teacher = None
    if recipe.teacher_epochs:
        set_binary(network, False)
        fit(replace(binary, name="teacher", epochs=recipe.teacher_epochs, weight_decay=0.2))
        teacher = copy.deepcopy(network)
        set_binary(network, True)
    fit(binary, teacher)
    if recipe.tuning_epochs:
        for layer in network.modules():
            if isinstance(layer, BinaryConv2d):
                layer.requires_grad_(False)
        gentle = replace(
            binary, rate=recipe.rate / 8, weight_decay=0, shift=0, seed=recipe.seed + 1
        )
        fit(replace(gentle, name="tuning", epochs=recipe.tuning_epochs), teacher)
    return network.cpu()
