"""Gradient descent on images: seeded, resumable, on CPU, GPU or several `torchrun` ranks."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn

from emitter.models.layers import Sign
from emitter.support.progress import progress
from emitter.support.ranks import position
from emitter.training import checkpoints
from emitter.training.augmentation import Augmentation, as_input, draw_noise
from emitter.training.step import Labelled, Step

log = logging.getLogger(__name__)

# Compiling takes a minute or two, and then about halves each step: it pays from this many images.
_COMPILE_FROM = {"cpu": 300_000, "cuda": 5_000_000}
# After the first epoch, a run is scored and saved no more often than this.
_SAVE_SECONDS = 10


@dataclass(frozen=True)
class Cycle:
    """Epochs over which the rate rises for a tenth, and then falls along a half cosine."""

    epochs: int
    rate: float
    augmentation: Augmentation
    freezes: bool = False  # the decayed weights

    def rates(self, epoch: int, steps: int) -> Tensor:
        """For each step of one of its epochs: the decayed weights' rate, and the others'."""
        elapsed = (epoch + (torch.arange(steps) + 0.5) / steps) / self.epochs
        falling = (1 + torch.cos(math.pi * (elapsed - 0.1).clamp(min=0) / 0.9)) / 2
        shares = torch.minimum(10 * elapsed, falling)
        return shares[:, None] * torch.tensor([0 if self.freezes else self.rate, self.rate])


@torch.no_grad()
def accuracy(network: nn.Module, data: Labelled) -> float:
    """The share of images that `network` labels correctly."""
    network.eval()
    labels = torch.cat([network(as_input(batch)).argmax(1) for batch in data.images.split(256)])
    return float((labels == data.labels).float().mean())


@dataclass
class Descent:
    """Trains `network` in place, resuming from `checkpoint`.

    Each epoch draws from its own seed, so a resumed run ends with the same weights.
    """

    name: str
    network: nn.Module
    teacher: nn.Module | None
    data: Labelled
    cycles: Sequence[Cycle]
    decayed: Sequence[Tensor]
    decay: float
    batch: int
    seed: int
    checkpoint: Path

    def __post_init__(self) -> None:
        self._saved = checkpoints.resume(self.checkpoint, self.network)
        self._epochs = [(cycle, epoch) for cycle in self.cycles for epoch in range(cycle.epochs)]
        self.left = len(self._epochs) - self._saved.epochs
        if self._saved.epochs:
            log.info("the %s resumes after epoch %d", self.name, self._saved.epochs)
        self._steps = len(self.data.images) // self.batch

    def _tables(self, augmentation: Augmentation, generator: torch.Generator) -> Tensor:
        """This rank's rows for each step of an epoch."""
        rank, ranks = position()
        table = augmentation.draw(self.data.images, generator)[: self._steps * self.batch]
        return table.view(self._steps, self.batch, -1)[:, rank::ranks].to(self.data.images.device)

    @property
    def compiles(self) -> bool:
        """A CPU gains only on a binary network: a real one's time is in its convolutions."""
        device = self.data.images.device.type
        if device == "cpu" and not any(isinstance(m, Sign) for m in self.network.modules()):
            return False
        least = _COMPILE_FROM.get(device, math.inf)
        return self.left > 0 and len(self._epochs) * len(self.data.images) >= least

    @cached_property
    def _step(self) -> Step:
        table = self._tables(Augmentation(), torch.Generator())[0]
        step = Step(
            self.network, self.teacher, self.data, self.decayed, self.decay, table, self.compiles
        )
        for moment, saved in zip(step.moments, self._saved.moments, strict=False):
            moment.copy_(saved)
        return step

    def seconds(self) -> float:
        """What is left, by a timing of a few steps."""
        return self.left and self.left * self._steps * self._step.seconds

    def run(self, validation: Labelled) -> None:
        name, total, saved_at = self.name, len(self._epochs), -math.inf
        for done in range(self._saved.epochs + 1, total + 1):
            self._epoch(done, f"{name} {done}/{total}")
            if position()[0] == 0 and (
                done == total or time.monotonic() > saved_at + _SAVE_SECONDS
            ):
                moments = self._step.moments if done < total else []
                checkpoints.save(self.checkpoint, self.network, checkpoints.Saved(done, moments))
                score, saved_at = accuracy(self.network, validation), time.monotonic()
                log.info("%s, epoch %d of %d: validation %.2f%%", name, done, total, 100 * score)
        self.network.eval()

    def _epoch(self, number: int, title: str) -> None:
        (cycle, within), step = self._epochs[number - 1], self._step
        generator = torch.Generator().manual_seed((self.seed * 100_003 + number) % 2**64)
        tables = self._tables(cycle.augmentation, generator)
        rates = cycle.rates(within, self._steps).to(tables.device)
        step.noise.copy_(draw_noise(len(step.noise), step.noise, generator))
        step.set_modes()
        for table, rate in progress(zip(tables, rates, strict=True), title, self._steps):
            step(table, rate)
