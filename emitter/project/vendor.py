"""Runs Vitis HLS on a project, and reads its reports."""

from __future__ import annotations

import io
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree

from emitter.hardware.figures import VendorFigures, VivadoFigures
from emitter.project.folder import MANIFEST, kernel_folders, read_manifest
from emitter.support.errors import CheckFailed, EmitterError
from emitter.support.files import replacing

STEPS = ("csim", "synth", "cosim", "export", "vivado")
EXPORT_FORMATS = ("ip_catalog", "xo")
# Newest first: vitis_hls is gone from 2025.1.
LAUNCHERS = (
    ("vitis-run", "--mode", "hls", "--tcl", "run_hls.tcl"),
    ("vitis_hls", "-f", "run_hls.tcl"),
)
_OPTIONS_MARK = "# Written by hls-emit synth, and replaced by its next run.\n"

Tool = TypeVar("Tool", VendorFigures, VivadoFigures)


def _write_options(folder: Path, steps: Sequence[str], export_format: str | None) -> None:
    if not steps or set(steps) - set(STEPS) or export_format not in (None, *EXPORT_FORMATS):
        raise EmitterError(f"steps are {', '.join(STEPS)}; formats are {', '.join(EXPORT_FORMATS)}")
    # Every run starts from a reset project, and the later steps read what synthesis makes.
    needed = {*steps, "synth"} if set(steps) != {"csim"} else set(steps)
    text = f"{_OPTIONS_MARK}set steps {{{' '.join(step for step in STEPS if step in needed)}}}\n"
    if export_format:
        text += f"set export_format {export_format}\n"
    path = folder / "options.tcl"
    if path.exists() and not path.read_text().startswith(_OPTIONS_MARK):
        raise EmitterError(
            f"{path} was not written by hls-emit: move it away, or run Vitis directly"
        )
    with replacing(path) as file:
        file.write(text.encode())


def synth(
    folder: str | Path, steps: Sequence[str] = ("csim", "synth"), export_format: str | None = None
) -> None:
    """Run the chosen `steps` of Vitis HLS, with its log on stderr. Raises if it is absent or fails.

    `export_format` is `ip_catalog` or `xo`; the default suits the board. A learner's two kernels
    go through the steps in turn.
    """
    projects = kernel_folders(folder)
    for project in projects:
        _write_options(project, steps, export_format)
    launcher = next((words for words in LAUNCHERS if shutil.which(words[0])), None)
    if launcher is None:
        places = [str(projects[0]), *(f"../{project.name}" for project in projects[1:])]
        raise EmitterError(
            "Vitis was not found (no vitis-run or vitis_hls on PATH). Where it is installed, run: "
            + " && ".join(f"cd {shlex.quote(at)} && {shlex.join(LAUNCHERS[0])}" for at in places)
        )
    for project in projects:
        _launch(launcher, project)


def _launch(launcher: Sequence[str], folder: Path) -> None:
    errors = []
    with subprocess.Popen(
        launcher,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            print(line, end="", file=sys.stderr, flush=True)
            if line.startswith("ERROR:"):  # some releases exit with 0 all the same
                errors.append(line.strip())
    if process.returncode or errors:
        raise CheckFailed(
            f"{launcher[0]} failed: {errors[0] if errors else f'exit status {process.returncode}'}"
        )


def _number(text: str | None) -> float | None:
    """Reports give `undef` or `NA` for what they do not know."""
    try:
        return float(text or "")
    except ValueError:
        return None


def _resources(cell: Callable[[str], str | None], bram: str) -> dict[str, float | None]:
    """Both tools count block RAM in halves of a BRAM36, under the name `bram`."""
    resources = {key: _number(cell(key.upper())) for key in ("lut", "ff", "uram", "dsp")}
    halves = _number(cell(bram))
    return resources | {"bram36": None if halves is None else halves / 2}


def _vivado_figures(solution: Path) -> VivadoFigures | None:
    path = solution / "impl/report/verilog/export_syn.xml"
    if not path.exists():
        return None
    profile = ElementTree.parse(path)
    area = profile.find("AreaReport/Resources")
    if area is None:
        raise LookupError(f"{path.name} has no resources")
    return {
        "resources": _resources(area.findtext, "BRAM"),
        "clock_period_ns": _number(profile.findtext("TimingReport/AchievedClockPeriod")),
    }


def _summed(first: Tool, second: Tool) -> Tool:
    """The resources of two kernels together, and the slower of their clocks."""
    total = first.copy()
    total["resources"] = {
        key: None if None in (pair := (used, second["resources"][key])) else sum(filter(None, pair))
        for key, used in first["resources"].items()
    }
    periods = first["clock_period_ns"], second["clock_period_ns"]
    total["clock_period_ns"] = None if None in periods else max(filter(None, periods), default=0)
    return total


def _of_learner(parts: Sequence[Path]) -> VendorFigures | None:
    """Once both kernels have reports. The cycles are those of inference, as in the estimates."""
    inference, solver = (vendor_figures(part, read_manifest(part)["top"]) for part in parts)
    if not (inference and solver):
        return None
    first, second = inference["vivado"], solver["vivado"]
    statuses = inference["cosim_status"], solver["cosim_status"]
    return _summed(inference, solver) | {
        "vivado": _summed(first, second) if first and second else None,
        "cosim_status": next((status for status in statuses if status != "Pass"), "Pass"),
        "stale": inference["stale"] or solver["stale"],
    }


def vendor_figures(folder: Path, top: str) -> VendorFigures | None:
    """What Vitis reported for this project, under the names of our own estimates."""
    if (parts := kernel_folders(folder)) != [folder]:
        return _of_learner(parts)
    reports = list(folder.glob(f"{top}_prj/*/syn/report/{top}_csynth.xml"))
    if not reports:
        return None
    from hls4ml.report import parse_vivado_report

    try:
        with redirect_stdout(io.StringIO()):
            parsed = parse_vivado_report(str(folder))
        synthesis, cosim = parsed["CSynthesisReport"], parsed.get("CosimReport", {})
        vivado = _vivado_figures(reports[0].parents[2])
    except (ElementTree.ParseError, LookupError, AttributeError, TypeError) as error:
        raise EmitterError(
            f"cannot read the Vitis reports in {folder / f'{top}_prj'}: {error!r}"
        ) from error
    return {
        "resources": _resources(synthesis.get, "BRAM_18K"),
        "clock_period_ns": _number(synthesis["EstimatedClockPeriod"]),
        "latency_cycles": _number(synthesis["WorstLatency"]),
        "interval_cycles": _number(synthesis["IntervalMax"]),
        "cosim_status": cosim.get("Status"),
        "cosim_latency_cycles": _number(cosim.get("LatencyMax")),
        "vivado": vivado,
        "stale": reports[0].stat().st_mtime < (folder / MANIFEST).stat().st_mtime,
    }
