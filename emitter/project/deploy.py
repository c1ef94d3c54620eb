"""Files that put a design on a Zynq board: a Vivado block design and a PYNQ driver."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emitter.hardware.boards import Target
from emitter.ir import contract
from emitter.ir.contract import Decoding, Encoding
from emitter.project.render import Files, design_id, render
from emitter.project.schema import Interface, Kind, SolverInterface

# Each kernel has an interconnect and one of these HP ports to itself. The ports that lie side by
# side share a way into the DDR controller, and these two do not.
_HP_PORTS = (0, 2)


class Cell(NamedTuple):
    """A kernel in a block design."""

    name: str
    top: str
    project: str  # the folder that it is exported in, from deploy/
    masters: int  # its m_axi bundles


def as_json(value: Any) -> str:
    return json.dumps(value, indent=1, default=lambda array: np.asarray(array).tolist()) + "\n"


def contract_json(encoding: Encoding, decoding: Decoding) -> str:
    """The fields of both, for a driver or any other host program."""
    return as_json({"encoding": vars(encoding), "decoding": vars(decoding)})


def contract_sources() -> Files:
    sources = Path(contract.__file__).parent.glob("*.py")
    return {f"contract/{path.name}": path.read_text("utf-8") for path in sources}


def block_design(name: str, target: Target, cells: Sequence[Cell], streams: dict[str, int]) -> str:
    """`streams` has the width of each AXI-Stream port of the first cell, for a DMA to serve."""
    ports = _HP_PORTS[: len(cells)]
    return render(
        "deploy/block_design.tcl",
        name=name,
        target=target,
        cells=cells,
        ports=ports,
        streams=streams,
    )


def driver(
    kind: Kind,
    top: str,
    target: Target,
    sources: Files,
    interface: Interface | SolverInterface,
    contract_text: str,
) -> Files:
    """The driver of the kernel in `sources`, with the files that it reads beside it."""
    more = {"address_bits": target.board.address_bits, "design_id": design_id(sources, target)}
    return {
        "driver.py": render(f"deploy/{kind}_driver.py", top=top),
        "interface.json": as_json({**interface, **more}),
        "contract.json": contract_text,
    }


def deployment(
    kind: Kind,
    top: str,
    target: Target,
    sources: Files,
    interface: Interface | SolverInterface,
    contract_text: str,
    streams: dict[str, int],
    masters: int,
) -> Files:
    """The deploy/ of a project with one kernel, which has that many m_axi `masters`."""
    if not target.board.zynq:
        return {}
    files = driver(kind, top, target, sources, interface, contract_text) | contract_sources()
    files["block_design.tcl"] = block_design(
        top, target, [Cell("kernel", top, "..", masters)], streams
    )
    return {f"deploy/{name}": content for name, content in files.items()}
