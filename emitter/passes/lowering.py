"""The passes in order, and the choice of precision."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from emitter import graph, kernels, real, reference
from emitter.errors import EmitterError
from emitter.fixed import Array
from emitter.ir import Encoding, Model, Node
from emitter.kernels.classify import winner
from emitter.packing import encode
from emitter.passes.fold import scales_into_weights
from emitter.passes.prune import drop_padding_taps
from emitter.passes.quantise import Quantiser, Scaled, calibrate

log = logging.getLogger(__name__)

PASSES = (drop_padding_taps, scales_into_weights)

AGREEMENT = 0.999
_PRECISIONS = (16, 20, 24, 28)
# Fewer samples than this cannot show 99.9% agreement, so the narrow precisions are not tried.
_CONVINCING_SAMPLES = 2000
# A head that is fitted on integer features needs only these many bits of them.
FEATURE_PRECISION = 10
# Enough for a network whose head is fitted afterwards, or that was trained on this grid.
TRAINED_PRECISION = 14


class Lowering:
    """A real-valued graph, simplified and calibrated on `samples`, ready to be quantised."""

    def __init__(self, output: real.Op, encoding: Encoding, samples: Array) -> None:
        for rule in PASSES:
            output = graph.rewrite(output, rule)
        self.real, self.encoding, self.samples = output, encoding, samples
        self._peaks = calibrate(output, samples)
        source = kernels.Source("input", (), graph.ordered(output)[0].shape, encoding.dtype)
        self._source = Scaled(source, 1 if encoding.gain is None else 1 / float(encoding.gain))

    def quantise(self, precision: int, output_precision: int | None = None) -> Features:
        """The graph's output as integers, before any head."""
        if not 2 <= precision <= _PRECISIONS[-1]:
            raise EmitterError(f"precision must be from 2 to {_PRECISIONS[-1]} bits, not {precision}")
        quantiser = Quantiser(self.real, self._source, self._peaks, precision)
        return Features(*quantiser.result(self.real, output_precision), self.real, self.encoding)

    def agreeing(self, build: Callable[[Features], Model], labels: Array, precision: int | None) -> Model:
        """The narrowest model whose labels agree with the float model's `labels`."""
        ladder = _PRECISIONS if len(labels) >= _CONVINCING_SAMPLES else _PRECISIONS[-1:]
        for bits in [precision] if precision else ladder:
            model = build(self.quantise(bits))
            outputs = reference.run(model.output, encode(self.samples, **vars(self.encoding)))
            agreement = float(np.mean(winner(model.margins(outputs)) == labels))
            if agreement >= AGREEMENT:
                break
        log.log(
            logging.INFO if agreement >= AGREEMENT else logging.WARNING,
            "%d-bit precision: %.2f%% of %d calibration labels agree with floating point",
            bits,
            100 * agreement,
            len(labels),
        )
        model.notes.update(precision=bits, agreement=agreement)
        return model


@dataclass(frozen=True)
class Features:
    """Integer layers up to some vector, in units of `step`, and the real graph that they follow."""

    node: Node
    step: float
    real: real.Op
    encoding: Encoding

    def of(self, samples: Array) -> Array:
        """The integer features of `samples`."""
        return reference.run(self.node, encode(samples, **vars(self.encoding)))

    def model(self, name: str, classes: tuple[Any, ...] = (), **rest: Any) -> Model:
        """A model with these values as its margins, and a label if there are `classes`."""
        last = kernels.Classify("label", (self.node,)) if classes else self.node
        sink = kernels.Sink("output", (last,))
        return Model(name, sink, self.encoding, self.step, self.real, classes, **rest)
