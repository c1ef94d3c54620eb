"""Writes an inference project."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from emitter import kernels
from emitter.data.loading import load_data
from emitter.data.sources import input_files
from emitter.formats import modelfile
from emitter.formats.loading import load
from emitter.hardware.boards import Board, find_board
from emitter.hardware.design import Design
from emitter.hardware.figures import Report
from emitter.hardware.fitting import fit
from emitter.hardware.overrides import Overrides, read_overrides
from emitter.hardware.pipeline import Pipeline, Ports
from emitter.hardware.summary import summarise
from emitter.hardware.timing import SPARE_STAGES
from emitter.hls.names import identifier
from emitter.ir import graph, reference
from emitter.ir.contract import Framing
from emitter.ir.model import Model
from emitter.ir.nodes import Node
from emitter.passes.unread import without_unread
from emitter.project import folder
from emitter.project.bodies import Body, register_names, stored_tables, top_parameters
from emitter.project.deploy import contract_json, deployment
from emitter.project.description import (
    describe_beats,
    describe_control,
    describe_input,
    describe_output,
)
from emitter.project.registers import Register, register_map
from emitter.project.render import Files, kernel_headers, numbers, render, with_scaffolding
from emitter.project.schema import FramingFields, Interface, Manifest
from emitter.project.stimuli import real_samples, stimuli
from emitter.support.fixed import Array

# Values in the largest tensor of one simulated call: frames share the cost of the call, while the
# streams still fit the cache.
_BATCH_VALUES = 1 << 15

log = logging.getLogger(__name__)

_TESTED_CLOCK = 333  # MHz: the slowest recurrence takes 2.9 ns, by Vitis's own delays


def emit(
    model: Any,
    out: str | Path,
    *,
    board: str | Path | Board | None = None,
    fps: float | None = None,
    clock: float | None = None,
    ports: Ports = "axi",
    data: Any = None,
    config: str | Path | Overrides | None = None,
    name: str | None = None,
    force: bool = False,
    **options: Any,
) -> Report:
    """Write `model` as a Vitis HLS project in `out`, and return its report.

    With `board`, the design is the fastest that fits it, or with `fps` the smallest that reaches
    that rate; `clock` is in MHz. With neither, it is the fastest on the smallest board that holds
    its weights. `ports` is `axi`, `stream` (free-running, with no registers) or `wires` (plain
    arrays, a sample a cycle). `config` overrides the folding of named layers. `data` supplies test
    vectors and calibrates a checkpoint. `force` replaces edited files. Other `options` go to
    `load`.
    """
    chosen, overrides = None if board is None else find_board(board), read_overrides(config)
    dataset = None if data is None else load_data(data)
    original = load(model, data=dataset, **options)
    loaded = original if ports == "axi" else _frozen(original)
    is_whole = loaded is original and not options.get("head")
    loaded = without_unread(loaded)
    if name:
        loaded = replace(loaded, name=name)
    samples, labels = real_samples(loaded, dataset)
    design = fit(loaded, chosen, clock, fps, overrides, ports)
    files, manifest = render_project(loaded, design, stimuli(loaded, samples))
    if samples is not None:
        manifest["examples"] = {"count": len(samples), "labels": labels.tolist()}
    # A project may be emitted anew from its own model file, which then stays the same model.
    own = Path(out, folder.MODEL_FILE).resolve()
    renews = isinstance(model, str | Path) and Path(model).resolve() == own and is_whole
    folder.write(
        out, files, manifest, force, input_files(None if renews else model, dataset, config, board)
    )
    fed = design.target.rate(design.dma_cycles or 1)
    if (board or fps) and fed < (fps or design.fps):
        log.warning("the DMA in deploy/ feeds at most %s frames/s", f"{fed:,.0f}")
    if design.target.clock > _TESTED_CLOCK:
        log.warning("above %d MHz a loop may miss II=1: `lint` lists those", _TESTED_CLOCK)
    return manifest["report"]


def _frozen(model: Model) -> Model:
    """With a trained head's weights built in, for a design that no host can load."""

    def rule(node: Node, _: bool) -> Node:
        if isinstance(node, kernels.Rescale):
            return node.frozen()
        return replace(node, loadable_bits=0) if isinstance(node, kernels.Conv) else node

    if not any(conv.loadable_bits for conv in model.find(kernels.Conv)):
        return model
    return replace(model, output=graph.rewrite(model.output, rule))


def _interface(pipeline: Pipeline, registers: list[Register]) -> Interface:
    sent, received = (cast(FramingFields, wire._asdict()) for wire in pipeline.wires())
    sizes = [bursts.image.size for bursts in pipeline.loaded.values()]
    trained = sum(bursts.image.size for bursts in pipeline.loaded.values() if bursts.is_trained)
    return {
        "registers": dict(registers),
        "input": sent,
        "output": received,
        "weights": {process.port: process.file for process in pipeline.with_images},
        "loadable": {pipeline.with_images[0].port: trained} if trained else {},
        "layers": {
            f"{unit.name}_port": (sum(sizes[:index]), sizes[index])
            for index, unit in enumerate(pipeline.loaded)
        },
    }


def stream_widths(pipeline: Pipeline) -> dict[str, int]:
    sent, received = pipeline.wires()
    return {"input_port": sent.width, "output_port": received.width}


def render_project(
    model: Model, design: Design, vectors: Array, as_part: Sequence[str] = ()
) -> tuple[Files, Manifest]:
    """Every file of the project, and its manifest.

    A part of a learner has no deploy/ of its own, and `as_part` says what its output is.
    """
    pipeline, target = design.pipeline, design.target
    top, namespace = identifier(model.name, "top"), identifier(model.name, "design")
    registers, (sent, received) = register_map(register_names(pipeline)), pipeline.wires()
    headers = {unit.kernel.header for unit in pipeline.units}
    deploys = pipeline.ports == "axi" and bool(target.board.zynq) and not as_part
    context = {
        "top": top,
        "namespace": namespace,
        "design": design,
        "pipeline": pipeline,
        "target": target,
        "sent": sent,
        "received": received,
        "registers": registers,
        "parameters": top_parameters(pipeline, namespace),
        "bodies": [Body(process, pipeline) for process in pipeline.processes],
        "headers": sorted(headers),
        "batch": max(1, _BATCH_VALUES // max(node.tensor.size for node in model.nodes)),
        "spare_stages": SPARE_STAGES,
        "deploys": deploys,
        "input_text": [*describe_input(model), *describe_beats(sent, pipeline.ports)],
        "output_text": [
            *(as_part or describe_output(model)),
            *describe_beats(received, pipeline.ports),
        ],
        "control_text": list(describe_control(pipeline)),
    }
    contract = contract_json(model.encoding, model.decoding)
    expected = reference.run(model.output, vectors).astype(received.dtype)
    files: Files = {
        "README.md": render("inference/README.md", **context),
        "tb/testbench.cpp": render("inference/testbench.cpp", **context),
        "vectors/input.dat": numbers(Framing(*sent).pack(vectors)),
        "vectors/expected.dat": numbers(Framing(*received).pack(expected)),
        "contract.json": contract,
        folder.MODEL_FILE: modelfile.to_bytes(model),
    }
    for source in ("top.h", "top.cpp", "layers.h", *["processes.h"] * (pipeline.ports != "wires")):
        files[f"src/{source}"] = render(f"inference/{source}", **context)
    files |= kernel_headers(headers, namespace)
    for unit in filter(stored_tables, pipeline.units):
        text = render("inference/weights.h", unit=unit, namespace=namespace)
        files[f"src/weights/{unit.name}.h"] = text
    for process in pipeline.processes:
        if process.image:
            files[process.file] = process.image.values().astype(process.word).tobytes()

    interface = _interface(pipeline, registers)
    if deploys:
        streams = stream_widths(pipeline)
        files |= deployment(
            "inference", top, target, files, interface, contract, streams, len(pipeline.with_images)
        )
    traced = (pipeline.last_units[node] for node in model.nodes[:-1])
    manifest: Manifest = {
        "kind": "inference",
        "top": top,
        "interface": interface,
        "ports": pipeline.ports,
        "traces": [{"name": u.name, "lanes": u.beat.lanes, "run": u.beat.run} for u in traced],
        "report": summarise(model, design),
    }
    return with_scaffolding(files, "inference", top, target), manifest
