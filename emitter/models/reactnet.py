"""ReActNet-A and its compact relatives, for any image size, channel count and class count."""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass

from torch import Tensor, nn

from emitter.models.layers import Block


@dataclass(frozen=True)
class Architecture:
    """A real 3×3 stem, then one block for each (output channels, stride).

    `branch_gain` is where each binary branch's batch-norm scale starts. A deep network learns much
    sooner when its shortcuts are not drowned in the noise of untrained signs.
    """

    stem_channels: int
    stem_stride: int
    blocks: tuple[tuple[int, int], ...]
    branch_gain: float = 1


ARCHITECTURES = {
    "reactnet-a": Architecture(
        32,
        2,
        ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2))
        + ((512, 1),) * 5
        + ((1024, 2), (1024, 1)),
        branch_gain=0.05,
    ),
    "compact": Architecture(32, 1, ((64, 2), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1))),
}


class ReActNet(nn.Module):
    """Takes N×C×H×W images scaled to [0, 1] and returns class scores."""

    def __init__(self, arch: Architecture, channels: int = 1, classes: int = 10) -> None:
        super().__init__()
        width = arch.stem_channels
        self.stem = nn.Sequential(
            OrderedDict(
                conv=nn.Conv2d(channels, width, 3, arch.stem_stride, 1, bias=False),
                norm=nn.BatchNorm2d(width),
            )
        )
        self.blocks = nn.Sequential()
        for outputs, stride in arch.blocks:
            self.blocks.append(Block(width, outputs, stride))
            width = outputs
        for layer in self.blocks.modules():
            if isinstance(layer, nn.BatchNorm2d):
                nn.init.constant_(layer.weight, arch.branch_gain)
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.head = nn.Linear(width, classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.pool(self.blocks(self.stem(x))).flatten(1))
