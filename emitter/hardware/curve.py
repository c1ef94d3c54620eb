"""What other rates would cost on the same board."""

from __future__ import annotations

from emitter.hardware.boards import Target
from emitter.hardware.figures import CurvePoint
from emitter.hardware.fitting import choices_of
from emitter.hardware.pipeline import Ports
from emitter.hardware.search import Search
from emitter.hardware.summary import rounded
from emitter.ir.model import Model

_SLOWDOWNS = (2, 4, 8, 16, 64)


def speed_curve(model: Model, target: Target, ports: Ports) -> list[CurvePoint]:
    """The fastest design, and then the smallest for some lower rates, as `emit --fps` gives."""
    if ports == "wires":
        return []
    search = Search(model, choices_of(model, None, ports), target, ports)
    if not (fastest := search.fastest()):
        return []
    designs = [fastest]
    for factor in _SLOWDOWNS:
        slower = search.within(fastest.timing.interval * factor)
        if slower and slower.fps < designs[-1].fps and slower.area < designs[-1].area:
            designs.append(slower)
    return [{"fps": design.fps, "resources": rounded(design.resources)} for design in designs]
