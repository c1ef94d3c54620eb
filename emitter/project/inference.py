"""Writes an inference project."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from emitter import modelfile, reference
from emitter.data.conforming import encoded
from emitter.data.loading import load_data
from emitter.fixed import Array
from emitter.frontends.loading import load
from emitter.hardware.boards import Board, find_board
from emitter.hardware.design import Design
from emitter.hardware.fitting import fit
from emitter.hardware.overrides import Overrides, read_overrides
from emitter.hardware.summary import summarise
from emitter.ir import Model
from emitter.names import identifier
from emitter.packing import pack
from emitter.process import Wire
from emitter.project import folder
from emitter.project.deploy import deployment, encoding_entry
from emitter.project.registers import register_map
from emitter.project.render import Files, kernel_headers, numbers, render, with_scaffolding
from emitter.project.simulation import MODEL_FILE
from emitter.project.stimuli import stimuli

# Values in the largest tensor of one simulated call: several frames share each fetch of the
# weights, while the streams still fit the cache.
_BATCH_VALUES = 1 << 15


def emit(
    model: Any,
    out: str | Path,
    *,
    board: str | Path | Board | None = None,
    fps: float | None = None,
    clock: float | None = None,
    data: Any = None,
    config: str | Path | Overrides | None = None,
    name: str | None = None,
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Write `model` as a Vitis HLS project in `out`, and return its report.

    With `board`, the design is the fastest that fits it, or with `fps` the smallest that reaches
    that rate; `clock` is in MHz. With neither, it is folded for simulation speed. `config`
    overrides the folding of named layers. `data` supplies test vectors and calibrates a
    checkpoint. `force` replaces edited files. Other `options` go to `load`.
    """
    chosen, overrides = None if board is None else find_board(board), read_overrides(config)
    dataset = None if data is None else load_data(data)
    loaded = load(model, data=dataset, **options)
    if name:
        loaded = replace(loaded, name=name)
    vectors = stimuli(loaded, None if dataset is None else encoded(loaded, dataset.head(64)))
    design = fit(loaded, chosen, clock, fps, overrides)
    files, manifest = render_project(loaded, design, vectors)
    folder.write(out, files, manifest, force)
    return dict(manifest["report"])


def _layout(wire: Wire) -> dict[str, Any]:
    """The arguments of `pack` and `unpack`."""
    return asdict(wire) | {"slots": wire.slots}


def render_project(model: Model, design: Design, vectors: Array) -> tuple[Files, dict[str, Any]]:
    """Every file of the project, and its manifest."""
    pipeline, top = design.pipeline, identifier(model.name, "top")
    ports = [unit.port for unit in pipeline.with_images]
    registers = register_map(["frames", *["load"] * pipeline.loads, *ports])
    margins = model.output.tensor.size - bool(model.classes)
    context = {
        "model": model,
        "top": top,
        "design": pipeline,
        "timing": design.timing,
        "target": design.target,
        "registers": registers,
        "headers": sorted({unit.process.header for unit in pipeline.units}),
        "fifo_impls": {stream.name: design.fifo(stream)[0] for stream in pipeline.streams},
        "bram_price": design.bram_price,
        "batch": max(1, _BATCH_VALUES // max(node.tensor.size for node in model.nodes)),
        "output_text": f"{margins} values a frame, in units of {float(model.step):.10g}"
        + (", then the label's index." if model.classes else "."),
    }
    layout_in, layout_out = _layout(pipeline.wire_in), _layout(pipeline.wire_out)
    expected = reference.run(model.output, vectors).astype(pipeline.wire_out.dtype)
    files: Files = {
        "README.md": render("inference/README.md", **context),
        "tb/testbench.cpp": render("inference/testbench.cpp", **context),
        "vectors/input.dat": numbers(pack(vectors, **layout_in)),
        "vectors/expected.dat": numbers(pack(expected, **layout_out)),
        MODEL_FILE: modelfile.to_bytes(model),
    }
    for source in ("top.h", "top.cpp", "layers.h"):
        files[f"src/{source}"] = render(f"inference/{source}", **context)
    files |= kernel_headers({unit.process.header for unit in pipeline.units})
    for unit in pipeline.units:
        if unit.stored_tables:
            files[f"src/weights/{unit.name}.h"] = render("inference/weights.h", unit=unit)
        if image := unit.process.image:
            files[f"weights/{unit.name}.bin"] = np.asarray(image.values(), image.dtype).tobytes()

    interface = {
        "registers": dict(registers),
        "encoding": encoding_entry(model.encoding),
        "input": layout_in,
        "output": layout_out,
        "step": model.step,
        "classes": model.classes,
        "weights": {unit.port: f"weights/{unit.name}.bin" for unit in pipeline.with_images},
        "loadable": {
            unit.port: unit.process.image.size
            for unit in pipeline.units
            if unit.process.image and unit.process.constants.get("LOADS_BIAS")
        },
    }
    streams = {"input_port": pipeline.wire_in.width, "output_port": pipeline.wire_out.width}
    files |= deployment("inference", top, design.target, interface, streams, len(ports))
    manifest = {
        "kind": "inference",
        "top": top,
        "interface": interface,
        # The stream that carries each layer's output, for every layer but the last.
        "traces": [pipeline.last_units[node].writes["out"].name for node in model.nodes[:-1]],
        "report": summarise(model, design),
    }
    return with_scaffolding(files, "inference", top, design.target), manifest
