"""Centres and scales each input column, by figures taken from the training data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from emitter.admm import blocks
from emitter.admm.arithmetic import Fixed, Float
from emitter.admm.formats import SAMPLE_TYPE, VALUE_FRACTION
from emitter.admm.network import FORMATS
from emitter.data.dataset import naming
from emitter.ir.contract import Encoding
from emitter.ir.contract.scaling import Affine, standardising
from emitter.ir.model import Features
from emitter.passes.heads import flattened, real_scaling, rescaled
from emitter.support.fixed import Array

_UNIT = 2**VALUE_FRACTION
_LOW, _HIGH = int(np.iinfo(SAMPLE_TYPE).min), int(np.iinfo(SAMPLE_TYPE).max)


@dataclass(frozen=True)
class Scaling:
    """(x − centre) × gain. Integer inputs are scaled `in_kernel`, and real ones by the host."""

    centre: Array
    gain: Array
    in_kernel: bool

    @classmethod
    def of(cls, x: Array, in_kernel: bool) -> Scaling:
        read = partial(blocks.read, x)
        with naming("the data"):
            return cls(*standardising(read, len(x), in_kernel, blocks.in_parallel), in_kernel)

    @cached_property
    def affine(self) -> Affine:
        """The form that a kernel has."""
        return Affine.of(self.centre, self.gain, VALUE_FRACTION)

    def _on_host(self, raw: Encoding) -> Encoding:
        gain = self.gain * _UNIT
        return replace(raw, dtype=SAMPLE_TYPE, centre=self.centre, gain=gain, clips=True)

    def integers(self, rows: Array) -> Array:
        """Flat `rows` as the solver kernel reads them."""
        if self.in_kernel:
            return self.affine.apply(rows, SAMPLE_TYPE)
        return self._on_host(Encoding((1, 1, len(self.gain)), SAMPLE_TYPE)).quantise(rows)

    def apply(self, rows: Array, math: Float) -> Array:
        if isinstance(math, Fixed):
            return self.integers(rows) / _UNIT
        # Centred in the data's own precision, which a column far from zero may need.
        scaled = rows - self.centre.astype(np.result_type(rows.dtype, math.dtype))
        scaled *= self.gain.astype(scaled.dtype)
        return np.clip(scaled, _LOW / _UNIT, _HIGH / _UNIT, out=scaled).astype(
            math.dtype, copy=False
        )

    def attach(self, raw: Features) -> Features:
        """The scaled form of a vector of features."""
        flat = flattened(raw)
        scaled = real_scaling(flat, self.gain, -self.centre * self.gain, FORMATS)
        if self.in_kernel:
            return replace(scaled, node=rescaled(flat, self.affine, FORMATS).node)
        return replace(scaled, encoding=self._on_host(raw.encoding))
