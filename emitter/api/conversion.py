"""Converts a user's own `torch.nn.Module`, under any kind of head."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from torch import nn

from emitter.data.conforming import training_labels, true_labels
from emitter.data.dataset import Dataset
from emitter.data.loading import load_data
from emitter.formats.pytorch.examples import PerChannel
from emitter.formats.pytorch.network import Network
from emitter.formats.registry import is_booster
from emitter.formats.xgboost.boosters import Saved
from emitter.ir.contract import Decoding
from emitter.ir.contract.decoding import Link
from emitter.ir.contract.encoding import Layout
from emitter.ir.model import Model
from emitter.passes.calibration import spaced
from emitter.passes.checking import Check
from emitter.passes.lowering import FEATURE_PRECISION, TRAINED_PRECISION
from emitter.support.errors import EmitterError

_HEADS = ("linear", "none", "xgboost", "admm")
_MOST_LABELLED = 512


def convert(
    module: nn.Module,
    example_data: Any,
    head: Any = "linear",
    *,
    scale: PerChannel | None = None,
    mean: PerChannel = 0,
    std: PerChannel = 1,
    layout: Layout | None = None,
    precision: int | None = None,
    classes: Sequence[Any] | Mapping[Any, Any] | None = None,
    name: str | None = None,
) -> Model:
    """The integer form of `module`, checked against it, and ready for `emit`, `predict` or `save`.

    The module takes (examples × scale − mean) / std, and all three become part of the model.
    Integer images are pixels, N×H×W or N×H×W×C, and `scale` is 1/255 for them, unless the module
    divides by that itself. Tables and real-valued examples are in the module's own layout, and
    `scale` is 1. `layout` is `"HWC"` or `"CHW"`, for four-axis examples that are the other way
    round.

    `head` is `"linear"` when the module's outputs are class scores, which `classes` names. A module
    with one output and no `classes` is a regressor, and `"none"` makes any module one. With
    `"xgboost"` or `"admm"` the outputs are features, and that head is fitted on their integer form,
    so the examples need labels. `head` may also be an XGBoost model that was fitted on the outputs.

    The model gets the narrowest precision at which it gives the module's outputs, and is refused if
    there is none. `precision` sets the bits instead. `model.notes` has what the check found.
    """
    if not isinstance(module, nn.Module):
        raise EmitterError(f"convert takes a torch.nn.Module, not a {type(module).__name__}")
    if not is_booster(head) and not (isinstance(head, str) and head in _HEADS):
        choices = ", ".join(f'"{known}"' for known in _HEADS)
        raise EmitterError(f"head must be {choices} or an XGBoost model, not {head!r}")
    if classes is not None and head != "linear":
        raise EmitterError('classes name the scores of a module with head="linear"')
    if isinstance(example_data, tuple) and len(example_data) == 1:  # as torch.export takes them
        (example_data,) = example_data
    data = load_data(example_data)
    network = Network(module, data, scale, mean, std, layout)
    model = _with_head(network, data, head, classes, precision, name or type(module).__name__)
    model.notes.update(network.notes)
    return model


def _with_head(
    network: Network, data: Dataset, head: Any, classes: Any, precision: int | None, title: str
) -> Model:
    if head in ("linear", "none"):
        values = Decoding(1, link=network.link)
        meaning = _meaning(network, classes, data) if head == "linear" else values
        check = Check(network, compared=meaning.has_label)
        return check.narrowest(
            lambda lowering, bits: lowering.model(bits, title, meaning), precision
        )

    if network.link != "identity":
        raise EmitterError(f"a head cannot read the output of a {network.link}: leave that out")
    check = Check(network, compared=False)
    if is_booster(head):
        saved = Saved.of(head)
        return check.narrowest(
            lambda lowering, bits: saved.as_head(lowering.features(bits), title), precision
        )
    found, indices = training_labels(data)
    bits = TRAINED_PRECISION if precision is None else precision
    features = check.confirm_graph().features(bits, FEATURE_PRECISION)
    if head == "xgboost":
        from emitter.training.boosting import Rows, as_head, feature_values, fit_labels

        rows = Rows(feature_values(features, network.samples), indices)
        return as_head(fit_labels(rows, len(found)), features, found, title)
    from emitter.training.admm import train_admm

    return train_admm(data, features=features, name=title).model


def _meaning(network: Network, given: Any, data: Dataset) -> Decoding:
    """Classes have the user's names, else the examples' own if those name all, else numbers."""
    scores, count = network.graph.shape[2], max(2, network.graph.shape[2])
    if given is None and scores == 1:
        return Decoding(1, link=network.link)
    names = _found_names(network, data) if given is None else _given_names(given)
    if len(names) != count:
        raise EmitterError(f"the module scores {count} classes, but {len(names)} are named")
    if scores == 1 and network.link in ("softmax", "log_softmax"):
        raise EmitterError(f"a {network.link} of one score is a constant, and tells no class")
    link: Link = "sigmoid" if scores == 1 or network.link == "sigmoid" else "softmax"
    return Decoding(1, "classification", link, tuple(names))


def _given_names(given: Any) -> list[Any]:
    """From names in order, or a mapping between names and indices, either way round."""
    if isinstance(given, Mapping):
        indices = list(range(len(given)))
        by_index = given if set(given) == set(indices) else {i: name for name, i in given.items()}
        if set(by_index) != set(indices):
            raise EmitterError(f"classes must have each index from 0 to {len(given) - 1}")
        given = [by_index[index] for index in indices]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise EmitterError(f"classes must be a name for each score, not {given!r}")
    return list(np.asarray(list(given)).tolist())


def _found_names(network: Network, data: Dataset) -> list[Any]:
    """Labels of text name the scores in sorted order, if the module's own answers bear that out."""
    y, scores = true_labels(data), network.graph.shape[2]
    if y is None:
        return list(range(scores))
    if y.dtype.kind != "U":
        is_one_hot = y.ndim == 2 and np.allclose(y.sum(1), 1) and y.min() >= 0
        if y.shape[1:] == (scores,) and not is_one_hot:
            raise EmitterError(
                f"the examples have {scores} targets each, so the outputs are not one class's "
                'scores: give head="none" for their values, or classes= for the largest'
            )
        return list(range(scores))
    names, truth = np.unique(y, return_inverse=True)
    if len(names) != scores or y.ndim > 1:
        return list(range(scores))
    from scipy.optimize import linear_sum_assignment

    chosen = spaced(np.arange(len(y)), _MOST_LABELLED)
    counts = np.zeros((scores, scores))
    np.add.at(counts, (network.outputs(network.samples[chosen]).argmax(1), truth[chosen]), 1)
    _, best = linear_sum_assignment(counts, maximize=True)
    if (
        counts[np.arange(scores), best].sum() - np.trace(counts)
        > len(chosen) / 4 + 2 * len(chosen) ** 0.5
    ):
        raise EmitterError(
            f"the module's scores are not in the labels' sorted order: give classes=, which seems "
            f"to be {names[best].tolist()}"
        )
    return list(names.tolist())
