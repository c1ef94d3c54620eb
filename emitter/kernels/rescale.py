"""The scaling of a vector of features, with figures that are loaded at run time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emitter.hls import costs, delays
from emitter.hls.costs import Resources
from emitter.hls.kernel import Bursts, Folding, Image, Kernel, Port
from emitter.hls.memories import Buffer
from emitter.ir.contract.scaling import LONGEST_SHIFT, WIDEST_GAIN, Affine
from emitter.ir.nodes import Node, Tensor, Work
from emitter.kernels.activation import Activation
from emitter.support.fixed import Array, half, signed_bits

_GAIN_BITS, _SHIFT_BITS = signed_bits(2**WIDEST_GAIN), LONGEST_SHIFT.bit_length()


def fixed_scaling(name: str, source: Node, scaling: Affine, dtype: str) -> Activation:
    """The same arithmetic with its figures built in."""
    limits = np.iinfo(dtype)
    return Activation.affine(name, source, *scaling, (int(limits.min), int(limits.max)))


@dataclass(frozen=True, eq=False)
class Rescale(Node):
    """An `Affine`, clipped to `dtype`. Its widths hold any that is made from its input's values."""

    gain: Array
    bias: Array
    shift: int
    dtype: str

    @property
    def _affine(self) -> Affine:
        return Affine(self.gain, self.bias, self.shift)

    @cached_property
    def _sum_bits(self) -> int:
        """The bias is a gain times a centre, which lies within the input's range."""
        x = self.operand
        reach = max(int(x.high.max()), 0) - min(int(x.low.min()), 0)
        return self.width((reach << WIDEST_GAIN) + half(LONGEST_SHIFT))

    @cached_property
    def tensor(self) -> Tensor:
        x, limits, _ = self.operand, np.iinfo(self.dtype), self._sum_bits
        return Tensor(x.shape, np.full(x.channels, limits.min), np.full(x.channels, limits.max))

    def run(self, *values: Array) -> Array:
        return self._affine.apply(values[0], self.dtype).astype(np.int64)

    def frozen(self) -> Activation:
        return fixed_scaling(self.name, self.inputs[0], self._affine, self.dtype)

    def work(self) -> Work:
        return Work(parameter_bits=self.operand.channels * (_GAIN_BITS + self._sum_bits))

    def foldings(self) -> Iterator[Folding]:
        """A feature a cycle. The dense layer that follows is slower at any size worth building."""
        yield Folding()

    def kernels(self, folding: Folding) -> list[Kernel]:
        x, out, bits, words = (
            self.operand,
            self.tensor.beat(1),
            self._sum_bits,
            self._affine.words(),
        )
        # A LUT takes two stages of the shifter, and the clamp looks at all that it drops.
        shifter = Resources(lut=bits, ff=bits / 2) * -(-_SHIFT_BITS // 2)
        clamp = Resources(lut=bits / 2 + out.bits / 2, ff=out.bits)
        loader = costs.counter(x.channels) + costs.counter(3) + Resources(lut=10, ff=32)
        limits = np.iinfo(self.dtype)
        return [
            Kernel(
                "act",
                "rescale",
                "rescale",
                x.size,
                costs.multiplier(x.bits, _GAIN_BITS)
                + costs.adder(bits)
                + shifter
                + clamp
                + costs.counter(x.channels)
                + loader,
                delays.MULTIPLY + 2 * delays.add(bits) + 4 * delays.LUT,
                {"in": Port(x.beat(1))},
                Port(out),
                constants={
                    "FEATURES": x.channels,
                    "GAIN_BITS": _GAIN_BITS,
                    "LOW": int(limits.min),
                    "HIGH": int(limits.max),
                },
                widths={"sum_t": bits},
                buffers=(
                    Buffer("gains", f"sint<{_GAIN_BITS}>", (x.channels,), _GAIN_BITS),
                    Buffer("biases", f"sint<{bits}>", (x.channels,), bits),
                    Buffer("shift", f"bits<{_SHIFT_BITS}>", (1,), _SHIFT_BITS),
                ),
                lookups=1,
                loads=Bursts(
                    Image(len(words), lambda: words), np.array([0]), np.array([len(words)]), True
                ),
            )
        ]
