"""The solver's fixed-point formats, and the ways it can fail."""

from __future__ import annotations

from enum import IntEnum

from emitter.support.errors import EmitterError
from emitter.support.fixed import Array

# A value times a weight fits one DSP slice.
VALUE_BITS, VALUE_FRACTION = 18, 10
WEIGHT_BITS, WEIGHT_FRACTION = 25, 20
# Weights cut to the width of values, to multiply them by each other.
COARSE_FRACTION = WEIGHT_FRACTION - (WEIGHT_BITS - VALUE_BITS)
SAMPLE_TYPE = "int16"
# The widest layer, without its bias, whose sums provably fit 64 bits.
MAX_FIXED_WIDTH = 4095


class Status(IntEnum):
    OK = 0
    OVERFLOW = 1
    PIVOT = 2
    BAD_INPUT = 3


_CAUSES = {
    Status.OVERFLOW: "a value outgrew its fixed-point format",
    Status.PIVOT: "a Cholesky pivot failed: a Gram matrix is singular",
    Status.BAD_INPUT: "it was given no samples, or a label or a number of classes out of range",
}


class SolverError(EmitterError):
    def __init__(self, status: Status) -> None:
        super().__init__(f"the solver stopped with status {status.name}: {_CAUSES[status]}")
        self.status = status


def checked(integers: Array, bits: int) -> Array:
    """`integers`, if they and their negatives fit `bits` bits."""
    if integers.size and not max(-integers.min(), integers.max()) < 2 ** (bits - 1):
        raise SolverError(Status.OVERFLOW)
    return integers
