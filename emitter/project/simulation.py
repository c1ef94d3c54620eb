"""Runs the compiled C++ of an inference project."""

from __future__ import annotations

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np

from emitter import modelfile
from emitter.errors import CheckFailed, EmitterError
from emitter.fixed import Array
from emitter.graph import cores
from emitter.ir import Node
from emitter.packing import pack, unpack
from emitter.progress import progress
from emitter.project import toolchain
from emitter.project.folder import read_manifest

MODEL_FILE = "model.hlsm"
# From this many samples a core, the work is cut finer so that progress shows.
_LONG_RUN = 4096
_PARTS_PER_CORE = 4


class Simulation:
    """An emitted folder, built on first use. NumPy rows in, NumPy rows out."""

    def __init__(self, folder: str | Path, build: str = "native") -> None:
        self.folder, self._build = Path(folder), build
        self.manifest = read_manifest(folder)
        if self.manifest["kind"] != "inference":
            raise EmitterError(f"{folder} is a solver project: it trains, and does not predict")
        self.model = modelfile.read(self.folder / MODEL_FILE)
        self._interface = self.manifest["interface"]

    @cached_property
    def executable(self) -> Path:
        return toolchain.build(self.folder, self._build)

    def _serve(self, rows: Array, *trace_folder: str, home: Path | None = None) -> Array:
        beats = pack(rows, **self._interface["input"]).data.cast("B")
        data = toolchain.run(self.executable, home or self.folder, "--serve", *trace_folder, stdin=beats)
        layout = self._interface["output"]
        if len(data) != len(rows) * layout["beats"] * layout["slots"] * np.dtype(layout["dtype"]).itemsize:
            raise CheckFailed(f"the C++ in {self.folder} does not have the ports in its manifest")
        return unpack(data, **layout)

    def _parts(self, rows: Array, workers: int) -> list[Array]:
        _ = self.executable  # built once, before any thread needs it
        count = workers * (_PARTS_PER_CORE if len(rows) >= workers * _LONG_RUN else 1)
        return np.array_split(rows, min(count, len(rows)))

    def run(self, rows: Array, workers: int | None = None) -> Array:
        """The kernel's output for encoded `rows`, on `workers` cores (by default, all)."""
        workers = workers or cores()
        parts = self._parts(rows, workers)
        with ThreadPoolExecutor(workers) as pool:
            return np.concatenate(list(progress(pool.map(self._serve, parts), "C++", len(parts))))

    def run_with(self, weights: Array, rows: Array) -> Array:
        """As `run`, with the head's weights as a solver kernel writes them. Nothing is rebuilt."""
        files, sizes = self._interface["weights"], self._interface["loadable"]
        if not sizes or np.size(weights) != sum(sizes.values()):
            raise EmitterError(f"{self.folder} loads {sum(sizes.values())} weights at run time, not {np.size(weights)}")
        parts = dict(zip(sizes, np.split(np.asarray(weights, "<i4"), np.cumsum(list(sizes.values()))), strict=False))
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "weights").mkdir()
            for port, file in files.items():
                content = parts[port].tobytes() if port in parts else (self.folder / file).read_bytes()
                Path(scratch, "weights", Path(file).name).write_bytes(content)
            return self._serve(rows, home=Path(scratch))

    def trace(self, rows: Array, nodes: list[Node]) -> list[Array]:
        """What the C++ computes for each of `nodes`, one flat row a sample."""
        streams = dict(zip(self.model.nodes, self.manifest["traces"], strict=False))
        with tempfile.TemporaryDirectory() as scratch:
            for node in nodes:
                Path(scratch, streams[node]).touch()
            self._serve(rows, scratch)
            return [_values(node, np.fromfile(Path(scratch, streams[node]), "<i8")) for node in nodes]

    def self_test(self) -> None:
        """Run the testbench as `make csim` does: vectors, tables, then bounded streams."""
        toolchain.run(self.executable, self.folder)

    def cycles(self, frames: int) -> dict[str, tuple[int, int]]:
        """By process, with bounded streams: its loop iterations, and the cycle at which it ended."""
        lines = toolchain.run(self.executable, self.folder, "--cycles", str(frames)).decode()
        return {name: (int(busy), int(end)) for name, busy, end in map(str.split, lines.splitlines())}

    def vectors(self) -> Array:
        """The encoded inputs of the testbench."""
        layout = self._interface["input"]
        beats = read_vectors(self.folder / "vectors/input.dat", layout["dtype"], layout["beats"] * layout["slots"])
        return unpack(beats, **layout).astype(layout["dtype"]).view(self.model.encoding.dtype)


def read_vectors(path: Path, dtype: str, record: int) -> Array:
    try:
        values = np.array(path.read_text().split(), dtype)
        return values.reshape(len(values) // record or 1, record)
    except (ValueError, OverflowError, OSError) as error:
        raise CheckFailed(f"{path} is missing, empty or damaged") from error


def _values(node: Node, lanes: Array) -> Array:
    """A traced stream as the reference holds it: words of signs become ±1."""
    tensor = node.tensor
    if tensor.binary:
        lanes = (lanes[:, None] >> np.arange(tensor.word) & 1) * 2 - 1
    return lanes.reshape(-1, tensor.size)
