"""The kernel of a convolution: its weights in the order of use, wherever they live."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from emitter.hls import costs, delays
from emitter.hls.beats import Beat, pack_signs
from emitter.hls.costs import Resources
from emitter.hls.kernel import Bursts, Image, Kernel, Place, Port, binding_of
from emitter.hls.memories import Buffer, Table
from emitter.kernels.window import Walk, kinds
from emitter.support.fixed import Array, signed_bits

if TYPE_CHECKING:
    from emitter.kernels.conv import Conv

# What is left of a product's LUTs where one factor is a constant, as mapped.
_CONSTANT_SHARE, _CONSTANT_SHARE_WITH_DSPS = 0.75, 0.55

# Past this many lanes, a popcount of one tap at a time maps to this many more LUTs a bit.
_MANY_LANES, _SERIAL_EXCESS = 32, 0.33


@dataclass(frozen=True)
class Convolver:
    layer: Conv
    walk: Walk
    out: Beat
    place: Place

    @property
    def _is_binary(self) -> bool:
        return self.walk.source.packed

    @property
    def _words(self) -> int:
        """The weights that one output meets in a step."""
        return self.walk.beat.words * self.walk.beat.taps

    @property
    def _word_bits(self) -> int:
        return self.walk.beat.word_bits if self._is_binary else self.layer.weight_bits

    def _by_output(self) -> Array:
        """outputs × slots × words."""
        weights = self.layer.weights
        beats = self.walk.source.spread(weights.reshape(len(weights), self.walk.window.taps, -1))
        words = pack_signs(beats) if self._is_binary else beats
        words = words.swapaxes(1, 2) if self.walk.at_once else words
        return words.reshape(len(weights), self.walk.slots, -1)

    def _by_step(self) -> Array:
        """folds × slots × (outputs of a beat, words)."""
        folded = self.out.spread(self._by_output().transpose(1, 2, 0))
        return folded.transpose(2, 0, 3, 1).reshape(self.out.folds, self.walk.slots, -1)

    @cached_property
    def _bias(self) -> Array:
        """kinds of window × folds × lanes, where either of the first two may be 1.

        A binary layer's bias also counts each sign as agreeing. A whole window has 0 bits on its
        padding, so there a weight of +1 differs, and is made up for.
        """
        layer, window = self.layer, self.walk.window
        bias = (layer.bias * layer.bias_unit)[None]
        if self._is_binary:
            rows, columns = (axis.live()[kinds(axis)] for axis in (window.rows, window.columns))
            live = (rows[:, None, :, None] & columns[None, :, None, :]).reshape(-1, window.taps)
            live = live if window.is_padded else live[:1]
            bias = bias + live.sum(1, keepdims=True) * layer.operand.channels
            if self.walk.at_once:
                bias = bias + 2 * ~live @ layer.positive_weights.T
        if (bias == bias[:, :1]).all():
            return bias[:, :1, None]
        return self.out.spread(bias)

    def _products(self, inputs: int) -> Resources:
        """Of one output. Where weights are constants, synthesis drops the zero bits of each."""
        layer, bits = self.layer, self.walk.beat.bits
        if self.out.folds * self.walk.slots > 1 or self.place == "uram" or layer.loadable_bits:
            return costs.dot_product(inputs, bits, layer.weight_bits)
        size = np.abs(layer.weights[layer.weights != 0])
        widths, counts = np.unique(np.frexp(size // (size & -size))[1] + 1, return_counts=True)
        wide = costs.NARROW_FACTOR + 1 if layer.weight_bits > costs.NARROW_FACTOR else 0
        total = Resources()
        for width, count in zip(widths.tolist(), counts.tolist(), strict=True):
            total += costs.dot_product(count / len(layer.weights), bits, max(width, wide))
        share = _CONSTANT_SHARE_WITH_DSPS if total.dsp else _CONSTANT_SHARE
        return total._replace(lut=total.lut * share)

    def _further_adders(self, inputs: int) -> float:
        """A chain of DSPs ends in LUTs, and a tree of partial products takes one adder in."""
        dsps = costs.multiplier(self.walk.beat.bits, self.layer.weight_bits).dsp
        if self._is_binary or not dsps or inputs == 1 or self.walk.slots == 1:
            return 0
        return 1.4 if dsps == 1 else -1

    def _logic(self, result_bits: int) -> tuple[Resources, float]:
        """And its delay."""
        layer, walk, beat = self.layer, self.walk, self.walk.beat
        sum_bits, inputs = self.out.bits, beat.lanes * beat.taps
        if self._is_binary:
            lane, delay = costs.popcount(inputs), delays.popcount(inputs)
            if beat.taps == 1 and walk.slots > 1 and self.out.lanes > _MANY_LANES:
                lane += Resources(lut=_SERIAL_EXCESS * inputs)
        else:
            lane = self._products(inputs)
            delay = delays.MULTIPLY + delays.add_tree(inputs, sum_bits)
        adders = (walk.slots > 1) + bool(self._is_binary or layer.loadable_bits or self._bias.any())
        lane += costs.adder(result_bits) * (adders + self._further_adders(inputs))
        rows = self.out.folds * walk.slots
        control = walk.logic(len(self._bias) > 1) + costs.counter(self.out.folds)
        control += costs.adder(rows.bit_length()) * (2 * (self.out.folds > 1 < walk.slots))
        control += costs.multiplexer(2, inputs * beat.bits) * (self.out.folds > 1)
        return lane * self.out.lanes + control, delay + adders * delays.add(result_bits)

    def kernel(self) -> Kernel:
        layer, walk, out = self.layer, self.walk, self.out
        sum_bits = max(out.bits, walk.beat.bits, layer.weight_bits)
        result_bits = max(sum_bits + self._is_binary, signed_bits(self._bias))

        def reading() -> Array:
            beats = walk.live().sum(1)
            replayed = (np.cumsum(beats) - beats) * (out.folds - 1)
            return np.arange(walk.beats) + np.repeat(replayed, beats)

        def writing() -> Array:
            return np.cumsum(np.repeat(walk.live().sum(1), out.folds)) - 1

        kernel = Kernel(
            "conv",
            "conv",
            "convolution",
            walk.beats * out.folds,
            *self._logic(result_bits),
            {
                "in": Port(
                    walk.beat, reading if out.folds > 1 else None, None if walk.is_buffered else 0
                )
            },
            Port(out, writing if walk.slots > 1 else None),
            constants={
                "FOLDS": out.folds,
                "WEIGHT_BITS": self._word_bits,
                "BIAS_KINDS": len(self._bias),
                "BIAS_FOLDS": self._bias.shape[1],
            },
            widths={"sum_t": sum_bits, "result_t": result_bits},
            types=walk.types() | {"dot_t": "binary_dot" if self._is_binary else "integer_dot"},
            tables=(Table.of("bias", self._bias.reshape(-1, self._bias.shape[2])),),
            buffers=(Buffer("window", "in_t", (walk.slots,), walk.beat.width),) * (out.folds > 1),
            lookups=out.folds * walk.slots > 1,
        )
        if self.place == "ddr":
            return self._streamed(kernel)
        return (
            self._loaded(kernel)
            if self.place == "uram" or layer.loadable_bits
            else self._in_rom(kernel)
        )

    def _with_weights(self, kernel: Kernel, where: str) -> dict[str, str]:
        element = f"{'bits' if self._is_binary else 'sint'}<{self._word_bits}>"
        return kernel.types | {"weight_t": element, "weights_t": f"{where}<L>"}

    def _in_rom(self, kernel: Kernel) -> Kernel:
        depth = self.out.folds * self.walk.slots
        weights = Table(
            "weights",
            depth,
            self.out.lanes * self._words,
            self._word_bits,
            lambda: self._by_step().reshape(depth, -1),
            signed=not self._is_binary,
            binding=binding_of(self.place),
        )
        types = kernel.types | {"weights_t": "weights_in_rom<L>"}
        return replace(kernel, types=types, tables=(weights, *kernel.tables))

    def _streamed(self, kernel: Kernel) -> Kernel:
        """A bus word for each step. The image has a copy for each way that a window can meet the
        border, so a pixel is one burst."""
        ways, way_of = np.unique(self.walk.live(), axis=0, return_inverse=True)
        lengths = ways.sum(1) * self.out.folds

        def words() -> Array:
            fields = self._by_step().astype(np.uint64) & np.uint64(2**self._word_bits - 1)
            shifts = np.arange(fields.shape[2], dtype=np.uint64) * np.uint64(self._word_bits)
            table = np.bitwise_or.reduce(fields << shifts, 2)
            return np.concatenate([table[:, live].ravel() for live in ways])

        starts = np.cumsum(lengths) - lengths
        bursts = Bursts(Image(int(lengths.sum()), words), starts[way_of], lengths[way_of])
        return replace(kernel, types=self._with_weights(kernel, "weights_from_ddr"), streams=bursts)

    def _loaded(self, kernel: Kernel) -> Kernel:
        """A trained head is read as its solver writes it: unpadded, each output's bias last."""
        layer, walk, out = self.layer, self.walk, self.out
        outputs, is_trained = len(layer.weights), bool(layer.loadable_bits)
        columns = layer.fan_in if is_trained else walk.slots * self._words

        def words() -> Array:
            if is_trained:
                return np.column_stack([layer.weights.reshape(outputs, -1), layer.bias]).ravel()
            return self._by_output().ravel()

        size = outputs * (columns + is_trained)
        memory = Buffer(
            "weights",
            f"vec<weight_t, {self._words}>",
            (out.lanes, out.folds * walk.slots),
            self._words * self._word_bits,
            binding_of(self.place),
            banked=True,
        )
        biases = Buffer("biases", "weight_t", (out.lanes, out.folds), self._word_bits, banked=True)
        counters = map(costs.counter, (out.folds, out.lanes, walk.slots, self._words))
        loader = sum(counters, Resources(lut=self._word_bits + 2 * out.lanes + 20, ff=memory.width))
        constants = {
            "LAST_OUTPUTS": outputs - (out.folds - 1) * out.lanes,
            "LAST_WORDS": columns - (walk.slots - 1) * self._words,
            "LOAD_STEPS": out.folds * out.lanes * (walk.slots * self._words + is_trained),
        }
        if is_trained:
            constants |= {"BIAS_KINDS": 1, "BIAS_FOLDS": out.folds, "BIAS_UNIT": layer.bias_unit}
        return replace(
            kernel,
            logic=kernel.logic + loader,
            constants=kernel.constants | constants,
            types=self._with_weights(kernel, "trained_weights" if is_trained else "weights_in_ram"),
            tables=() if is_trained else kernel.tables,
            buffers=(memory, *[biases] * is_trained, *kernel.buffers),
            loads=Bursts(Image(size, words), np.array([0]), np.array([size]), is_trained),
        )
