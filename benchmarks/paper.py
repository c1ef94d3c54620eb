"""The ReActXGB paper's tables (accuracy, operations, size), with our figures beside theirs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import print_table

import emitter
from emitter.training.boosting import Boosting, fit_trees
from emitter.training.reactxgb import head_examples

# Chu and Chen, "ReActXGB": top-1 %, BOPs, FLOPs, OPs, MB.
QUOTED = {
    "ResNet-18": (92.18, 0, 33e6, 33e6, 42.67),
    "ReActNet-A": (88.91, 1.38e8, 0.14e6, 2.30e6, 3.91),
    "ReActXGB": (90.38, 1.38e8, 0.13e6, 2.29e6, 3.87),
}


def _row(
    name: str, source: str, score: float, bops: float, flops: float, ops: float, megabytes: float
) -> list[Any]:
    return [
        name,
        source,
        f"{score:.2f}",
        f"{bops / 1e6:.1f}",
        f"{flops / 1e6:.3f}",
        f"{ops / 1e6:.3f}",
        f"{megabytes:.3f}",
    ]


def _models() -> Iterator[tuple[str, emitter.Model]]:
    train = emitter.load_data("fashion-mnist:train")
    for name, backbone in (("reactxgb-a", "ReActNet-A"), ("reactxgb-compact", "compact")):
        model = emitter.load(name)
        yield f"{backbone}, linear head", emitter.load(model, head="linear")
        twenty = fit_trees(
            model.backbone, head_examples(model, train), Boosting(vector_leaves=True), name
        )
        yield f"{backbone}, 20 vector-leaf trees", twenty
        yield f"{backbone}, 20 rounds (`{name}`)", model
    yield (
        "compact, ADMM head of 64 units",
        emitter.train_admm(train, features=model, hidden=64, iterations=10).model,
    )


def _rows(scratch: Path) -> Iterator[list[Any]]:
    for name, figures in QUOTED.items():
        yield _row(name, "quoted", *figures)
    for name, model in _models():
        report = emitter.emit(model, scratch / "paper")
        verdict = emitter.verify(scratch / "paper", "fashion-mnist:test")
        assert verdict.passed, verdict.failure
        counts = (report[key] for key in ("bops", "flops", "ops"))
        yield _row(
            name, "trained here", 100 * verdict.accuracy, *counts, report["parameter_bytes"] / 1e6
        )


def paper(scratch: Path) -> None:
    heads = ["model", "source", "top-1 %", "BOPs e6", "FLOPs e6", "OPs e6", "MB"]
    print_table("Fashion-MNIST, 10,000 test images", heads, _rows(scratch))
