"""A model's contract in words, for `top.h` and the project's README."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from emitter.hardware.pipeline import Pipeline, Ports
from emitter.hls.kernel import Wire
from emitter.ir.contract import Encoding
from emitter.ir.contract.heads import Formats
from emitter.ir.model import Model
from emitter.ir.trees import Trees

# Longer lists are in contract.json alone.
_MOST_LISTED = 256
_LINKS = {
    "identity": "the margin itself",
    "exp": "exp(margin)",
    "expm1": "exp(margin) - 1",
    "gaps": "the first margin, then each value before plus softplus(margin) + 1e-6",
    "sigmoid": "1 / (1 + exp(-margin))",
    "softmax": "the softmax of the margins",
    "log_softmax": "the log-softmax of the margins",
    "step": "1 for a positive margin, else 0",
    "sort": "the margins in ascending order",
}


def _quoted(name: Any) -> str:
    """A user's text with nothing that C++, Markdown or a shell would act on."""
    if not isinstance(name, str):
        return str(name)
    return '"' + re.sub(r"[^\w .,:;=+/-]", lambda match: f"\\x{{{ord(match[0]):x}}}", name) + '"'


def _numbered(names: Any) -> str:
    listed = ", ".join(
        f"{code} = {_quoted(name)}" for code, name in enumerate(names[:_MOST_LISTED])
    )
    return listed + ", and more in contract.json" * (len(names) > _MOST_LISTED)


def _listed(values: list[float]) -> str:
    text = ", ".join(f"{value:.7g}" for value in values[:_MOST_LISTED])
    return f"{values[0]:.7g}" if len(set(values)) == 1 else f"[{text}]"


def _sizes(shape: Any) -> str:
    return " x ".join(str(int(size)) for size in shape)


def _formula(centre: float, gain: float) -> str:
    moved = f"(x {'+' if centre < 0 else '-'} {abs(centre)!r})" if centre else "x"
    return f"round({moved} * {gain!r})"


def describe_input(model: Model) -> Iterator[str]:
    encoding = model.encoding
    channels = encoding.shape[2]
    if encoding.is_image:
        yield (
            f"A frame is {_sizes(encoding.shape)} {encoding.dtype} values, by row, then "
            "column, then channel."
            + " The original model's samples have their channels first."
            * (encoding.layout == "CHW" and channels > 1)
        )
    else:
        yield f"A frame is {channels} {encoding.dtype} features, in order."
    if encoding.resizes:
        grey = "RGB becomes (299 R + 587 G + 114 B + 500) / 1000, rounded down."
        yield (
            "A photo of any size is turned as its EXIF data says, laid on white, and stretched "
            "whole to that size: each pixel is the mean of the area that it covers, with halves "
            f"rounded up. {grey if channels == 1 else 'Grey is repeated in each channel.'}"
        )
    if encoding.extractor:
        yield f"They are what {encoding.extractor} makes of an image."

    formulas: list[str] = []
    if encoding.dtype == "float32":
        yield "Each is sent as its IEEE 754 bits, and NaN is a missing value."
    elif encoding.gain is None:
        yield "Each is sent as it is: the kernel does any scaling."
        if preprocessing := model.notes.get("preprocessing"):
            scale, mean, std = (_listed(preprocessing[key]) for key in ("scale", "mean", "std"))
            yield f"The original module took (x * {scale} - {mean}) / {std}, which is built in."
    else:
        centres = np.broadcast_to(
            0 if encoding.centre is None else encoding.centre, np.shape(encoding.gain)
        )
        formulas = list(map(_formula, centres.ravel().tolist(), np.ravel(encoding.gain).tolist()))
        edge = "clipped to" if encoding.clips else "which must fit"
        if len(set(formulas)) == 1:
            yield f"Each value x is sent as {formulas[0]}, {edge} {encoding.dtype}."
            formulas = []
        else:
            yield f"Each value x is sent as round((x - centre) * gain), {edge} {encoding.dtype}."
    yield from _features(encoding, formulas)


def _features(encoding: Encoding, formulas: list[str]) -> Iterator[str]:
    names, count = encoding.feature_names, len(encoding.feature_names) or len(formulas)
    unit = "Channel" if encoding.is_image and count == encoding.shape[2] else "Feature"
    indices = sorted({*range(count), *map(int, encoding.categories)})
    for index in indices[:_MOST_LISTED]:
        facts = [_quoted(names[index])] if names else []
        if known := encoding.categories.get(str(index)):
            facts.append(f"a category's code ({_numbered(known)})")
        facts += formulas[index : index + 1]
        yield f"{unit} {index}: {'; '.join(facts)}."
    if len(indices) > _MOST_LISTED:
        yield f"The other {len(indices) - _MOST_LISTED} are in contract.json."


def describe_output(model: Model) -> Iterator[str]:
    decoding = model.decoding
    count = model.output.tensor.size - decoding.has_label
    steps = np.ravel(decoding.step).tolist()
    units = ", ".join(map(repr, steps[:_MOST_LISTED]))
    yield (
        f"A frame is {count} margin{'s' * (count > 1)}, in units of {units}"
        + " in turn" * (len(steps) > 1)
        + (", then the label's index." if decoding.has_label else ".")
    )
    if (
        not isinstance(model.real, Trees)
        and np.prod(shape := model.notes.get("output_shape", 0)) == count
    ):
        yield f"They are the module's {_sizes(shape)} output, its last axis fastest."
    if decoding.has_label:
        if count == 1:
            yield f"The index is 1 where the margin is above {decoding.cut:g}."
        if decoding.classes != tuple(range(len(decoding.classes))):
            yield f"Labels: {_numbered(decoding.classes)}."
    elif decoding.task == "multilabel" and decoding.link == "softmax":
        yield "Each label is 1 where its probability is above 0.5."
    elif decoding.task == "multilabel":
        yield f"Each label is 1 where its margin is above {decoding.cut:g}."
    answer = "prediction" if decoding.task == "regression" else "probability"
    link = "softmax" if (decoding.link, answer) == ("log_softmax", "probability") else decoding.link
    if link != "identity" or answer == "prediction":
        yield f"The {answer} is {_LINKS[link]}."


def describe_learner_output(sizes: list[int], formats: Formats) -> list[str]:
    return [
        f"A frame is the backbone's {sizes[0]} features, then {sizes[-1]} scores in units of "
        f"{2.0**-formats.value_fraction!r}.",
        "The scaling and the head lead the weights, as Head.words in the learner's "
        "deploy/contract/heads.py lays them out. Until its driver loads them, the head is random.",
        "With n classes, the label is the index of the largest of the first n scores, the "
        "earliest of equals.",
    ]


def describe_beats(wire: Wire, ports: Ports) -> Iterator[str]:
    if ports == "wires":
        yield f"They are the {wire.lanes} {wire.dtype} elements of an array."
        return
    yield (
        f"Each {wire.width}-bit AXI-Stream beat carries {wire.lanes} of them as {wire.dtype}, the "
        "first in its lowest bits" + (", then zeros." if wire.slots > wire.lanes else ".")
    )
    yield "In C++, value i of a packet is `.data.lane[i]`."
    if spare := -wire.run % wire.lanes:
        yield f"Each {wire.run} values are followed by {spare} of padding, to end on a beat."


def describe_control(pipeline: Pipeline) -> Iterator[str]:
    yield {
        "axi": "One run takes `frames` frames, and TLAST marks the last output beat of the last.",
        "stream": "It runs freely, and TLAST marks the last output beat of each frame. In C++, "
        "each call takes one frame.",
        "wires": "Each call takes one sample, and a new call can start in every cycle.",
    }[pipeline.ports]
    if pipeline.loaded:
        yield "Set `load` for the first run, and after any change to the weights."
    for process in pipeline.with_images:
        yield f"`{process.port}` is the address of a copy of {process.file}."
