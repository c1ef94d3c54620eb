"""The JSON that a project holds: its manifest, and the interface that its driver reads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from emitter.hardware.figures import Report

if TYPE_CHECKING:
    from emitter.hardware.pipeline import Ports

Kind = Literal["inference", "solver", "learner"]


class FramingFields(TypedDict):
    """A `contract.Framing`."""

    dtype: str
    lanes: int
    beats: int
    slots: int
    run: NotRequired[int]


class Interface(TypedDict):
    """An inference kernel's ports. `weights` and `loadable` are by address register."""

    registers: dict[str, int]
    input: FramingFields
    output: FramingFields
    weights: dict[str, str]  # the file that it points to
    loadable: dict[str, int]  # how many weights a solver writes at its start
    # By layer: where its run-time weights start among the loader's words, and how many they are.
    layers: NotRequired[dict[str, tuple[int, int]]]


class SolverInterface(TypedDict):
    """A solver's ports. `words` and `sums` are the sizes of its working memory."""

    registers: dict[str, int]
    layer_starts: list[int]
    classes: int  # the most that it takes
    words: int
    words_per_sample: int
    sums: int
    statuses: list[str]


class Trace(TypedDict):
    """The file in which the testbench records a layer's output, and the beats that it is in."""

    name: str
    lanes: int
    run: int


class Examples(TypedDict):
    """The first `count` test vectors are real samples. A label is a class's index, or -1."""

    count: int
    labels: list[int]  # empty if they have none


class Manifest(TypedDict):
    kind: Kind
    top: str
    report: Report
    # Of an inference project. Version 0.1 gave only the name of each trace.
    interface: NotRequired[Interface]
    traces: NotRequired[list[Trace | str]]
    ports: NotRequired[Ports]
    examples: NotRequired[Examples]
    # Of a solver: the fields of its `Schedule`.
    schedule: NotRequired[dict[str, Any]]
    # Of a learner: what its solver's first weights were drawn from.
    seed: NotRequired[int]
    # Added when it is written: the digest of each file.
    files: NotRequired[dict[str, str]]
