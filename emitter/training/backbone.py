"""Stage 1 of ReActXGB: a binary backbone with a linear head, trained by gradient descent."""

from __future__ import annotations

import logging
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from emitter.models.layers import BinaryConv2d
from emitter.models.reactnet import Architecture, ReActNet
from emitter.models.teacher import teacher as real_network
from emitter.training.descent import Descent
from emitter.training.recipe import Recipe
from emitter.training.step import Labelled

log = logging.getLogger(__name__)

_GROUP = 4
# On the latent binary weights alone, where it keeps their signs free to flip.
_DECAY = 0.02
_TEACHER_DECAY = 0.1


class _GroupedHead(nn.Module):
    """Each class reads a few features of its own, so a small tree can follow its score."""

    def __init__(self, classes: int, group: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((classes, group), group**-0.5))
        self.bias = nn.Parameter(torch.zeros(classes))

    def forward(self, x: Tensor) -> Tensor:
        groups = x[:, : self.weight.numel()].unflatten(1, self.weight.shape)
        return (groups * self.weight).sum(2) + self.bias

    @torch.no_grad()
    def write_to(self, linear: nn.Linear) -> None:
        linear.weight.zero_()[:, : self.weight.numel()] = torch.block_diag(*self.weight)
        linear.bias.copy_(self.bias)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{10 * max(1, round(seconds / 10))} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def train_backbone(
    arch: Architecture,
    training: Labelled,
    validation: Labelled,
    classes: int,
    recipe: Recipe,
    checkpoints: Path,
) -> ReActNet:
    """Train a `ReActNet` where the images are, resuming from whatever `checkpoints` holds."""
    torch.manual_seed(recipe.seed)
    channels, device = training.images.shape[3], training.images.device
    network = ReActNet(arch, channels, classes)
    linear, group = network.head, min(_GROUP, network.head.in_features // classes)
    head = _GroupedHead(classes, group) if group else linear
    network.add_module("head", head)
    teacher = real_network(channels, classes, recipe.teacher_width, recipe.teacher_stride)
    for module in (network, teacher):
        module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    descent = partial(Descent, data=training, batch=recipe.batch, seed=recipe.seed)
    runs = [
        descent(
            "teacher",
            teacher,
            None,
            cycles=recipe.teacher_cycles,
            decayed=[weight for weight in teacher.parameters() if weight.dim() > 1],
            decay=_TEACHER_DECAY,
            checkpoint=checkpoints / "teacher.pt",
        ),
        descent(
            "binary network",
            network,
            teacher if recipe.teacher_epochs else None,
            cycles=recipe.cycles,
            decayed=[m.weight for m in network.modules() if isinstance(m, BinaryConv2d)],
            decay=_DECAY,
            checkpoint=checkpoints / "binary.pt",
        ),
    ]
    if any(run.compiles for run in runs):
        log.info("compiling the training step, which takes a minute or two")
    if seconds := sum(run.seconds() for run in runs):
        left = ", then ".join(f"{run.left} of the {run.name}" for run in runs if run.left)
        log.info("epochs to go on %s: %s; about %s", device, left, _duration(seconds))
    for run in runs:
        run.run(validation)
    network.cpu()
    if isinstance(head, _GroupedHead):
        head.write_to(linear)
        network.head = linear
    return network.eval()
