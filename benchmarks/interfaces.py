"""Our own commands and calls, start-up included, from an empty build cache."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import best_seconds, command, print_table

import emitter
from emitter.support.resources import SAMPLE_IMAGES

COMMANDS = """
hls-emit --help
hls-emit demo
hls-emit emit reactxgb-a --out a
make -C a csim
hls-emit verify a
hls-emit verify a --data fashion-mnist:test
hls-emit predict a --data fashion-mnist:test --out labels.npy
hls-emit predict reactxgb-a --data fashion-mnist:test --out labels.npy
hls-emit predict reactxgb-a --data fashion-mnist:test --out again.npy
hls-emit predict reactxgb-a --data fashion-mnist:test --engine reference --out labels.npy
hls-emit predict reactxgb-a --data sample.npz --out labels.npy
hls-emit verify a --build ap_int --data sample.npz
hls-emit emit reactxgb-a --board pynq-z2 --out a
hls-emit emit reactxgb-a --board zcu104 --out a
hls-emit lint a
hls-emit report a
hls-emit report a --html a.html
hls-emit admm --data sample.npz --out admm.hlsm
hls-emit emit-admm --data fashion-mnist:train --board kv260 --out solver
hls-emit verify solver
hls-emit emit-learner reactxgb-compact --data sample.npz --board kv260 --out learner
hls-emit verify learner
"""
FITS = [
    ("reactxgb-compact", "pynq-z2"),
    ("reactxgb-compact", "kv260"),
    ("reactxgb-a", "pynq-z2"),
    ("reactxgb-a", "zcu104"),
]


def _rows(scratch: Path) -> Iterator[list[Any]]:
    os.environ["HLS_EMITTER_CACHE"] = str(scratch / "cache")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    (scratch / "sample.npz").write_bytes(SAMPLE_IMAGES.read_bytes())
    for line in COMMANDS.strip().splitlines():
        yield [f"`{line}`", *command(*line.split(), cwd=scratch)]
    image, model = emitter.load_data(SAMPLE_IMAGES).x[:1], emitter.load("reactxgb-a")
    emitter.emit(model, scratch / "a")
    yield [
        "`emitter.predict(model, one_image)`",
        best_seconds(lambda: emitter.predict(model, image)),
        "-",
    ]
    yield [
        '`emitter.predict("a", one_image)`',
        best_seconds(lambda: emitter.predict(scratch / "a", image)),
        "-",
    ]


def commands(scratch: Path) -> None:
    print_table("Commands, in order", ["command", "seconds", "peak MB"], _rows(scratch))


def _board_rows(scratch: Path) -> Iterator[list[Any]]:
    for index, (name, board) in enumerate(FITS):
        folder = scratch / f"board{index}"
        report = emitter.emit(name, folder, board=board)
        shares = [
            f"{used / max(report['available'][key], 1):.0%}"
            for key, used in report["resources"].items()
        ]
        memories = {layer["memory"] for layer in report["layers"]}
        weights = "DDR" if "ddr" in memories else "ROM, URAM" if "uram" in memories else "ROM"
        checks = "pass" if emitter.verify(folder).passed and not emitter.lint(folder) else "FAIL"
        yield [
            name,
            f"{board}, {report['clock_mhz']:g} MHz",
            report["fps"],
            report["latency_cycles"],
            *shares,
            weights,
            checks,
        ]


def boards(scratch: Path) -> None:
    heads = [
        "design",
        "board",
        "frames/s",
        "latency, cycles",
        "LUT",
        "FF",
        "BRAM",
        "URAM",
        "DSP",
        "weights",
        "verify, lint",
    ]
    print_table("Estimates by the cost model", heads, _board_rows(scratch))
