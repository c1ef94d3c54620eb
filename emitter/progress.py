"""Progress bars: on stderr, only at a terminal, and only once the work has proved long."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    if not sys.stderr.isatty() or os.environ.get("RANK", "0") != "0":
        return items
    from tqdm import tqdm

    return tqdm(items, title, total, leave=False, delay=1)
