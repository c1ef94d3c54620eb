"""Runs reactxgb_top on a PYNQ board. Written by hls-emitter 0.2.0.

    from driver import Accelerator
    labels = Accelerator().predict(samples)

Samples are an array or a DataFrame, just as the original model takes them.
"""

import json
from pathlib import Path

import numpy as np
from contract import DataError, Decoding, Encoding, Framing
from pynq import Overlay, allocate

MAX_TRANSFER = (1 << 26) - 1  # bytes: the width of the DMA's length register
HERE = Path(__file__).resolve().parent
INTERFACE = json.loads((HERE / "interface.json").read_text())
CONTRACT = json.loads((HERE / "contract.json").read_text())
ENCODING = Encoding(**{**CONTRACT["encoding"], "shape": tuple(CONTRACT["encoding"]["shape"])})
DECODING = Decoding(**CONTRACT["decoding"])
CONTROL, START, DONE, IDLE = 0x00, 0x1, 0x2, 0x4


def encoded(samples):
    try:
        return ENCODING.encode(samples)
    except DataError as error:
        raise ValueError(f"the data {error}") from None


def check(bitstream):
    """Refuses a bitstream that block_design.tcl built before the project was emitted again."""
    stamp = Path(bitstream).with_suffix(".design_id")
    if stamp.exists() and INTERFACE["design_id"] not in stamp.read_text().split():
        raise ValueError(f"{bitstream} was built from an earlier emission: build it again")


class Device:
    """The overlay, and the kernel's registers. `overlay` is one that is already loaded."""

    def __init__(self, bitstream=HERE / "reactxgb_top.bit", overlay=None):
        if overlay is None:
            check(bitstream)
            overlay = Overlay(str(bitstream))
        self.overlay = overlay
        self._buffers = {}
        self._running = False

    def _set(self, register, value):
        self.overlay.kernel.write(INTERFACE["registers"][register], int(value))

    def _settle(self):
        """After Ctrl-C the kernel runs on, and its memory must stay until it ends."""
        while self._running and not self.overlay.kernel.read(CONTROL) & IDLE:
            pass
        self._running = False

    def _place(self, register, values):
        """Copy `values` to memory that the kernel can reach, and give it the address."""
        self._settle()
        self._buffers.pop(register, None)
        buffer = self._buffers[register] = allocate(values.shape, values.dtype)
        buffer[...] = values
        buffer.flush()
        for offset, word in self._address(register).items():
            self.overlay.kernel.write(offset, word)
        return buffer

    def _address(self, register):
        """That of the register's buffer, as the word at each offset."""
        offset, address = INTERFACE["registers"][register], self._buffers[register].device_address
        words = range(INTERFACE["address_bits"] // 32)
        return {offset + 4 * i: address >> 32 * i & 0xFFFFFFFF for i in words}

    def _start(self):
        self._running = True
        self.overlay.kernel.write(CONTROL, START)

    def _wait(self):
        while not self.overlay.kernel.read(CONTROL) & DONE:
            pass
        self._running = False


SENT, RECEIVED = Framing(**INTERFACE["input"]), Framing(**INTERFACE["output"])


class Accelerator(Device):
    def __init__(self, *bitstream, **options):
        super().__init__(*bitstream, **options)
        self._stale, self._in_flight = True, ()
        for register, file in INTERFACE["weights"].items():
            self._place(register, np.fromfile(HERE.parent / file, np.int32))

    def set_weights(self, layer, weights):
        """Replace the run-time weights of a layer in interface.json. The next run loads them."""
        start, size = INTERFACE["layers"][layer]
        words = np.ascontiguousarray(weights).view(np.int32).ravel()
        if len(words) != size:
            raise ValueError(f"{layer} takes {4 * size} bytes")
        self.set_words(start, words)

    def set_words(self, start, words):
        """Replace part of the image that the kernel loads."""
        self._settle()
        self._buffers["weights_port"][start : start + len(words)] = words
        self._buffers["weights_port"].flush()
        self._stale = True

    def run(self, samples):
        """The kernel's integer output, one row a sample."""
        return self.run_encoded(encoded(samples))

    def run_encoded(self, rows):
        beats = SENT.pack(rows)
        frames = MAX_TRANSFER // max(SENT.frame_bytes, RECEIVED.frame_bytes)
        parts = [self._transfer(beats[i : i + frames]) for i in range(0, len(beats), frames)]
        return np.concatenate(parts)

    def _reclaim(self):
        """Another of these objects may have had the kernel since, and left it other weights."""
        for register in self._buffers:
            for offset, word in self._address(register).items():
                if self.overlay.kernel.read(offset) != word:
                    self.overlay.kernel.write(offset, word)
                    self._stale = True

    def _transfer(self, beats):
        self._settle()
        self._reclaim()
        dma = self.overlay.dma
        sent = allocate(beats.shape, beats.dtype)
        received = allocate((len(beats), RECEIVED.beats * RECEIVED.slots), RECEIVED.dtype)
        self._in_flight = sent, received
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
        self._stale, self._in_flight = False, ()
        return RECEIVED.unpack(received.tobytes())

    def predict(self, samples):
        """Each sample's class, or a regressor's value."""
        return DECODING.decode(self.run(samples))

    def predict_proba(self, samples):
        return DECODING.probabilities(self.margins(samples))

    def margins(self, samples):
        return DECODING.margins(self.run(samples))
