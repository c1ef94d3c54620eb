"""What a layer becomes in hardware: kernels, with their ports, constants and memories."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from emitter.hls.beats import Beat
from emitter.hls.costs import Resources
from emitter.hls.limits import MAX_BEAT_BITS, MAX_PORT_BITS
from emitter.hls.memories import Binding, Buffer, Table
from emitter.support.fixed import Array

# The width of the port through which weights stream from DDR.
BUS_BITS = 64

# For a layer's weights. The two ends of a design have `wires` where they are plain arrays.
Place = Literal["auto", "lutram", "bram", "uram", "ddr", "wires"]
Role = Literal[
    "receive", "window", "conv", "act", "sign", "pool", "concat", "flatten", "trees", "sum",
    "argmax", "send", "gather", "scatter", "fetch", "loader", "cut",
]  # fmt: skip


class Folding(NamedTuple):
    """How much of a layer works at once, and where its weights live. Never changes a result."""

    pe: int = 1  # outputs at once
    simd: int = 1  # input channels at once
    rows: int = 1  # kernel rows at once: one tap at a time, or else the whole window
    memory: Place = "auto"
    parallel: bool = False  # a whole frame in one cycle


@dataclass(frozen=True)
class Port:
    """`when` lists the step of each beat in a frame; the default is one in each.

    A reading port's `source` is an index into the layer's inputs, or None for the layer's kernel
    before this one.
    """

    beat: Beat
    when: Callable[[], Array] | None = None
    source: int | None = 0


@dataclass(frozen=True)
class Image:
    """Words that the host puts in DDR."""

    size: int
    values: Callable[[], Array]


@dataclass(frozen=True)
class Bursts:
    """Weights in DDR, and the runs of them that a layer takes in turn."""

    image: Image
    starts: Array
    lengths: Array
    is_trained: bool = False  # laid out as a solver writes them


class Wire(NamedTuple):
    """An end of the design, as a `contract.Framing`. A beat has `slots` values, `lanes` used."""

    dtype: str
    lanes: int
    beats: int
    slots: int
    run: int

    @property
    def width(self) -> int:
        return 8 * np.dtype(self.dtype).itemsize * self.slots


@dataclass(frozen=True)
class Kernel:
    """The struct `template` of `templates/kernels/<header>.h`, whose `step` is a cycle's work."""

    role: Role
    header: str
    template: str
    steps: int  # in a frame
    logic: Resources  # without its memories
    delay: float  # in nanoseconds, from its inputs to its output
    reads: dict[str, Port] = field(default_factory=dict)
    out: Port | None = None
    constants: dict[str, int | bool] = field(default_factory=dict)
    widths: dict[str, int] = field(default_factory=dict)  # of its signed types, as proven
    types: dict[str, str] = field(default_factory=dict)  # `L` stands for the struct itself
    tables: tuple[Table, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    lookups: int = 0  # memories that it reads one after another, a cycle each
    loads: Bursts | None = None  # weights that it takes in before a run
    streams: Bursts | None = None  # weights that it reads from DDR in every step
    wire: Wire | None = None
    is_plain_array: bool = False  # its `wire` is an array, and not a stream
    expands: bool = False  # writes more than it reads, so it is best run just in time

    @property
    def memories(self) -> tuple[Table | Buffer, ...]:
        return *self.tables, *self.buffers

    @property
    def can_follow(self) -> bool:
        """Whether it takes a beat in every step, and so can share its source's loop."""
        return "in" in self.reads and not self.reads["in"].when and not self.streams

    @property
    def within_limits(self) -> bool:
        streamed = [port.beat for port in self.reads.values() if port.when]
        return (
            self.steps < 2**31
            and all(beat.width <= MAX_BEAT_BITS for beat in streamed)
            and all(memory.within_limits for memory in self.memories)
            and (self.wire is None or self.is_plain_array or self.wire.width <= MAX_PORT_BITS)
        )


def every(period: int, phase: int, steps: int) -> Callable[[], Array] | None:
    """A port's `when` for one step in each `period`."""
    return (lambda: np.arange(phase % period, steps, period)) if period > 1 else None


def binding_of(place: Place) -> Binding:
    """Where a layer's on-chip memories go."""
    return "auto" if place == "ddr" else place
