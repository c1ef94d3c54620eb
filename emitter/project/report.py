"""A report in words and rows, for a terminal or a page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from emitter.hardware.figures import Report

_LAYER_HEADS = ("layer", "kind", "output", "bits", "PE", "SIMD", "memory", "bytes", "cycles")
_MOST_CLASSES = 20  # in a terminal's confusion matrix


def _count(value: float | None) -> str:
    return "" if value is None else f"{value:,.1f}".removesuffix(".0")


def _share(value: float | None) -> str:
    if value is None:
        return ""
    return "0" if value < 1e-6 else f"{100 * value:.3g}%"


def _rate(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"


def _plain(name: str) -> str:
    """A user's name on one line, with nothing that a terminal would act on."""
    return "".join(c if c.isprintable() else "?" for c in name)


def headline(figures: Report) -> str:
    return (
        f"estimated on {_plain(figures['board'])} at {figures['clock_mhz']:g} MHz: "
        f"{_rate(figures['fps'])} {figures['frame']}s/s, "
        f"{figures['cycles_per_frame']:,} cycles each, "
        f"latency {figures['latency_cycles']:,} cycles; "
        f"{'fits' if figures['fits'] else 'does not fit'}"
    ) + _learning(figures)


def _learning(figures: Report) -> str:
    if not (own := figures.get("learning")):
        return ""
    return (
        f"; learns up to {own['sizes'][-1]} classes, "
        f"from {own['samples']:,} samples in {own['seconds']:.3g} s"
    )


def layer_rows(figures: Report) -> list[list[str]]:
    return [
        [
            _plain(layer["name"]),
            layer["kind"],
            "×".join(map(str, layer["shape"])),
            _count(layer["bits"]),
            _count(layer["pe"]),
            _count(layer["simd"] * layer["rows"]),
            layer["memory"],
            _count(layer["parameter_bytes"]),
            _count(layer["cycles"]),
            *map(_count, layer["resources"].values()),
            *[_share(layer.get("error"))] * ("error_samples" in figures),
        ]
        for layer in figures["layers"]
    ]


def resource_rows(figures: Report) -> list[list[str]]:
    vendor = figures["vendor"]
    tools: dict[str, Any] = {"Vitis": vendor["resources"]} if vendor else {}
    if vendor and vendor["vivado"]:
        tools["Vivado"] = vendor["vivado"]["resources"]
    if "learning" in figures:
        tools = figures["learning"]["parts"] | tools
    rows = [["resource", "estimate", "available", "share", *tools]]
    for key, used in figures["resources"].items():
        available = figures["available"][key]
        rows.append(
            [
                key.upper(),
                _count(used),
                _count(available),
                f"{used / available:.0%}" if available else "",
                *(_count(reported[key]) for reported in tools.values()),
            ]
        )
    return rows


def curve_rows(figures: Report) -> list[list[str]]:
    """Rates are rounded down, so that `--fps` takes them."""
    return [["frames/s", *map(str.upper, figures["resources"])]] + [
        [_rate(point["fps"] // 1 or point["fps"]), *map(_count, point["resources"].values())]
        for point in figures.get("curve", [])
    ]


def _confusion_rows(figures: Report) -> list[list[str]]:
    if not (own := figures.get("accuracy")) or len(own["classes"]) > _MOST_CLASSES:
        return []
    names = [_plain(str(name)) for name in own["classes"]]
    rows = zip(names, own["confusion"], strict=True)
    return [["true \\ answered", *names], *([name, *map(_count, row)] for name, row in rows)]


def _measured(figures: Report) -> Iterator[str]:
    if own := figures.get("accuracy"):
        source = (
            "test vectors alone; --data scores more" if own["on_vectors"] else "samples, by the C++"
        )
        yield f"accuracy: {own['share']:.2%} on {own['samples']:,} {source}"
        if own["unknown"]:
            yield f"labels that are no class of the model, and count as wrong: {own['unknown']:,}"
        if len(own["classes"]) > _MOST_CLASSES:
            yield "the confusion matrix is in the JSON, and for up to 100 classes on the page"
    if fit := figures.get("regression"):
        yield f"RMSE {fit['rmse']:.4g}, MAE {fit['mae']:.4g} on {fit['samples']:,} samples"
    if figures.get("curve") == []:
        yield "there is no other rate to compare: wires take a sample a cycle"
    if "error_samples" in figures:
        yield (
            f"error: against floating point, on {figures['error_samples']:,} samples; the share of "
            "signs or labels that differ, or else relative RMS"
        )


def notes(figures: Report) -> list[str]:
    lines = [
        *_measured(figures),
        f"{figures['bops']:,} BOPs, {figures['flops']:,} FLOPs, {figures['ops']:,.0f} OPs, "
        f"{figures['parameter_bytes']:,} bytes of parameters",
        f"bottleneck: {_plain(figures['bottleneck'])}",
    ]
    if not (vendor := figures["vendor"]):
        return [*lines, "Vitis has not been run on this project: its area and speed are estimates."]
    shown = {
        "clock period (ns)": vendor["clock_period_ns"],
        "interval": vendor["interval_cycles"],
        "latency": vendor["latency_cycles"],
        "co-simulated latency": vendor["cosim_latency_cycles"],
    }
    known = [f"{name} {value:g}" for name, value in shown.items() if value is not None]
    known += [f"co-simulation: {vendor['cosim_status']}"] * bool(vendor["cosim_status"])
    when = " (before the latest emit)" if vendor["stale"] else ""
    lines.append(f"Vitis reported{when}: {', '.join(known)}")
    if vendor["vivado"] and (period := vendor["vivado"]["clock_period_ns"]):
        lines.append(f"Vivado's synthesis reported{when}: clock period (ns) {period:g}")
    return lines


def _aligned(rows: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


def layer_heads(figures: Report) -> list[str]:
    return [
        *_LAYER_HEADS,
        *map(str.upper, figures["resources"]),
        *["error"] * ("error_samples" in figures),
    ]


def table(figures: Report) -> str:
    tables = [_aligned([layer_heads(figures), *layer_rows(figures)], 2)]
    others = (_confusion_rows(figures), curve_rows(figures), resource_rows(figures))
    tables += [_aligned(rows, 1) for rows in others if len(rows) > 1]
    tables.append([f"{_plain(figures['name'])}, {headline(figures)}", *notes(figures)])
    return "\n\n".join(map("\n".join, tables))
