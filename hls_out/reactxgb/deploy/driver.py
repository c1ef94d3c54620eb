"""Runs reactxgb_top on a PYNQ board. Written by hls-emitter 0.1.0.

    from driver import Accelerator
    labels = Accelerator().predict(samples)
"""

import json
from pathlib import Path

import numpy as np
from packing import encode, pack, unpack
from pynq import Overlay, allocate

MAX_TRANSFER = (1 << 26) - 1  # bytes: the width of the DMA's length register
HERE = Path(__file__).resolve().parent
INTERFACE = json.loads((HERE / "interface.json").read_text())
CONTROL, START, DONE = 0x00, 0x1, 0x2


class Device:
    """The overlay, and the kernel's registers."""

    def __init__(self, bitstream=HERE / "reactxgb_top.bit"):
        self.overlay = Overlay(str(bitstream))
        self._buffers = {}

    def _set(self, register, value):
        self.overlay.kernel.write(INTERFACE["registers"][register], int(value))

    def _place(self, register, values):
        """Copy `values` to memory that the kernel can reach, and give it the address."""
        buffer = self._buffers[register] = allocate(values.shape, values.dtype)
        buffer[...] = values
        buffer.flush()
        high, low = divmod(buffer.device_address, 1 << 32)
        self._set(register, low)
        if INTERFACE["address_bits"] == 64:
            self.overlay.kernel.write(INTERFACE["registers"][register] + 4, high)
        return buffer

    def _start(self):
        self.overlay.kernel.write(CONTROL, START)

    def _wait(self):
        while not self.overlay.kernel.read(CONTROL) & DONE:
            pass


class Accelerator(Device):
    def __init__(self, *bitstream):
        super().__init__(*bitstream)
        self._stale = False
        for register, file in INTERFACE["weights"].items():
            self.set_weights(register, np.fromfile(HERE.parent / file, np.uint8))

    def set_weights(self, register, weights):
        """Replace a layer's weights, laid out as in its file. The next run loads them."""
        data = np.ascontiguousarray(weights).view(np.uint8).ravel()
        if register in self._buffers and len(data) != len(self._buffers[register]):
            raise ValueError(f"{register} takes {len(self._buffers[register])} bytes")
        self._place(register, data)
        self._stale = True

    def run(self, samples):
        """The kernel's integer output, one row a sample."""
        beats = pack(encode(samples, **INTERFACE["encoding"]), **INTERFACE["input"])
        layout = INTERFACE["output"]
        frames = MAX_TRANSFER // max(beats[0].nbytes, 8 * layout["beats"] * layout["slots"])
        parts = [self._transfer(beats[i : i + frames]) for i in range(0, len(beats), frames)]
        return np.concatenate(parts)

    def _transfer(self, beats):
        layout, dma = INTERFACE["output"], self.overlay.dma
        sent = allocate(beats.shape, beats.dtype)
        received = allocate((len(beats), layout["beats"] * layout["slots"]), layout["dtype"])
        sent[...] = beats
        self._set("frames", len(beats))
        if "load" in INTERFACE["registers"]:
            self._set("load", self._stale)
        self._start()
        dma.recvchannel.transfer(received)
        dma.sendchannel.transfer(sent)
        dma.sendchannel.wait()
        dma.recvchannel.wait()
        self._wait()
        self._stale = False
        return unpack(received.tobytes(), **layout)

    def margins(self, samples):
        outputs = self.run(samples)
        return (outputs[:, :-1] if INTERFACE["classes"] else outputs) * INTERFACE["step"]

    def predict(self, samples):
        """Each sample's class; for a model without classes, its margins."""
        if not INTERFACE["classes"]:
            return self.margins(samples)
        return np.array(INTERFACE["classes"])[self.run(samples)[:, -1]]
