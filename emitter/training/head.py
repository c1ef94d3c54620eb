"""Stage 2 of ReActXGB: the backbone in integers, and trees in place of its linear head."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from emitter import kernels
from emitter.data.dataset import Dataset
from emitter.formats.pytorch.network import Network
from emitter.ir import reference
from emitter.ir.contract import Encoding
from emitter.ir.model import Features, Model
from emitter.models.reactnet import ReActNet
from emitter.passes.assembly import backbone_of, scores_of
from emitter.passes.calibration import spaced
from emitter.passes.lowering import TRAINED_PRECISION, Lowering
from emitter.passes.transfer import with_earlier_stage
from emitter.support.fixed import Array
from emitter.training.augmentation import Augmentation, augmented, draw_noise
from emitter.training.boosting import Boosting, Rows, as_head, feature_values, fit_scores
from emitter.training.recipe import Recipe
from emitter.training.step import Labelled

# The trees are fitted on about this many images, and their rounds are chosen on a tenth as many.
_ROWS, _MOST_COPIES = 180_000, 24
_BLOCK_BYTES, _NOISE_IMAGES = 1 << 26, 256
_CALIBRATION_IMAGES = 4096


def _rows(features: Features, read: int, data: Labelled, wanted: int, recipe: Recipe) -> Rows:
    """The first `read` features of each image, and then of augmented copies: harder cases."""
    images, generator = data.images, torch.Generator().manual_seed(recipe.seed)
    copies = int(np.clip(wanted // len(images), 1, _MOST_COPIES))
    kinds = [Augmentation(), *[recipe.augmentation] * (copies - 1)]
    table = torch.cat([kind.draw(images, generator) for kind in kinds]).to(images.device)
    noise = draw_noise(_NOISE_IMAGES, images, generator).to(images.device)
    values = []
    for block in table.split(max(1, _BLOCK_BYTES // images[0].numel())):
        parts = [augmented(images, part, noise[: len(part)]) for part in block.split(len(noise))]
        values.append(feature_values(features, torch.cat(parts).cpu().numpy())[:, :read].copy())
    return Rows(np.concatenate(values), data.labels[table[:, 0]].cpu().numpy())


def with_trees(
    network: ReActNet,
    encoding: Encoding,
    training: Labelled,
    validation: Labelled,
    classes: tuple[Any, ...],
    recipe: Recipe,
    boosting: Boosting,
    name: str,
) -> Model:
    """The model, with the linear one as its baseline, and both validation scores in its notes."""
    examples = spaced(training.images.cpu().numpy(), _CALIBRATION_IMAGES)
    traced = Network(network, Dataset(examples), scale=1 / 255, layout="HWC")
    lowering = Lowering(traced.graph, encoding, traced.samples)
    linear = lowering.model(TRAINED_PRECISION, f"{name}-linear", scores_of(classes))
    features = backbone_of(linear)

    weight, bias = (tensor.detach().numpy() for tensor in network.head.parameters())
    read = np.flatnonzero(weight.any(0))[-1] + 1
    values = _rows(features, read, training, _ROWS, recipe).values
    held = _rows(features, read, validation, _ROWS // 10, recipe)
    booster = fit_scores(values, values @ weight[:, :read].T + bias, held, boosting)
    model = as_head(booster, features, classes, name)

    truth = validation.labels.cpu().numpy()
    right, linear_right = _labels(model, linear, validation) == truth
    notes = {
        "boosting": asdict(replace(boosting, rounds=booster.num_boosted_rounds())),
        "validation_images": len(validation.images),
        "validation_accuracy": float(right.mean()),
        "linear_validation_accuracy": float(linear_right.mean()),
        "validation_by_class": {
            str(classes[index]): float(right[truth == index].mean()) for index in np.unique(truth)
        },
    }
    wider = with_earlier_stage(features, partial(lowering.features, TRAINED_PRECISION, None))
    return replace(model, backbone=wider, baseline=replace(linear, backbone=wider), notes=notes)


def _labels(first: Model, second: Model, data: Labelled) -> Array:
    """Of two heads, in one pass through the backbone that they share."""
    both = kernels.Concat("both", (first.output, second.output))
    outputs = reference.run(both, first.encoding.quantise(data.images.cpu().numpy()))
    return outputs.reshape(len(outputs), 2, -1)[..., -1].T
