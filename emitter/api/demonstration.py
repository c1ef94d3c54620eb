"""The whole flow on bundled files: no download, no torch."""

from __future__ import annotations

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emitter.api.verification import Verdict, verify
from emitter.project.inference import emit
from emitter.project.learner import emit_learner
from emitter.project.report import headline
from emitter.support.resources import SAMPLE_IMAGES

log = logging.getLogger(__name__)

_MODEL, _BOARD = "reactxgb-compact", "kv260"


def demo(out: str | Path = "build/demo") -> dict[Path, Verdict]:
    """Emit a bundled model and a learner on its backbone under `out`, and verify both."""
    inference, learner = Path(out) / "inference", Path(out) / "learner"
    log.info("%s, %s", _MODEL, headline(emit(_MODEL, inference, board=_BOARD)))
    with ThreadPoolExecutor(1) as beside:
        first = beside.submit(verify, inference, SAMPLE_IMAGES)
        figures = emit_learner(_MODEL, SAMPLE_IMAGES, learner, hidden=32, board=_BOARD)
        log.info("a learner on its backbone, %s", headline(figures))
        second = verify(learner, SAMPLE_IMAGES)
        return {inference: first.result(), learner: second}
