"""Converts a user's own `torch.nn.Module`."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from math import frexp
from typing import Any

import numpy as np
import torch
from torch import nn

from emitter import real
from emitter.data.conforming import Examples, as_images, encode_for
from emitter.data.dataset import Dataset
from emitter.data.loading import load_data
from emitter.errors import EmitterError
from emitter.fixed import Array
from emitter.frontends.boosters import Saved, booster_predict, is_booster
from emitter.frontends.tracing import trace
from emitter.ir import Encoding, Model
from emitter.kernels.classify import winner
from emitter.passes.fold import Sum
from emitter.passes.lowering import FEATURE_PRECISION, TRAINED_PRECISION, Lowering
from emitter.progress import progress

_TRACED_SAMPLES = 4
_BATCH_VALUES = 1 << 18
# Real-valued inputs go in as int32, with the examples' largest magnitude at this bit.
_INPUT_PRECISION = 23

PerChannel = float | Sequence[float]


class Network:
    """A module with its preprocessing, traced and calibrated on example data."""

    def __init__(
        self,
        module: nn.Module,
        data: Dataset,
        scale: float | None,
        mean: PerChannel,
        std: PerChannel,
    ) -> None:
        self._module = copy.deepcopy(module).cpu().eval()
        self._flat = data.x.ndim == 2
        if self._flat or data.x.dtype.kind == "f":
            if data.is_table or data.x.ndim not in (2, 4):
                raise EmitterError("real-valued examples must be an array, N×features or N×C×H×W")
            samples = data.x[:, None, None] if self._flat else data.x.transpose(0, 2, 3, 1)
        else:
            samples = as_images(data)
        encoding = Encoding("uint8")
        if samples.dtype != np.uint8:
            peak = float(np.abs(samples).max())
            encoding = Encoding("int32", gain=np.array(2.0 ** (_INPUT_PRECISION - frexp(peak)[1])))
            encode_for(encoding, samples)
        if scale is None:
            scale = 1 / 255 if encoding.dtype == "uint8" else 1
        source = real.Input("input", (), samples.shape[1:])
        try:
            offset, spread = (
                np.broadcast_to(np.asarray(v, float), source.shape[2]) for v in (mean, std)
            )
        except ValueError as error:
            raise EmitterError(f"mean and std must have 1 or {source.shape[2]} values") from error
        self._scale, self._bias = scale / spread, -offset / spread
        first = Sum({source: self._scale}, self._bias)
        traced = np.resize(samples[:_TRACED_SAMPLES], (_TRACED_SAMPLES, *source.shape))
        self.lowering = Lowering(
            trace(self._module, source, first, traced, self._flat), encoding, samples
        )

    @torch.no_grad()
    def outputs(self) -> Array:
        """What the module itself gives for the examples."""
        samples, rows = self.lowering.samples, []
        dtype = next(self._module.parameters(), torch.empty(0)).dtype
        size = max(1, _BATCH_VALUES // samples[0].size)
        for start in progress(range(0, len(samples), size), "PyTorch"):
            x = torch.tensor(samples[start : start + size] * self._scale + self._bias).to(dtype)
            x = x.flatten(1) if self._flat else x.permute(0, 3, 1, 2).contiguous()
            rows.append(self._module(x).flatten(1).double().numpy())
        return np.concatenate(rows)


def convert(
    module: nn.Module,
    example_data: Any,
    head: Any = "linear",
    *,
    scale: float | None = None,
    mean: PerChannel = 0,
    std: PerChannel = 1,
    precision: int | None = None,
    classes: Sequence[Any] | None = None,
    name: str | None = None,
) -> Model:
    """The integer form of `module`, ready for `emit`, `predict` or `save`.

    `example_data` is uint8 images, N×H×W or N×H×W×C, for a module that takes
    (pixels × scale − mean) / std; `scale` defaults to 1/255, and all three become part of the
    model. It may instead be the real-valued tensor that the module takes.

    `head` is `"linear"` when the module's outputs are the class scores. With `"xgboost"` or
    `"admm"` they are features, and that head is fitted on their integer form, so the examples need
    labels. It may also be an XGBoost model that was fitted on the module's outputs.

    An imported head gets the narrowest precision at which 99.9% of the examples keep their label,
    unless `precision` gives the bits. `classes` names the scores of a linear head.
    """
    if not isinstance(module, nn.Module):
        raise EmitterError(f"convert takes a torch.nn.Module, not a {type(module).__name__}")
    if not is_booster(head) and head not in ("linear", "xgboost", "admm"):
        raise EmitterError(
            f'head must be "linear", "xgboost", "admm" or an XGBoost model, not {head!r}'
        )
    data, name = load_data(example_data), name or type(module).__name__
    network = Network(module, data, scale, mean, std)
    lowering = network.lowering
    if is_booster(head):
        saved = Saved.of(head)
        saved.on(lowering.features(TRAINED_PRECISION), name)  # refuses trees that do not match
        labels = winner(booster_predict(np.frombuffer(saved.raw, np.uint8), network.outputs()))
        return lowering.agreeing(
            lambda bits: saved.on(lowering.features(bits), name), labels, precision
        )
    if head == "linear":
        names = _class_names(classes, data, lowering.real.shape[2])
        return lowering.agreeing(
            lambda bits: lowering.classifier(bits, name, names),
            winner(network.outputs()),
            precision,
        )

    examples = replace(Examples.of(data), x=lowering.samples)
    features = lowering.features(precision or TRAINED_PRECISION, FEATURE_PRECISION)
    if head == "xgboost":
        from emitter.models.boosting import Boosting, fit_trees

        return fit_trees(features, examples, Boosting(), name)
    from emitter.admm.training import train_admm

    return train_admm((examples.x, data.y), features=features, name=name).model


def _class_names(given: Sequence[Any] | None, data: Dataset, scores: int) -> tuple[Any, ...]:
    """The user's names, else the examples' own if they name every class, else numbers."""
    count = max(2, scores)
    if given is not None:
        if len(given) != count:
            raise EmitterError(f"the module scores {count} classes, but {len(given)} are named")
        return tuple(np.asarray(given).tolist())
    found = np.unique(data.y).tolist() if data.y is not None and data.y.dtype.kind == "U" else []
    return tuple(found if len(found) == count else range(count))
