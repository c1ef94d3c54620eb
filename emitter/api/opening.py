"""Data that is opened for the user, with no model in view."""

from __future__ import annotations

from typing import Any

from emitter.data import loading
from emitter.data.dataset import Dataset, naming
from emitter.data.photos import Photos


def load_data(source: Any, label: str | int | None = None) -> Dataset:
    """A `Dataset` from a name, a path, an object in memory, or a pair of samples and labels.

    Names are `fashion-mnist:train` and the like. An object is an array, a tensor, a DataFrame, a
    Series, a torch DataLoader or Dataset, an XGBoost DMatrix, a PIL image, or a list of images or
    their paths. `label` is a table's column of labels, by name or position. docs/data.md lists the
    kinds of file.

    Only a model that resizes has a rule for transparent pixels, so they are refused here: give
    `train` or `predict` such images themselves.
    """
    data = loading.load_data(source, label)
    if isinstance(data.samples, Photos):
        with naming(data.name):
            data.samples.require_opaque()
    return data
