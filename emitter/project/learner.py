"""Writes a learner: an inference project and a solver project, in one block design."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from emitter import kernels
from emitter.admm.costs import MASTERS
from emitter.admm.formats import MAX_FIXED_WIDTH
from emitter.admm.network import FORMATS, head_on
from emitter.admm.plan import Plan
from emitter.admm.problem import Problem
from emitter.admm.samples import Samples
from emitter.admm.scaling import Scaling
from emitter.admm.schedules import Schedule
from emitter.admm.split import Split, Splitter
from emitter.data.conforming import encoded, training_labels
from emitter.data.loading import load_data
from emitter.data.sources import input_files
from emitter.formats import modelfile
from emitter.formats.loading import load
from emitter.hardware.boards import Board, find_board
from emitter.hardware.figures import Report
from emitter.hardware.overrides import Overrides, read_overrides
from emitter.hls.names import identifier
from emitter.ir import real, reference
from emitter.ir.contract import Encoding, learning
from emitter.ir.model import Features, Model
from emitter.passes.assembly import assemble, backbone_of
from emitter.passes.heads import flattened, rescaled, scores_on
from emitter.project import deploy, folder
from emitter.project.description import describe_learner_output
from emitter.project.inference import render_project, stream_widths
from emitter.project.learner_report import summarise_learner
from emitter.project.render import Files, render
from emitter.project.schema import Manifest
from emitter.project.solver import render_solver, solver_interface
from emitter.project.stimuli import stimuli
from emitter.support.errors import EmitterError

_VECTOR_SAMPLES = 64
_LEAST_ROOM = 32  # classes, by default


def emit_learner(
    model: Any,
    data: Any,
    out: str | Path,
    *,
    hidden: int | Sequence[int] = (256,),
    max_classes: int | None = None,
    schedule: str | Schedule = "default",
    seed: int = 0,
    board: str | Path | Board | None = None,
    fps: float | None = None,
    pe: int | None = None,
    simd: int | None = None,
    clock: float | None = None,
    config: str | Path | Overrides | None = None,
    name: str = "learner",
    force: bool = False,
    precision: int | None = None,
) -> Report:
    """Write a design that learns new classes on `model`'s backbone, and return its report.

    `data` is like what the device will learn from: it supplies test vectors, and the solver is
    sized for as many samples. The device sets its classes and its scaling from what it sees.
    `max_classes` is 32 by default, or twice the data's if that is more. `hidden`, `schedule` and
    `seed` are as for `train_admm`. The `board`, a Zynq, is divided for the least product of a
    frame's time and a fit's; with `fps`, the solver gets all that this rate leaves. `pe` and
    `simd` fix the solver's array, for a design that leaves room.
    """
    chosen, overrides = None if board is None else find_board(board), read_overrides(config)
    if seed is None:
        raise EmitterError("a learner needs a seed, so that its fits can be repeated and verified")
    dataset = load_data(data)
    original = load(model, data=dataset, precision=precision)
    backbone = backbone_of(original)
    if not backbone.node.inputs:
        raise EmitterError(f"{original.name} has no layers before its head: use emit-admm")
    classes, labels = training_labels(dataset, backbone.encoding.feature_names)
    room = tuple(range(_room_for(len(classes), max_classes)))
    rows = encoded(backbone.encoding, dataset)
    picked = np.linspace(0, len(rows) - 1, min(len(rows), _VECTOR_SAMPLES)).astype(int)
    features = reference.run(backbone.node, rows[picked])
    few = Samples(backbone, features, labels[picked], room, Scaling.of(features, in_kernel=True))
    problem = few.problem(hidden, schedule, seed, fixed=True)

    inference = _inference_model(few, problem, original.name)
    plan = Plan(tuple(problem.sizes), problem.schedule)
    array = {key: size for key, size in {"pe": pe, "simd": simd}.items() if size is not None}
    split = Splitter(inference, plan, array, len(rows), clock, fps, overrides).fit(chosen)
    inference = replace(inference, name=f"{name} inference")
    target = split.design.target
    parts = {
        "inference": render_project(
            inference,
            split.design,
            stimuli(inference, rows[picked]),
            describe_learner_output(problem.sizes, FORMATS),
        ),
        "solver": render_solver(split.plan, problem, target, f"{name} solver", len(rows)),
    }
    untrained = head_on(few.scaled, problem.weights, room, f"{name} solver")
    parts["solver"][0][folder.MODEL_FILE] = modelfile.to_bytes(untrained)

    top = identifier(name, "top").removesuffix("_top")
    report = summarise_learner(name, split, *(own["report"] for _, own in parts.values()))
    manifest: Manifest = {"kind": "learner", "top": top, "seed": int(seed), "report": report}
    files: Files = {
        **_deployment(top, split, parts, inference, untrained),
        f"deploy/{learning.BACKBONE}": _backbone_file(backbone),
        "README.md": render("learner/README.md", top=top, report=report, plan=split.plan),
        "Makefile": render("learner/Makefile", parts=folder.PARTS),
    }
    for part, project in parts.items():
        files |= {f"{part}/{path}": content for path, content in folder.sealed(*project).items()}
    folder.write(out, files, manifest, force, input_files(model, dataset, config, board))
    return report


def _room_for(classes: int, wanted: int | None) -> int:
    if wanted is None:
        wanted = max(classes, min(max(_LEAST_ROOM, 2 * classes), MAX_FIXED_WIDTH))
    if not isinstance(wanted, int | np.integer) or not classes <= wanted <= MAX_FIXED_WIDTH:
        raise EmitterError(
            f"max-classes must be from the data's {classes} to {MAX_FIXED_WIDTH}, not {wanted!r}"
        )
    return int(wanted)


def _inference_model(few: Samples, problem: Problem, name: str) -> Model:
    """Sends the features and then the scores, so that one kernel serves fit and predict.

    Until a driver loads a head it has a random one, so that its test vectors try every score.
    """
    *hidden, last = problem.weights
    noise = np.random.default_rng(0).uniform(-1, 1, last.shape) / np.sqrt(len(last))
    flat = flattened(few.source)
    scaled = rescaled(flat, few.scaling.affine, FORMATS, loadable=True)
    scores = scores_on(scaled, [*hidden, noise], FORMATS)
    steps = [np.broadcast_to(x.step, x.node.tensor.size) for x in (flat, scores)]
    port = Features(
        kernels.Concat("features_and_scores", (flat.node, scores.node)),
        np.concatenate(steps),
        real.Concat("features_and_scores", (flat.real, scores.real)),
        flat.encoding,
    )
    return assemble(port, name)


def _backbone_file(backbone: Features) -> bytes:
    """The same for every learner on this backbone, which is how a saved head is matched to it."""
    return modelfile.to_bytes(assemble(backbone, "backbone", backbone=backbone))


def _deployment(
    top: str,
    split: Split,
    parts: dict[str, tuple[Files, Manifest]],
    inference: Model,
    untrained: Model,
) -> Files:
    """All that the board needs. The learner's driver works through those of the two kernels."""
    target, pipeline = split.design.target, split.design.pipeline
    tops = {part: own["top"] for part, (_, own) in parts.items()}
    cells = [
        deploy.Cell("inference", tops["inference"], "../inference", len(pipeline.with_images)),
        deploy.Cell("solver", tops["solver"], "../solver", MASTERS),
    ]
    scaled = Encoding((1, 1, split.plan.sizes[0]), FORMATS.sample_type)
    drivers = {
        "inference": deploy.driver(
            "inference",
            tops["inference"],
            target,
            parts["inference"][0],
            parts["inference"][1]["interface"],
            deploy.contract_json(inference.encoding, inference.decoding),
        ),
        "solver": deploy.driver(
            "solver",
            tops["solver"],
            target,
            parts["solver"][0],
            solver_interface(split.plan),
            deploy.contract_json(scaled, untrained.decoding),
        ),
    }
    features = inference.find(kernels.Rescale)[-1].operand
    facts = {
        "sizes": split.plan.sizes,
        "formats": FORMATS._asdict(),
        "feature_range": [features.low.min(), features.high.max()],
    }
    files = deploy.contract_sources() | {
        "block_design.tcl": deploy.block_design(top, target, cells, stream_widths(pipeline)),
        "driver.py": render("deploy/learner_driver.py", top=top),
        learning.FACTS: deploy.as_json(facts),
    }
    for part, (own, _) in parts.items():
        files |= {f"{part}/{path}": text for path, text in drivers[part].items()}
        files |= {path: content for path, content in own.items() if path.startswith("weights/")}
    return {f"deploy/{path}": content for path, content in files.items()}
