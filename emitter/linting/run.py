"""The lint of a project."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from emitter.linting.elaboration import Elaboration
from emitter.linting.findings import Finding
from emitter.linting.program import Program
from emitter.project.folder import kernel_folders, read_manifest
from emitter.support.errors import EmitterError


def lint_sources(root: Path, sources: Sequence[Path], top: str, clock_mhz: float) -> list[Finding]:
    """The findings in any kernel. The rules that follow calls need sources that compile."""
    program = Program(root, sources)
    findings = list(program.findings)
    if program.compiles:
        function = next(program.functions(top), None)
        if function is None:
            findings.append(
                Finding(
                    str(sources[0].resolve().relative_to(program.root)),
                    1,
                    "compile",
                    f"the top function {top} is not defined",
                )
            )
        else:
            findings += Elaboration(function, 1000 / clock_mhz).findings
    return sorted(set(findings))


def lint(folder: str | Path) -> list[Finding]:
    """What Vitis would reject, ignore or fail to pipeline in the sources now in `folder`."""
    root, manifest = Path(folder), read_manifest(folder)
    if manifest["kind"] == "learner":
        parts = kernel_folders(root)
        return [replace(f, file=f"{part.name}/{f.file}") for part in parts for f in lint(part)]
    sources = sorted(root.glob("src/**/*.cpp"))
    if not sources:
        raise EmitterError(f"{folder} has no sources in src/")
    return lint_sources(root, sources, manifest["top"], manifest["report"]["clock_mhz"])
