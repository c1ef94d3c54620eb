"""Runs a model on whichever exact engine is quicker: NumPy, or its C++, which is kept for reuse."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from emitter import __version__
from emitter.formats import modelfile
from emitter.ir import reference
from emitter.ir.model import Features, Model
from emitter.passes.assembly import assemble
from emitter.simulation import toolchain
from emitter.simulation.inference import Simulation
from emitter.support.errors import CheckFailed, EmitterError
from emitter.support.files import cache_folder
from emitter.support.fixed import Array
from emitter.support.ranks import cores

# Seconds of NumPy from which C++ pays: if it has been built, and if it has yet to be.
_WORTH_OPENING, _WORTH_BUILDING = 0.5, 3
_PROBES = 128  # a run is timed on one of this many parts
_PROJECTS_KEPT = 16


def run(model: Model, rows: Array) -> Array:
    """The integer output for encoded `rows`. Both engines give the same, so a timing may choose."""
    if (seconds := _numpy_seconds(model, rows)) > _WORTH_OPENING:
        # With no working compiler or cache, or no board that holds it, NumPy still has the answer.
        with suppress(EmitterError, CheckFailed, OSError):
            folder = _project(model)
            if folder.exists() or seconds > _WORTH_BUILDING:
                return _simulation(model, folder).run_encoded(rows)
    return reference.run(model.output, rows)


def run_features(features: Features, rows: Array) -> Array:
    return run(assemble(features, "features"), rows)


def simulation(model: Model) -> Simulation:
    """The model's C++, emitted into the cache unless it is there."""
    return _simulation(model, _project(model))


def _numpy_seconds(model: Model, rows: Array) -> float:
    if len(rows) < _PROBES:
        return 0
    reference.run(model.output, rows[:1])  # the first run also lays out the weights
    start = time.perf_counter()
    reference.run(model.output, rows[: len(rows) // _PROBES][:16])
    return (time.perf_counter() - start) * max(_PROBES, len(rows) / 16) / cores()


def _project(model: Model) -> Path:
    key = hashlib.sha256(__version__.encode() + modelfile.to_bytes(model))
    return cache_folder("projects") / key.hexdigest()[:32]


def _simulation(model: Model, folder: Path) -> Simulation:
    if not folder.exists():
        from emitter.project.inference import emit

        toolchain.compiler()
        with tempfile.TemporaryDirectory(dir=folder.parent.parent) as scratch:
            emit(model, Path(scratch, "project"))
            Path(scratch, "project").chmod(0o700)
            with suppress(OSError):  # another process was quicker
                Path(scratch, "project").rename(folder)
    os.utime(folder)
    for old in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-_PROJECTS_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    return Simulation(folder)
