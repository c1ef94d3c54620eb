"""An ADMM-trained network as a model, whose kernel loads its weights at run time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from emitter import kernels
from emitter.admm.arithmetic import Fixed
from emitter.admm.formats import (
    SAMPLE_TYPE,
    VALUE_BITS,
    VALUE_FRACTION,
    WEIGHT_BITS,
    WEIGHT_FRACTION,
)
from emitter.ir.contract.heads import Formats, layers_in, logit_scale
from emitter.ir.model import Features, Model
from emitter.passes.assembly import assemble, scores_of
from emitter.passes.heads import scores_on
from emitter.support.fixed import Array, nearest

FORMATS = Formats(SAMPLE_TYPE, VALUE_BITS, VALUE_FRACTION, WEIGHT_BITS, WEIGHT_FRACTION)


def to_words(weights: Sequence[Array]) -> Array:
    """Weights as the solver kernel writes them: by layer, then output, each output's bias last."""
    return np.concatenate([nearest(w.T * 2.0**WEIGHT_FRACTION).ravel() for w in weights]).astype(
        "<i4"
    )


def from_words(words: Array, sizes: Sequence[int]) -> list[Array]:
    return [layer.T * 2.0**-WEIGHT_FRACTION for layer in layers_in(words, list(sizes))]


def weights_of(model: Model) -> list[Array]:
    """The weights of a model that `head_on` made."""
    layers = [conv for conv in model.find(kernels.Conv) if conv.loadable_bits]
    return [np.vstack([c.weights[:, 0, 0].T, c.bias]) * 2.0**-WEIGHT_FRACTION for c in layers]


def head_on(
    scaled: Features, weights: Sequence[Array], classes: tuple[Any, ...], name: str
) -> Model:
    """A classifier of `scaled` features, with the solver's `weights`."""
    for w in weights:
        Fixed().weight(w.astype(float))  # refuses one that is beyond the format
    margins = scores_on(scaled, weights, FORMATS, logit_scale(len(classes)))
    return assemble(margins, name, scores_of(classes), scaled)
