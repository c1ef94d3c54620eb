"""What an expression is worth while a kernel is elaborated.

Index arithmetic is run on actual numbers. A counter of an unrolled loop is an array with an axis of
its own, and whatever is only known at run time gets an arbitrary value, so two accesses meet only
if they would on any input.
"""

from __future__ import annotations

import operator
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from emitter.linting.memories import Memory

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "<<": lambda a, b: a << (b & 31),
    ">>": lambda a, b: a >> (b & 31),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": np.logical_and,
    "||": np.logical_or,
}


@dataclass(frozen=True)
class Number:
    """A value in each unrolled copy; `known` if synthesis can compute it."""

    values: Any
    known: bool = False

    @classmethod
    def arbitrary(cls, name: str, *sources: Number) -> Number:
        mixed = np.int64(zlib.crc32(name.encode()))
        for source in sources:
            mixed = (mixed * 1_000_003 + source.values) * 2_654_435_761 % 4_294_967_291
        return cls(mixed % 1_000_003)

    def apply(self, symbol: str, other: Number) -> Number:
        values = OPERATORS.get(symbol, lambda _, b: b)(self.values, other.values)
        return Number(np.asarray(values, np.int64), self.known and other.known)


ONE, ZERO = Number(np.int64(1), True), Number(np.int64(0), True)


@dataclass(frozen=True)
class Place:
    """Part of a memory: the indices so far, and a pointer's offset into the next dimension."""

    memory: Memory
    indices: tuple[Number, ...] = ()
    offset: Number = ZERO

    @property
    def is_element(self) -> bool:
        return bool(self.indices) and len(self.indices) >= len(self.memory.shape)


Value = Number | Place
