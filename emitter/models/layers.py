"""The layers of a binary network (Liu et al., "ReActNet", 2020).

One bit cannot hold three values, so everywhere in this project sign(0) is +1.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emitter.support.errors import EmitterError

# On maps of this many pixels most taps meet padding, and PyTorch's convolution is slow to train.
_TINY_MAP = 4


def _sign(x: Tensor, surrogate: Tensor) -> Tensor:
    """Exactly ±1 going forward, with the gradient of `surrogate` going back."""
    hard = (x >= 0).to(x.dtype) * 2 - 1
    return hard + (surrogate - surrogate.detach()) if x.requires_grad else hard


class Sign(nn.Module):
    """±1, trained through Bi-Real's piecewise quadratic."""

    def forward(self, x: Tensor) -> Tensor:
        clipped = x.clamp(-1, 1)
        return _sign(x, clipped * (2 - clipped.abs()))


class Bias(nn.Module):
    """A learned shift for each channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.bias.to(x.dtype).view(-1, *[1] * (x.dim() - 2))


class RSign(nn.Module):
    """The sign of the input after a learned shift."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.shift = Bias(channels)
        self.sign = Sign()

    def forward(self, x: Tensor) -> Tensor:
        return self.sign(self.shift(x))


class RPReLU(nn.Module):
    """A per-channel PReLU between two learned shifts."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.before = Bias(channels)
        self.prelu = nn.PReLU(channels)
        self.after = Bias(channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.after(self.prelu(self.before(x)))


def _with_binary_weights(
    layer: nn.Conv2d | nn.Linear, apply: Callable[[Tensor, Tensor | None], Tensor]
) -> Tensor:
    """Apply a layer whose weights are sign(W) times each output channel's mean |W|."""
    weight = layer.weight
    scale = weight.detach().abs().mean(tuple(range(1, weight.dim())), keepdim=True)
    signs = _sign(weight, weight.clamp(-1, 1))
    if layer.training:
        return apply(scale * signs, layer.bias)
    # Scaling afterwards keeps a sum of signs exact, so a tie does not depend on rounding.
    scale = scale.squeeze(1)
    scaled = apply(signs, None) * scale
    return scaled if layer.bias is None else scaled + layer.bias.view_as(scale)


class BinaryConv2d(nn.Conv2d):
    """A convolution with one bit a weight. Padding is 0, so border taps add nothing."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | tuple[int, int],
        stride: int | tuple[int, int] = 1,
        padding: int | tuple[int, int] = 0,
        bias: bool = False,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, padding, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        is_tiny = self.training and input.shape[-2] * input.shape[-1] <= _TINY_MAP
        return _with_binary_weights(
            self, partial(self._by_pixel if is_tiny else self._conv_forward, input)
        )

    def _by_pixel(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """A dense layer for each output pixel, which leaves out the taps on padding."""
        spans = []
        for size, kernel, stride, pad in zip(
            x.shape[2:], self.kernel_size, self.stride, map(int, self.padding), strict=True
        ):
            starts = range(-pad, size + pad - kernel + 1, stride)
            spans.append(
                [(slice(max(s, 0), s + kernel), slice(max(-s, 0), size - s)) for s in starts]
            )
        x, weight = x.permute(0, 2, 3, 1), weight.permute(0, 2, 3, 1)
        pixels = [
            F.linear(x[:, rows, columns].flatten(1), weight[:, ky, kx].flatten(1), bias)
            for rows, ky in spans[0]
            for columns, kx in spans[1]
        ]
        return torch.stack(pixels, 1).unflatten(1, (len(spans[0]), -1)).permute(0, 3, 1, 2)


class BinaryLinear(nn.Linear):
    """A fully connected layer with one bit a weight."""

    def __init__(self, in_features: int, out_features: int, bias: bool = False) -> None:
        super().__init__(in_features, out_features, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        return _with_binary_weights(self, partial(F.linear, input))


class HalfBlock(nn.Module):
    """RSign, binary convolution, batch norm, shortcut, RPReLU.

    A stride-2 shortcut averages 2×2 cells; at the edge of an odd map it averages the cells that
    exist. With more outputs than inputs the shortcut repeats, which equals concatenating
    several convolutions of the same signs.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        if outputs % inputs:
            raise EmitterError(
                f"a block's {outputs} outputs must be a multiple of its {inputs} inputs"
            )
        self.copies = outputs // inputs
        self.rsign = RSign(inputs)
        self.conv = BinaryConv2d(inputs, outputs, kernel, stride, kernel // 2)
        self.norm = nn.BatchNorm2d(outputs)
        self.pool = nn.AvgPool2d(stride, ceil_mode=True) if stride > 1 else nn.Identity()
        self.rprelu = RPReLU(outputs)

    def forward(self, x: Tensor) -> Tensor:
        shortcut = self.pool(x)
        if self.copies > 1:
            shortcut = torch.cat([shortcut] * self.copies, 1)
        return self.rprelu(self.norm(self.conv(self.rsign(x))) + shortcut)


class Block(nn.Module):
    """A ReActNet block: a 3×3 half that may stride, then a 1×1 half that may widen."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.spatial = HalfBlock(inputs, inputs, 3, stride)
        self.pointwise = HalfBlock(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.pointwise(self.spatial(x))
