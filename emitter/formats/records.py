"""The names under which the model file holds each class and field.

They belong to the format, and stay when the code is renamed: write `stored=attribute` then.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from emitter import kernels
from emitter.ir import real
from emitter.ir.contract import Decoding, Encoding
from emitter.ir.model import Features, Model
from emitter.ir.trees import Trees
from emitter.ir.windows import Axis, Window


class Record(NamedTuple):
    make: Callable[..., Any]
    fields: str

    @property
    def attributes(self) -> dict[str, str]:
        """By stored name."""
        return {word.split("=")[0]: word.split("=")[-1] for word in self.fields.split()}


def _vertex(make: Callable[..., Any], fields: str = "") -> Record:
    return Record(make, f"name inputs {fields}")


RECORDS = {
    "Model": Record(Model, "name output real encoding decoding backbone baseline notes"),
    "Features": Record(Features, "node step real encoding"),
    "Encoding": Record(
        Encoding,
        "shape dtype layout centre gain clips feature_names categories takes_codes extractor "
        "resizes",
    ),
    "Decoding": Record(Decoding, "step task link classes cut complement"),
    "Window": Record(Window, "rows columns"),
    "Axis": Record(Axis, "size kernel stride before outputs"),
    # The integer graph.
    "Source": _vertex(kernels.Source, "shape dtype"),
    "Conv": _vertex(kernels.Conv, "window weights bias bias_unit loadable_bits"),
    "Activation": _vertex(kernels.Activation, "scale gain bias shift slope slope_shift clamp"),
    "Rescale": _vertex(kernels.Rescale, "gain bias shift dtype"),
    "Sign": _vertex(kernels.Sign, "threshold invert"),
    "Pool": _vertex(kernels.Pool, "window maximum row_gain column_gain"),
    "Concat": _vertex(kernels.Concat),
    "Flatten": _vertex(kernels.Flatten),
    "Leading": _vertex(kernels.Leading, "channels"),
    "Forest": _vertex(
        kernels.Forest, "splits feature threshold missing_left left right has_missing groups"
    ),
    "LeafSum": _vertex(kernels.LeafSum, "leaves values base node_ids tree_ids"),
    "Classify": _vertex(kernels.Classify, "cut"),
    "Sink": _vertex(kernels.Sink),
    # The real-valued graph.
    "real.Input": _vertex(real.Input, "size centre"),
    "real.Conv": _vertex(real.Conv, "window weights"),
    "real.Elementwise": _vertex(real.Elementwise, "scale bias slope low high"),
    "real.Sign": _vertex(real.Sign, "scale bias"),
    "real.Pool": _vertex(real.Pool, "window maximum row_divisors column_divisors"),
    "real.Concat": _vertex(real.Concat),
    "real.Flatten": _vertex(real.Flatten),
    "real.Trees": _vertex(
        Trees,
        "roots groups node_ids left right feature threshold missing_left values base comparison",
    ),
}
