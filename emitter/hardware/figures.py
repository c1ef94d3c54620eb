"""The shape of a report: what `emit` and `report` return, and `--json` prints."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypedDict

# By the name of each field of `Resources`.
Amounts = dict[str, float]


class LayerFigures(TypedDict):
    name: str
    kind: str
    inputs: list[int]  # positions among the layers
    shape: tuple[int, ...]
    bits: int
    pe: int
    simd: int
    rows: int
    parallel: bool
    memory: str
    parameter_bytes: int
    cycles: int
    resources: Amounts
    processes: dict[str, int]  # the cycles of each that it leads
    fifos: dict[str, int]  # the depth of each
    error: NotRequired[float | None]  # against floating point, where it has a twin there


class Accuracy(TypedDict):
    """`confusion` has a row for each true class, and a column for each answer."""

    samples: int
    on_vectors: bool  # the project's own, and not data that was given
    share: float
    unknown: int  # samples whose label is none of the classes: wrong, and in no row
    classes: list[Any]  # those that occur
    confusion: list[list[int]]


class Regression(TypedDict):
    """Of the answers against the data's targets."""

    samples: int
    rmse: float
    mae: float


class CurvePoint(TypedDict):
    fps: float
    resources: Amounts


class VivadoFigures(TypedDict):
    """What Vivado's synthesis of the exported kernel reported, before place and route."""

    resources: dict[str, float | None]
    clock_period_ns: float | None


class VendorFigures(TypedDict):
    """What Vitis reported; None where it does not know."""

    resources: dict[str, float | None]
    clock_period_ns: float | None
    latency_cycles: float | None
    interval_cycles: float | None
    cosim_status: str | None
    cosim_latency_cycles: float | None
    vivado: VivadoFigures | None
    stale: bool  # from before the latest emit


class LearningFigures(TypedDict):
    """Of a learner. `seconds` is what both kernels take in a fit of so many samples."""

    sizes: list[int]  # the features, each hidden layer, and the most classes
    samples: int
    iterations: int
    seconds: float
    iterations_per_second: float
    pe: int  # of the solver's array
    simd: int
    parts: dict[str, Amounts]  # inference, solver, and system: the DMA and the buses


class Report(TypedDict):
    """Areas and rates are estimates, except those under `vendor`."""

    name: str
    board: str
    part: str
    clock_mhz: float
    bops: int
    flops: int
    ops: float
    parameter_bytes: int
    frame: Literal["frame", "iteration"]
    cycles_per_frame: int
    latency_cycles: int
    fps: float
    fits: bool
    resources: Amounts
    logic: Amounts  # the LUTs and DSPs among those that the C++ itself describes
    available: Amounts
    bottleneck: str
    layers: list[LayerFigures]
    samples: NotRequired[int]  # in a solver's iteration
    accuracy: NotRequired[Accuracy]
    regression: NotRequired[Regression]
    error_samples: NotRequired[int]  # on which the layers' errors were measured
    curve: NotRequired[list[CurvePoint]]
    learning: NotRequired[LearningFigures]
    vendor: NotRequired[VendorFigures | None]
