"""A report as HTML: a whole page, or a part of a notebook's."""

from __future__ import annotations

from math import ceil, floor, log10
from typing import Any

from emitter.hardware.boards import ROUTING_MARGIN
from emitter.hardware.figures import CurvePoint, Report
from emitter.project import report
from emitter.project.render import render

# The pipeline: layers run along rows, left to right.
_PER_ROW, _CELL_WIDTH, _CELL_HEIGHT = 10, 108, 92
# The curve's plotting area.
_WIDTH, _HEIGHT = 560, 220
_MOST_CLASSES = 100


def render_page(figures: Report, whole: bool) -> str:
    layers, accuracy = figures["layers"], figures.get("accuracy")
    slowest = max(layer["cycles"] for layer in layers)
    boxes: list[dict[str, Any]] = [
        dict(layer)
        | {"x": index % _PER_ROW * _CELL_WIDTH + 14, "y": index // _PER_ROW * _CELL_HEIGHT + 26}
        | {"load": layer["cycles"] / slowest}
        for index, layer in enumerate(layers)
    ]
    return render(
        "report/page.html" if whole else "report/body.html",
        figures=figures,
        headline=report.headline(figures),
        notes=report.notes(figures),
        heads=report.layer_heads(figures),
        rows=report.layer_rows(figures),
        resources=report.resource_rows(figures),
        accuracy=accuracy if accuracy and len(accuracy["classes"]) <= _MOST_CLASSES else None,
        plot=_plot(figures) if figures.get("curve") else None,
        curve_rows=report.curve_rows(figures),
        boxes=boxes,
        size=(_PER_ROW * _CELL_WIDTH + 10, boxes[-1]["y"] + _CELL_HEIGHT - 30),
    )


def _plot(figures: Report) -> dict[str, Any]:
    """Each resource's share of the device, against the logarithm of the rate."""
    own: CurvePoint = {"fps": figures["fps"], "resources": figures["resources"]}
    rates = [log10(point["fps"]) for point in (own, *figures["curve"])]
    low, high = floor(min(rates)), ceil(max(rates) + 1e-9)

    def place(point: CurvePoint, key: str) -> tuple[float, float]:
        share = point["resources"][key] / figures["available"][key]
        across = (log10(point["fps"]) - low) / (high - low)
        return round(_WIDTH * across, 1), round(_HEIGHT * (1 - share), 1)

    used = [key for key in own["resources"] if any(p["resources"][key] for p in figures["curve"])]
    return {
        "size": (_WIDTH, _HEIGHT),
        "lines": {key: [place(point, key) for point in figures["curve"]] for key in used},
        "own": place(own, "lut")[0],
        "budget": _HEIGHT * (1 - ROUTING_MARGIN),
        "rates": {f"{10**n:,}": _WIDTH * (n - low) / (high - low) for n in range(low, high + 1)},
        "shares": {f"{n}%": _HEIGHT * (1 - n / 100) for n in range(0, 101, 20)},
    }
