"""Training samples a block at a time, so that memory does not grow with their number."""

from __future__ import annotations

import mmap
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from math import prod
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from emitter.support import ranks
from emitter.support.fixed import Array
from emitter.support.ranks import cores

ROWS = 2048
_SPARE_BYTES = 512 << 20

T = TypeVar("T")


def spans(count: int) -> list[slice]:
    return [slice(start, min(start + ROWS, count)) for start in range(0, count, ROWS)]


def _mapping(x: Array) -> mmap.mmap | None:
    """The file mapping behind `x`, unless it is private, when its pages may be the only copy."""
    while isinstance(x.base, np.ndarray):
        x = x.base
    return x.base if isinstance(x.base, mmap.mmap) and getattr(x, "mode", "c") != "c" else None


def spare_bytes(x: Array) -> int:
    """The memory that a copy of `x` may take: none if `x` is left in a file."""
    return 0 if _mapping(x) else _SPARE_BYTES


def release(*arrays: Array) -> None:
    """Give the pages of mapped files back to the system's cache."""
    for mapping in filter(None, map(_mapping, arrays)):
        mapping.madvise(mmap.MADV_DONTNEED)


def read(x: Array, rows: slice) -> Array:
    """Flat rows of `x`, which leave none of a mapped file resident."""
    block = np.array(x[rows], copy=True if _mapping(x) else None).reshape(-1, prod(x.shape[1:]))
    release(x)
    return block


def pick(x: Array, rows: Array) -> Array:
    """Flat rows from all over `x`."""
    return np.concatenate([read(x, slice(row, row + 1)) for row in rows])


def in_parallel(work: Callable[[slice], T], parts: list[slice]) -> Iterator[T]:
    """`work` on each part, a core each, with results in order and few of them held at once."""
    workers = min(len(parts), max(1, cores() // ranks.position()[1]))
    if workers <= 1:
        yield from map(work, parts)
        return
    with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
        running: list[Any] = []
        for part in parts:
            running.append(pool.submit(work, part))
            if len(running) > workers:
                yield running.pop(0).result()
        yield from (future.result() for future in running)
