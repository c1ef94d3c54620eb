"""Runs the compiled C++ of an inference project."""

from __future__ import annotations

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from emitter.data.conforming import encoded
from emitter.data.loading import load_data
from emitter.formats import modelfile
from emitter.hls.beats import Beat
from emitter.ir.contract import Framing
from emitter.ir.nodes import Node
from emitter.project.folder import MODEL_FILE, read_manifest
from emitter.project.schema import Trace
from emitter.simulation import toolchain
from emitter.support.errors import CheckFailed, EmitterError
from emitter.support.fixed import Array, divisors
from emitter.support.progress import progress
from emitter.support.ranks import cores

# From this many samples a core, the work is cut finer so that progress shows.
_LONG_RUN = 4096
_PARTS_PER_CORE = 4


class Simulation:
    """An emitted folder, built on first use. NumPy rows in, NumPy rows out."""

    def __init__(self, folder: str | Path, build: str = "native") -> None:
        self.folder, self._build = Path(folder), build
        self.manifest = read_manifest(folder)
        if self.manifest["kind"] == "learner":
            raise EmitterError(
                f"{folder} is a learner, which has no classes until it learns: give the file that "
                "its driver saved, or train it with emitter.LearnerSimulation"
            )
        if self.manifest["kind"] != "inference":
            raise EmitterError(f"{folder} is a solver project: it trains, and does not predict")
        self.model = modelfile.read(self.folder / MODEL_FILE)
        self._interface = self.manifest["interface"]
        self._sent = Framing(**self._interface["input"])
        self._received = Framing(**self._interface["output"])

    @cached_property
    def executable(self) -> Path:
        return toolchain.build(self.folder, self._build)

    def _serve(self, rows: Array, *trace_folder: str, home: Path | None = None) -> Array:
        beats = self._sent.pack(rows).data.cast("B")
        data = toolchain.run(
            self.executable, home or self.folder, "--serve", *trace_folder, stdin=beats
        )
        if len(data) != len(rows) * self._received.frame_bytes:
            raise CheckFailed(f"the C++ in {self.folder} does not have the ports in its manifest")
        return self._received.unpack(data)

    def run_encoded(self, rows: Array, home: Path | None = None) -> Array:
        """The kernel's output for `rows` as they go on its input port, across all cores."""
        _ = self.executable  # built once, before any thread needs it
        count = cores() * (_PARTS_PER_CORE if len(rows) >= cores() * _LONG_RUN else 1)
        parts = np.array_split(rows, min(count, len(rows)))
        with ThreadPoolExecutor(cores()) as pool:
            outputs = pool.map(partial(self._serve, home=home), parts)
            first, *rest = progress(outputs, "C++", len(parts))
        return np.concatenate([first, *rest]) if rest else first

    def run(self, data: Any, weights: Array | None = None) -> Array:
        """The kernel's integer output, one row a sample: margins, then any label's index.

        `weights` replaces those of an ADMM head, as a solver kernel writes them, with no build.
        """
        return self.run_loaded(encoded(self.model.encoding, load_data(data)), weights)

    def run_loaded(self, rows: Array, weights: Array | None) -> Array:
        """The same for `rows` as they go on the input port."""
        if weights is None:
            return self.run_encoded(rows)
        sizes = self._interface["loadable"]
        if np.size(weights) != (total := sum(sizes.values())):
            raise EmitterError(f"{self.folder} loads {total} weights, not {np.size(weights)}")
        words = np.split(np.asarray(weights, "<i4"), np.cumsum(list(sizes.values()))[:-1])
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(self.folder / "weights", Path(scratch, "weights"))
            for port, part in zip(sizes, words, strict=True):
                with Path(scratch, self._interface["weights"][port]).open("r+b") as file:
                    file.write(part.data)
            return self.run_encoded(rows, Path(scratch))

    def trace(self, rows: Array, nodes: list[Node]) -> list[Array]:
        """What the C++ computes for each of `nodes`, one flat row a sample."""
        traces = dict(zip(self.model.nodes, self.manifest["traces"], strict=False))
        recorded = {node: _recorded(node, traces[node]) for node in nodes}
        with tempfile.TemporaryDirectory() as scratch:
            for name, _ in recorded.values():
                Path(scratch, name).touch()
            self._serve(rows, scratch)
            return [
                _values(np.fromfile(Path(scratch, name), "<i8"), beat, node)
                for node, (name, beat) in recorded.items()
            ]

    def self_test(self) -> None:
        """Run the testbench as `make csim` does: vectors, tables, then bounded streams."""
        toolchain.run(self.executable, self.folder)

    def cycles(self, frames: int, deeper: int = 0) -> dict[str, tuple[int, int]]:
        """By process, with bounded streams: its loop iterations, and its last cycle.

        Every pipeline has `deeper` stages more than estimated.
        """
        options = "--cycles", str(frames), str(deeper)
        lines = toolchain.run(self.executable, self.folder, *options)[:].decode()
        return {
            name: (int(busy), int(end)) for name, busy, end in map(str.split, lines.splitlines())
        }

    def vectors(self) -> Array:
        """The encoded inputs of the testbench."""
        sent = self._sent
        beats = read_vectors(self.folder / "vectors/input.dat", sent.dtype, sent.beats * sent.slots)
        return sent.unpack(beats).copy().view(self.model.encoding.dtype)


def read_vectors(path: Path, dtype: str, record: int) -> Array:
    try:
        values = np.array(path.read_text().split(), dtype)
        return values.reshape(len(values) // record or 1, record)
    except (ValueError, OverflowError, OSError) as error:
        raise CheckFailed(f"{path} is missing, empty or damaged") from error


def _recorded(node: Node, trace: Trace | str) -> tuple[str, Beat | None]:
    if isinstance(trace, str):
        return trace, None
    return trace["name"], node.tensor.beat(trace["lanes"])._replace(run=trace["run"])


def _values(words: Array, beat: Beat | None, node: Node) -> Array:
    """A recorded layer as the reference holds it. Version 0.1 had no padding, and wider words."""
    tensor = node.tensor
    if beat:
        words = beat.collect(words)
    elif tensor.binary:
        words = (words[:, None] >> np.arange(divisors(tensor.channels, 64)[-1]) & 1) * 2 - 1
    return words.reshape(-1, tensor.size)
