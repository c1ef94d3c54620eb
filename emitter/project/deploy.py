"""Files that put a design on a Zynq board: a Vivado block design and a PYNQ driver."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from emitter import packing
from emitter.hardware.boards import Target
from emitter.ir import Encoding
from emitter.project.render import Files, render


def encoding_entry(encoding: Encoding) -> dict[str, Any]:
    """The arguments of `packing.encode`, as JSON."""
    return {
        key: np.asarray(getattr(encoding, key)).tolist()
        for key in ("dtype", "centre", "gain", "clips")
    }


def deployment(
    kind: str,
    top: str,
    target: Target,
    interface: dict[str, Any],
    streams: dict[str, int],
    masters: int,
) -> Files:
    """`streams` has each AXI-Stream port's width, and `masters` counts the m_axi bundles."""
    if not target.board.zynq:
        return {}
    design = render(
        "deploy/block_design.tcl", top=top, target=target, streams=streams, masters=masters
    )
    return {
        "deploy/block_design.tcl": design,
        "deploy/driver.py": render(f"deploy/{kind}_driver.py", top=top),
        "deploy/interface.json": json.dumps(
            interface | {"address_bits": target.board.address_bits}, indent=1
        )
        + "\n",
        "deploy/packing.py": Path(packing.__file__).read_text(),
    }
