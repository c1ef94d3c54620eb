"""A stand-in for a PYNQ board, behind which the emitted C++ runs."""

import re

import numpy as np

from emitter.simulation import toolchain

START, DONE, IDLE = 1, 2, 4


class Buffer(np.ndarray):
    def flush(self):
        pass

    invalidate = flush


class Board:
    """An overlay with the cells that the project's block design makes."""

    def __init__(self, project, scratch):
        self.memory, self.transfers = {}, []
        self.sendchannel = self.recvchannel = self.dma = self
        design = (project / "deploy/block_design.tcl").read_text()
        self.stride = 0x10_0000 if "processing_system7" in design else 0x9000_0000  # of addresses
        folders = re.findall(r"(\S+)/\w+_prj/solution1/impl/ip", design)
        for cell, folder in zip(re.findall(r"hls:\w+:1.0 (\w+)", design), folders, strict=True):
            setattr(self, cell, Kernel(self, (project / "deploy" / folder).resolve(), scratch))

    def allocate(self, shape, dtype):
        buffer = np.zeros(shape, dtype).view(Buffer)
        buffer.device_address = (len(self.memory) + 1) * self.stride
        self.memory[buffer.device_address] = buffer
        return buffer

    def transfer(self, buffer):
        self.transfers.append(buffer)

    def wait(self):
        pass


class Kernel:
    """Its registers are at the offsets that its own pragmas give."""

    def __init__(self, board, project, scratch):
        pragmas = re.findall(
            r"s_axilite port=(\w+) .*offset=(\w+)", (project / "src/top.cpp").read_text()
        )
        self.offsets = {name: int(offset, 16) for name, offset in pragmas}
        self.board, self.executable, self.scratch = board, toolchain.build(project), scratch
        self.registers = {}

    def argument(self, name):
        offset = self.offsets[name]
        value = self.registers[offset] + (self.registers.get(offset + 4, 0) << 32)
        return self.board.memory.get(value, value)

    def write(self, offset, value):
        assert 0 <= value < 2**32 and 0 not in self.registers, "the kernel is running"
        self.registers[offset] = value

    def read(self, offset):
        if offset:
            return self.registers[offset]
        if self.registers.pop(0, 0) != START:
            return IDLE
        self.infer() if "frames" in self.offsets else self.train()
        return DONE | IDLE

    def infer(self):
        (received, sent), self.board.transfers = self.board.transfers, []
        assert self.argument("frames") == len(sent)
        (self.scratch / "weights").mkdir(exist_ok=True)
        if "ddr_port" in self.offsets:
            self.argument("ddr_port").tofile(self.scratch / "weights/ddr.bin")
        if "weights_port" in self.offsets and self.argument("load"):
            self.argument("weights_port").tofile(self.scratch / "weights/weights.bin")
        output = toolchain.run(self.executable, self.scratch, "--serve", stdin=sent.tobytes())
        received[...] = np.frombuffer(output, received.dtype).reshape(received.shape)

    def train(self):
        for name, port in (("samples", "samples"), ("labels", "labels"), ("initial", "weights")):
            self.argument(port).tofile(self.scratch / f"{name}.bin")
        counts = (str(self.argument(name)) for name in ("count", "iterations", "classes"))
        output, weights = (
            toolchain.run(self.executable, self.scratch, "--serve", ".", *counts),
            self.argument("weights"),
        )
        weights[...] = np.frombuffer(output[-weights.nbytes :], np.int32)
        self.registers[0x10] = output[-weights.nbytes - 32]
