"""The AXI-Lite register map. The interface pragmas and the driver are both written from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

# Vitis keeps 0x00-0x0f for block control, and one word after each argument for its own use.
_FIRST_OFFSET = 0x10
_STRIDE = 0x10


class Register(NamedTuple):
    name: str
    offset: int


def register_map(arguments: Sequence[str]) -> list[Register]:
    return [Register(name, _FIRST_OFFSET + _STRIDE * index) for index, name in enumerate(arguments)]
