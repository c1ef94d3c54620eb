"""One step of AdamW, from choosing the images to changing the weights, all on the device."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emitter.support.devices import has_bfloat16
from emitter.support.ranks import position
from emitter.training.augmentation import as_input, augmented

_LABEL_SMOOTHING = 0.05
_TEMPERATURE = 2.0


class Labelled(NamedTuple):
    images: Tensor  # N×H×W×C bytes
    labels: Tensor


class Step:
    """Learns the `teacher`'s scores, or with none the labels. Only `decayed` weights decay.

    Its inputs and all that it changes stay at fixed addresses, so a lone GPU replays it as one
    captured graph. Making it leaves the network as it was.
    """

    def __init__(
        self,
        network: nn.Module,
        teacher: nn.Module | None,
        data: Labelled,
        decayed: Sequence[Tensor],
        decay: float,
        table: Tensor,
        compiles: bool,
    ) -> None:
        device = data.images.device
        self._network, self._teacher, self._data = network, teacher, data
        self._table, self._rates = table.to(device, copy=True), torch.zeros(2, device=device)
        self.noise = data.images.new_zeros(len(table), *data.images.shape[1:])
        ids, is_gpu, is_alone = set(map(id, decayed)), device.type == "cuda", position()[1] == 1
        others = [weight for weight in network.parameters() if id(weight) not in ids]
        groups: list[dict[str, Any]] = [
            {"params": decayed, "lr": self._rates[0], "weight_decay": decay},
            {"params": others, "lr": self._rates[1], "weight_decay": 0},
        ]
        self._optimiser = torch.optim.AdamW(groups, fused=True, capturable=is_gpu)
        self._forward = network if is_alone else nn.parallel.DistributedDataParallel(network)
        self._loss = (
            torch.compile(self._batch_loss, dynamic=False) if compiles else self._batch_loss
        )

        before = {key: tensor.clone() for key, tensor in network.state_dict().items()}
        self.set_modes()
        self._run = _captured(self._learn, device) if is_gpu and is_alone else self._learn
        self.seconds = _seconds(self._run, device)
        network.load_state_dict(before)
        for moment in self.moments:
            moment.zero_()

    @property
    def moments(self) -> list[Tensor]:
        state = self._optimiser.state
        return [state[w][key] for w in self._network.parameters() for key in sorted(state[w])]

    def set_modes(self) -> None:
        self._network.train()
        if self._teacher:
            self._teacher.eval()

    def __call__(self, table: Tensor, rates: Tensor) -> None:
        """`table` has the batch's drawn rows. `rates` are the decayed weights', and the others'."""
        self._table.copy_(table)
        self._rates.copy_(rates)
        self._run()

    def _batch_loss(self) -> Tensor:
        inputs = as_input(augmented(self._data.images, self._table, self.noise))
        scores = self._forward(inputs).float()
        if self._teacher is None:
            labels = self._data.labels[self._table[:, 0]]
            return F.cross_entropy(scores, labels, label_smoothing=_LABEL_SMOOTHING)
        with torch.no_grad():
            taught = F.softmax(self._teacher(inputs).float() / _TEMPERATURE, 1)
        return _TEMPERATURE**2 * F.cross_entropy(scores / _TEMPERATURE, taught)

    def _learn(self) -> None:
        device = self._table.device
        self._optimiser.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, has_bfloat16(device), cache_enabled=False):
            loss = self._loss()
        loss.backward()
        self._optimiser.step()


def _captured(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """PyTorch asks for a few runs on a side stream before it captures."""
    with torch.cuda.device(device):
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                work()
        with torch.cuda.graph(graph, stream=stream):
            work()
    return graph.replay


def _seconds(work: Callable[[], None], device: torch.device) -> float:
    """What a run takes, after the first."""

    def timed(runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            work()
        torch.get_device_module(device).synchronize()
        return (time.perf_counter() - start) / runs

    timed(1)
    return timed(3 if device.type == "cpu" else 30)
