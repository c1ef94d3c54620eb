"""A `torch.nn.Module` with its preprocessing and its examples, read into the real-valued graph."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from emitter.data.conforming import Inputs, naming
from emitter.data.dataset import Dataset
from emitter.formats.pytorch.examples import (
    PerChannel,
    Reading,
    by_channel,
    default_scale,
    numbers,
    readings,
)
from emitter.formats.pytorch.recording import Step, record
from emitter.formats.pytorch.running import Misfit, Runner, kind_of
from emitter.formats.pytorch.tracing import trace
from emitter.formats.pytorch.values import Value
from emitter.ir import real
from emitter.ir.contract import Encoding
from emitter.ir.contract.encoding import Layout
from emitter.passes.calibration import spaced
from emitter.passes.fold import Sum
from emitter.support.errors import EmitterError
from emitter.support.fixed import Array
from emitter.support.progress import progress

log = logging.getLogger(__name__)

_TRACED_SAMPLES, _LARGE_SAMPLE = 4, 1 << 14
_BATCH_VALUES = 1 << 18
# A feature is sent less its centre where that is this many times its own range.
_FAR_FROM_ZERO = 128
_LEFT_OUT = "; one column was taken for the labels, so pass (table, labels) to keep it"


def _centre(samples: Array, mean: Array) -> Array | None:
    """For each feature that keeps far from 0, a value near it: the user's `mean`, if that is."""
    ends = np.array([samples.min((0, 1, 2)), samples.max((0, 1, 2))], float)
    centre = np.zeros_like(mean)
    for near in (ends[0], mean):
        distance = np.abs(ends - near).max(0)
        centre = np.where((distance > 0) & (np.abs(near) > _FAR_FROM_ZERO * distance), near, centre)
    return centre if centre.any() else None


class Network:
    """The module takes (samples × scale − mean) / std. See `convert` for the arguments."""

    encoding: Encoding

    def __init__(
        self,
        module: nn.Module,
        data: Dataset,
        scale: PerChannel | None = None,
        mean: PerChannel = 0,
        std: PerChannel = 1,
        layout: Layout | None = None,
    ) -> None:
        if layout not in (None, "HWC", "CHW"):
            raise EmitterError(f'layout must be "HWC" or "CHW", not {layout!r}')
        self._exact, self._own = Runner(module, exact=True), Runner(module, exact=False)
        for name, tensor in self._exact.module.state_dict().items():
            if isinstance(tensor, Tensor) and not tensor.isfinite().all():
                raise EmitterError(f"the weights {name!r} hold NaN or infinity")
        inputs = Inputs.of(data)
        x = numbers(inputs, data.name)
        self._names = inputs.feature_names
        self._stated = {"scale": 1 if scale is None else scale, "mean": mean, "std": std}
        misfits = []
        for reading in readings(x, layout):
            try:
                steps = self._start(x, reading)
                break
            except Misfit as misfit:
                misfits.append(misfit)
        else:
            is_short = data.is_table and data.x.shape[1] > x.shape[1]
            raise EmitterError(f"{misfits[0]}{_LEFT_OUT * is_short}") from misfits[0]
        if rescaled := scale is None and (usual := default_scale(inputs, x, steps)) != 1:
            self._stated["scale"] = usual
        if (refined := reading.refined(steps)) != reading or rescaled:
            steps = self._start(x if refined == reading else x.reshape(len(x), -1), refined)
        if x.dtype == np.uint8 and scale is None:
            shape = "×".join(map(str, self.encoding.sample_shape))
            log.info("the module gets uint8 samples of %s times %.6g", shape, self._scale[0])
        self._trace(steps)

    def _start(self, x: Array, reading: Reading) -> list[Step]:
        """Take the examples this way, and record the module on a few."""
        dtype = "uint8" if x.dtype == np.uint8 else "int32"
        encoding = Encoding(reading.frame, dtype, reading.layout, feature_names=self._names)
        with naming("the examples"):
            self.samples = encoding.arrange(x)
        self._scale, self._mean, self._std = (
            by_channel(values, what, reading.frame[2], self._names)
            for what, values in self._stated.items()
        )
        centre = None if dtype == "uint8" else _centre(self.samples, self._mean / self._scale)
        self.encoding, self._reading = replace(encoding, centre=centre), reading
        count = 2 if x[0].size > _LARGE_SAMPLE else _TRACED_SAMPLES
        self._witnesses = np.resize(spaced(self.samples, count), (count, *reading.frame))
        return record(self._exact, self._inputs(self._witnesses))

    def _inputs(self, samples: Array) -> Array:
        """Arranged samples as the module takes them."""
        values = (samples.astype(float) * self._scale - self._mean) / self._std
        if self._reading.given_layout == "CHW":
            values = values.transpose(0, 3, 1, 2)
        return values.reshape(len(samples), *self._reading.given)

    def _trace(self, steps: list[Step]) -> bool:
        centre = self.encoding.centre
        source = real.Input("input", (), self.encoding.shape, centre)
        bias = ((0 if centre is None else centre) * self._scale - self._mean) / self._std
        first = Value(Sum({source: self._scale / self._std}, bias), steps[0].seen)
        if self._reading.given_layout == "HWC":
            first = first.with_sum(first.sum.flatten("flatten"))
        elif not first.is_map:
            first = replace(first.flattened("flatten"), seen=first.seen)
        self.graph, self.link, has_ties = trace(steps, first, source, self._witnesses)
        self._output_shape = [size for size in steps[-1].seen.shape[1:] if size > 1]
        return has_ties

    @property
    def notes(self) -> dict[str, Any]:
        """What the model's own layers no longer show."""
        notes: dict[str, Any] = {}
        if (self._scale != self._std).any() or self._mean.any():
            used = {"scale": self._scale, "mean": self._mean, "std": self._std}
            notes["preprocessing"] = {key: values.tolist() for key, values in used.items()}
        if len(self._output_shape) > 1:
            notes["output_shape"] = self._output_shape
        return notes

    def reread(self, samples: Array) -> bool:
        self._witnesses = np.concatenate([self._witnesses, samples])
        return self._trace(record(self._exact, self._inputs(self._witnesses)))

    def outputs(self, samples: Array, exact: bool = False) -> Array:
        runner, linked = self._exact if exact else self._own, []

        def watch(operator: Any, args: Any, _: Any, run: Callable[[], Any]) -> Any:
            if kind_of(operator) == self.link:
                linked.append(args[0].clone())
            return run()

        # A lone sample would lose its batch axis to a bare squeeze().
        padded = samples if len(samples) > 1 else np.concatenate([samples, samples])
        batches = np.array_split(
            padded, max(1, min(padded.size // _BATCH_VALUES, len(padded) // 2))
        )
        rows = []
        for batch in progress(batches, "PyTorch"):
            (result,) = tree_leaves(runner(runner.tensor(self._inputs(batch)), watch))
            margins = linked.pop() if linked else result
            if margins.numel() != len(batch) * self.graph.shape[2]:
                raise EmitterError("the size of the module's output depends on that of the batch")
            rows.append(margins.reshape(len(batch), -1).double().numpy())
            linked.clear()
        return np.concatenate(rows)[: len(samples)]
