"""Runs admm_top on a PYNQ board. Written by hls-emitter 0.2.0.

    from driver import Trainer
    layers = Trainer().train(samples, labels)
"""

import json
from pathlib import Path

import numpy as np
from contract import DataError, Decoding, Encoding
from pynq import Overlay, allocate

RETURN = 0x10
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

    def __init__(self, bitstream=HERE / "admm_top.bit", overlay=None):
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


class Trainer(Device):
    def train(self, samples, labels, iterations=30, classes=INTERFACE["classes"]):
        """Each layer's weights, ready for the inference driver's `set_weights`.

        `samples` are what the feature kernel gives, or real values if the model has none.
        `labels` are class indices below `classes`. Outputs beyond those get weights of 0.
        """
        rows = encoded(samples)
        if len(rows) != len(labels):
            raise ValueError(f"there are {len(rows)} samples but {len(labels)} labels")
        words = INTERFACE["words"] + INTERFACE["words_per_sample"] * len(rows)
        self._place("samples", rows)
        self._place("labels", np.asarray(labels, np.int32))
        self._place("words", np.zeros(words, np.int32))
        self._place("sums", np.zeros(INTERFACE["sums"], np.int64))
        weights = self._place("weights", np.fromfile(HERE.parent / "weights/initial.bin", np.int32))
        self._set("count", len(rows))
        self._set("classes", classes)
        self._set("done", 0)
        self._set("iterations", iterations)
        self._start()
        self._wait()
        self._buffers.clear()
        status = self.overlay.kernel.read(RETURN)
        if status:
            raise RuntimeError(f"the solver stopped with status {INTERFACE['statuses'][status]}")
        weights.invalidate()
        return np.split(np.array(weights), INTERFACE["layer_starts"][1:])
