"""The C++ names and arguments of each process, for the templates to lay out."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from emitter.hardware.pipeline import Pipeline, Process, Stream, Unit
from emitter.hls.memories import Table


def beat_type(stream: Stream) -> str:
    if stream.has_weights:
        return f"vec<{stream.writer.process.word}_t, 1>"
    return f"{stream.writer.name}::out_t"


def stored_tables(unit: Unit) -> list[Table]:
    return [table for table in unit.kernel.tables if table.constant is None]


def proven_widths(unit: Unit) -> dict[str, int]:
    """The bits that each of the unit's types must have."""
    out = unit.kernel.out
    return unit.kernel.widths | ({"out_t::value_t": out.beat.word_bits} if out else {})


def _names(parameters: list[str]) -> list[str]:
    return [parameter.split()[-1].lstrip("&*") for parameter in parameters]


def _end(name: str, scope: str = "") -> str:
    return f"hls::stream<{scope}{name}_packet> &{name}_port"


def _image(process: Process) -> str:
    return f"const {process.word}_t *{process.port}"


def top_parameters(pipeline: Pipeline, namespace: str) -> list[str]:
    if pipeline.ports == "wires":
        sent, received = pipeline.wires()
        return [
            f"const {namespace}::input_value input[{sent.lanes}]",
            f"{namespace}::output_value output[{received.lanes}]",
        ]
    ends = [_end(name, f"{namespace}::") for name in ("input", "output")]
    if pipeline.ports == "stream":
        return ends
    loading = ["bool load"] * bool(pipeline.loaded)
    return [*ends, "unsigned frames", *loading, *map(_image, pipeline.with_images)]


def register_names(pipeline: Pipeline) -> list[str]:
    return _names(top_parameters(pipeline, "")[2:])


@dataclass(frozen=True)
class Call:
    """One kernel's step in a process."""

    unit: Unit
    name: str
    result: str
    arguments: list[str]
    is_watched: bool  # whether its result is its layer's


@dataclass(frozen=True)
class Body:
    process: Process
    pipeline: Pipeline

    @property
    def loaded(self) -> list[Unit]:
        """In the order of the loader's image."""
        return [unit for unit in self.pipeline.loaded if unit.process is self.process]

    @staticmethod
    def loader(unit: Unit) -> str:
        """The function that fills a loaded unit's memories."""
        return _LOADERS[unit.kernel.template]

    @property
    def parameters(self) -> list[str]:
        process, pipeline = self.process, self.pipeline
        is_loader = process.leader.kernel.role == "loader"
        return [
            *["unsigned frames"] * (pipeline.ports == "axi" and not is_loader),
            *["bool load"] * (is_loader or bool(self.loaded)),
            *([_image(process)] if process.image else []),
            *[_end("input")] * (pipeline.source.process is process),
            *(f"hls::stream<{beat_type(s)}> &{s.name}" for s in process.reads + process.writes),
            *[_end("output")] * (pipeline.sink.process is process),
        ]

    @property
    def arguments(self) -> list[str]:
        return _names(self.parameters)

    @cached_property
    def _locals(self) -> dict[Unit, str]:
        """Each unit by its role, numbered where a process has several."""
        roles = Counter(unit.kernel.role for unit in self.process.units)
        seen: Counter[str] = Counter()
        names = {}
        for unit in self.process.units:
            role = unit.kernel.role
            seen[role] += 1
            name = _LOCALS.get(role, role)
            names[unit] = f"{name}{seen[role]}" if roles[role] > 1 else name
        return names

    @cached_property
    def calls(self) -> list[Call]:
        return [
            Call(
                unit,
                name,
                f"{name}_out",
                self._operands(unit),
                bool(unit.kernel.out) and self.pipeline.last_units[unit.layer] is unit,
            )
            for unit, name in self._locals.items()
        ]

    def _operands(self, unit: Unit) -> list[str]:
        is_wires, operands = self.pipeline.ports == "wires", []
        if unit is self.pipeline.source:
            operands.append("input" if is_wires else "input_port")
        for port, source in unit.reads.items():
            if isinstance(source, Unit):
                operands.append(f"{self._locals[source]}_out")
            elif port != "load":
                at_times = port in unit.kernel.reads and unit.kernel.reads[port].when
                operands.append(source.name if at_times else f"{source.name}.read()")
        if unit is not self.pipeline.sink:
            return [*operands, f"{self._locals[unit]}_out"]
        return [*operands, *(["output"] if is_wires else ["output_port", "loop.on_last_frame"])]


_LOADERS = {"convolution": "load_weights", "rescale": "load_scaling"}
# For the roles whose name is also that of their kernel's template.
_LOCALS = {
    "receive": "receiver",
    "send": "sender",
    "pool": "pooler",
    "flatten": "flattener",
    "gather": "gatherer",
    "scatter": "scatterer",
}
