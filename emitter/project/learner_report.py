"""A learner's report: its two kernels and the block design around them, on one board."""

from __future__ import annotations

from emitter.admm.split import Split
from emitter.hardware.figures import LearningFigures, Report
from emitter.hardware.summary import rounded
from emitter.hls.costs import Resources
from emitter.ir.contract.learning import ITERATIONS


def summarise_learner(name: str, split: Split, inference: Report, solver: Report) -> Report:
    """Its frames and layers are the inference kernel's, and its resources those of all parts."""
    target, used = split.design.target, sum(split.parts.values(), Resources())
    is_fed = split.interval == inference["cycles_per_frame"]
    learning: LearningFigures = {
        "sizes": list(split.plan.sizes),
        "samples": split.samples,
        "iterations": ITERATIONS,
        "seconds": 1 / target.rate(split.learning),
        "iterations_per_second": solver["fps"],
        "pe": split.plan.pe,
        "simd": split.plan.simd,
        "parts": {part: rounded(amounts) for part, amounts in split.parts.items()},
    }
    return inference | {
        "name": name,
        "cycles_per_frame": split.interval,
        "fps": target.rate(split.interval),
        "bottleneck": inference["bottleneck"] if is_fed else "the DMA",
        "fits": target.board.holds(used),
        "resources": rounded(used),
        "logic": {key: own + solver["logic"][key] for key, own in inference["logic"].items()},
        "learning": learning,
    }
