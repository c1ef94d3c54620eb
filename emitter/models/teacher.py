"""The real-valued network whose scores a binary one learns from."""

from __future__ import annotations

from torch import Tensor, nn


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, 2 * stride + 1, stride, stride, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class _ResidualPair(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_layer(channels, channels), _layer(channels, channels))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


def teacher(channels: int, classes: int, width: int, stride: int) -> nn.Module:
    """Eight convolutions of `width` to 4 × `width` channels. The first has the `stride`."""
    return nn.Sequential(
        _layer(channels, width, stride),
        _layer(width, width),
        _layer(width, 2 * width),
        nn.MaxPool2d(2, ceil_mode=True),
        _ResidualPair(2 * width),
        _layer(2 * width, 4 * width),
        nn.MaxPool2d(2, ceil_mode=True),
        _ResidualPair(4 * width),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4 * width, classes),
    )
