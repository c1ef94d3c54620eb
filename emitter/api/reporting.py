"""A project's report: its stored estimates, and what is measured when it is asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

from emitter.hardware.figures import Report
from emitter.project.folder import is_as_written, read_manifest
from emitter.project.schema import Manifest
from emitter.project.vendor import vendor_figures
from emitter.support.errors import EmitterError
from emitter.support.files import replacing
from emitter.support.filetypes import HTML
from emitter.support.outputs import check_output


class _Shown(dict[str, Any]):
    """Figures that a notebook shows as the page."""

    page: Callable[[], str]

    def _repr_html_(self) -> str:
        return self.page()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def report(
    folder: str | Path, html: str | Path | None = None, *, data: Any = None, curve: bool = False
) -> Report:
    """The project's figures, which a notebook shows as a page. `html` also writes that page.

    Costs and rates are estimates, except those under `vendor`, which Vitis reported. Accuracy and
    each layer's error are measured on `data`, or on the samples among the test vectors. `curve`
    adds the area of other rates on the board, which takes a few seconds; a page always has it.
    """
    manifest, folder = read_manifest(folder), Path(folder).absolute()
    if html is not None:
        from emitter.data.sources import input_files

        check_output(html, HTML, inputs=input_files(data))
    is_inference = manifest["kind"] == "inference"
    if not is_inference and (data is not None or curve):
        raise EmitterError(f"a {manifest['kind']} project has no accuracy or curve to report")
    figures = manifest["report"]
    figures["vendor"] = vendor_figures(folder, manifest["top"])
    has_examples = "examples" in manifest and is_as_written(folder, manifest, "vectors/input.dat")
    if data is not None or has_examples:
        from emitter.simulation.evidence import add_evidence

        add_evidence(figures, folder, data)

    @cache
    def with_curve() -> Report:
        return _with_curve(figures, manifest, folder) if is_inference else figures

    def page(whole: bool = False) -> str:
        from emitter.project.page import render_page

        return render_page(with_curve(), whole)

    if html is not None:
        content = page(whole=True).encode()
        with replacing(html) as file:
            file.write(content)
    shown = _Shown(with_curve() if curve or html else figures)
    shown.page = page
    return cast(Report, shown)


def _with_curve(figures: Report, manifest: Manifest, folder: Path) -> Report:
    from emitter.formats import modelfile
    from emitter.hardware.boards import Board, Target
    from emitter.hardware.curve import speed_curve
    from emitter.project.folder import MODEL_FILE

    amounts: dict[str, Any] = figures["available"]
    target = Target(Board(figures["board"], figures["part"], **amounts), figures["clock_mhz"])
    points = speed_curve(modelfile.read(folder / MODEL_FILE), target, manifest.get("ports", "axi"))
    return {**figures, "curve": points}
