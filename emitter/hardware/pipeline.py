"""Wires the processes of a folded model into one dataflow region."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from emitter import graph
from emitter.ir import Model, Node
from emitter.kernels.routing import fork, regroup
from emitter.names import Names
from emitter.process import Beat, Folding, Process, Table, Wire


@dataclass(eq=False)
class Unit:
    """A process with its name, the layer it serves, and its streams by port."""

    name: str
    process: Process
    layer: Node
    reads: dict[str, Stream] = field(default_factory=dict)
    writes: dict[str, Stream] = field(default_factory=dict)

    @property
    def port(self) -> str:
        """The top's argument that holds the address of this unit's weights."""
        return f"{self.name}_port"

    @property
    def loads(self) -> bool:
        return self.process.image is not None and not self.process.image.bits_per_frame

    @property
    def stored_tables(self) -> list[Table]:
        return [table for table in self.process.tables if table.constant is None]

    @property
    def arguments(self) -> list[str]:
        process = self.process
        reads = [self.reads[port].name for port in process.reads]
        writes = [self.writes[port].name for port in process.writes]
        if process.wire:
            reads, writes = reads or ["input_port"], writes or ["output_port"]
        return ["frames", *["load"] * self.loads, *[self.port] * bool(process.image), *reads, *writes]


@dataclass(eq=False)
class Stream:
    writer: Unit
    written_at: str
    reader: Unit
    read_at: str

    @property
    def name(self) -> str:
        return f"{self.reader.name}_{'in' if self.read_at == 'in' else self.read_at + '_in'}"

    @property
    def beat(self) -> Beat:
        return self.writer.process.writes[self.written_at].beat


End = tuple[Unit, str]


class Pipeline:
    """Adds a fork wherever a layer has two readers, and a regroup wherever lanes differ."""

    def __init__(self, model: Model, foldings: Mapping[Node, Folding]) -> None:
        self.foldings = foldings
        self.units: list[Unit] = []
        self.streams: list[Stream] = []
        self.last_units: dict[Node, Unit] = {}
        self._names = Names()
        self._unread = graph.readers(model.nodes)
        self._ends: dict[Node, End] = {}
        for node in model.nodes:
            self._add_layer(node)

    def _add_layer(self, node: Node) -> None:
        own: dict[str, End] = {}
        for process in node.processes(self.foldings[node]):
            sources = {
                name: own[port.source]
                if isinstance(port.source, str)
                else self._take(node.inputs[port.source], port.beat)
                for name, port in process.reads.items()
            }
            own[process.role] = self._ends[node] = (self._add(process, node, sources), "out")
        self.last_units[node] = self.units[-1]

    def _add(self, process: Process, layer: Node, sources: Mapping[str, End]) -> Unit:
        unit = Unit(self._names.claim(layer.name, process.role), process, layer)
        for port, (writer, written_at) in sources.items():
            stream = Stream(writer, written_at, unit, port)
            unit.reads[port] = writer.writes[written_at] = stream
            self.streams.append(stream)
        self.units.append(unit)
        return unit

    def _take(self, source: Node, wanted: Beat) -> End:
        """A stream of `source`'s output for one reader."""
        end = self._ends[source]
        beat = end[0].process.writes[end[1]].beat
        beats = source.tensor.size // source.tensor.word // beat.lanes
        self._unread[source] -= 1
        if self._unread[source]:
            unit = self._add(fork(beat, beats), source, {"in": end})
            end, self._ends[source] = (unit, "out"), (unit, "copy")
        if beat.lanes != wanted.lanes:
            end = self._add(regroup(beat, wanted.lanes, beats), source, {"in": end}), "out"
        return end

    @cached_property
    def with_images(self) -> list[Unit]:
        return [unit for unit in self.units if unit.process.image]

    @property
    def loads(self) -> bool:
        return any(unit.loads for unit in self.units)

    @property
    def ddr_bits_per_frame(self) -> int:
        return sum(unit.process.image.bits_per_frame for unit in self.units if unit.process.image)

    @cached_property
    def _wires(self) -> list[Wire]:
        return [unit.process.wire for unit in self.units if unit.process.wire]

    @property
    def wire_in(self) -> Wire:
        return self._wires[0]

    @property
    def wire_out(self) -> Wire:
        return self._wires[-1]
