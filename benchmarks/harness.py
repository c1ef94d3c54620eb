"""Timing, and tables in Markdown."""

import os
import platform
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def best_seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    return min(timed(work)[1] for _ in range(repeats))


def command(*words: str | Path, cwd: Path | None = None) -> Cost:
    """Runs a command to success. Memory is the peak of its largest process."""
    # A child starts out with its parent's peak, so a small go-between does the measuring.
    with_time = ["/usr/bin/time", "--format=%M", *words]
    done, seconds = timed(
        lambda: subprocess.run(with_time, cwd=cwd, capture_output=True, text=True)
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(seconds, int(done.stderr.split()[-1]) / 1024)


@contextmanager
def one_core() -> Iterator[None]:
    """Pins this process, and whatever it starts, to one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)


def machine() -> str:
    names = [
        line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line
    ]
    compiler = subprocess.run(["g++", "-dumpfullversion"], capture_output=True, text=True).stdout
    cpu = names[0].partition(": ")[2] if names else platform.machine()
    return (
        f"{cpu}, {os.cpu_count()} cores, g++ {compiler.strip()}, Python {platform.python_version()}"
    )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_table(title: str, heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Rows are printed as they come."""
    print(f"\n### {title}\n\n| {' | '.join(heads)} |\n|---|{'--:|' * (len(heads) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
