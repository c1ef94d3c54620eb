"""The ReActXGB paper's tables (accuracy, operations, size), with our figures beside theirs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import print_table

import emitter
from emitter.kernels import Forest

# Chu and Chen, "ReActXGB": top-1 %, BOPs, FLOPs, OPs, MB.
QUOTED = {
    "ResNet-18": (92.18, 0, 33e6, 33e6, 42.67),
    "ReActNet-A": (88.91, 1.38e8, 0.14e6, 2.30e6, 3.91),
    "ReActXGB": (90.38, 1.38e8, 0.13e6, 2.29e6, 3.87),
}


def _models() -> Iterator[tuple[str, emitter.Model]]:
    for name, backbone in (("reactxgb-a", "ReActNet-A"), ("reactxgb-compact", "compact")):
        model = emitter.load(name)
        yield f"{backbone}, linear head", emitter.load(model, head="linear")
        yield f"{backbone}, {len(model.find(Forest)[0].splits)} trees (`{name}`)", model
    result = emitter.train_admm("fashion-mnist:train", features=model, hidden=64, iterations=10)
    yield "compact, ADMM head of 64 units", result.model


def _rows(scratch: Path) -> Iterator[tuple[Any, ...]]:
    test = emitter.load_data("fashion-mnist:test")
    for name, figures in QUOTED.items():
        yield name, "quoted", *figures
    for name, model in _models():
        report = emitter.emit(model, scratch / "paper")
        score = (emitter.predict(scratch / "paper", test) == test.y).mean()
        counts = (report[key] for key in ("bops", "flops", "ops"))
        yield name, "trained here", 100 * score, *counts, report["parameter_bytes"] / 1e6


def paper(scratch: Path) -> None:
    rows = list(_rows(scratch))
    print_table(
        "Accuracy", ["model", "source", "top-1 %"], ([*row[:2], f"{row[2]:.2f}"] for row in rows)
    )
    operations = ([row[0], *(f"{count / 1e6:.3f}" for count in row[3:6])] for row in rows)
    print_table("Operations, in millions", ["model", "BOPs", "FLOPs", "OPs"], operations)
    print_table("Parameters", ["model", "MB"], ([row[0], f"{row[6]:.3f}"] for row in rows))
