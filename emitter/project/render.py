"""Jinja, the filters that keep text harmless, and the files that every project has."""

from __future__ import annotations

import hashlib
import re
import textwrap
from functools import cache
from typing import Any

import jinja2

from emitter import __version__
from emitter.hardware.boards import Target
from emitter.project import bodies, builds
from emitter.project.schema import Kind
from emitter.support.fixed import Array, checksum
from emitter.support.resources import TEMPLATES, TESTBENCH

Files = dict[str, str | bytes]

BANNER = f"Written by hls-emitter {__version__}."
_LINE_WIDTH = 96
_KERNELS = "namespace hls_emitter"


def _cpp_rows(table: Array) -> str:
    """A 2-D initialiser: a brace for each row, and lines that fit a screen."""
    digits = max(len(str(table.min())), len(str(table.max())))
    cell = "%d,"
    if table.dtype.kind == "u":
        digits = 2 + (int(table.max()).bit_length() + 3) // 4
        cell = f"0x%0{digits - 2}x,"
    columns = table.shape[1]
    per_line = 1 << (_LINE_WIDTH // (digits + 2)).bit_length() - 1
    lines = [
        " ".join([cell] * min(per_line, columns - start)) for start in range(0, columns, per_line)
    ]
    row = "    {" + "\n     ".join(lines).removesuffix(",") + "},"
    return "\n".join([row] * len(table)) % tuple(table.ravel().tolist())


def _cpp_type(value: int | bool) -> str:
    return "bool" if isinstance(value, bool) else "int" if abs(value) < 2**31 else "int64_t"


def _tcl(text: str) -> str:
    """One Tcl word that stands for exactly `text`."""
    return '"' + re.sub(r"[^\w./:-]", lambda m: f"\\u{ord(m[0]):04x}", text, flags=re.ASCII) + '"'


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["banner"] = BANNER
    environment.filters.update(
        beat_type=bodies.beat_type,
        stored_tables=bodies.stored_tables,
        proven_widths=bodies.proven_widths,
        checksum=checksum,
        comment=lambda text: textwrap.fill(
            text,
            _LINE_WIDTH,
            initial_indent="// ",
            subsequent_indent="//   ",
            break_long_words=False,
            break_on_hyphens=False,
        ),
        cpp_rows=_cpp_rows,
        cpp_type=_cpp_type,
        cpp_value=lambda value: str(value).lower() if isinstance(value, bool) else int(value),
        tcl=_tcl,
    )
    return environment


def render(template: str, **context: Any) -> str:
    return _environment().get_template(f"{template}.j2").render(context)


def numbers(rows: Array) -> str:
    """A vector file: one record a line."""
    return "".join(" ".join(map(str, row)) + "\n" for row in rows.tolist())


def kernel_headers(names: set[str], namespace: str) -> Files:
    """The named headers of `templates/kernels` and those that they include, in `namespace`."""
    files: Files = {}
    waiting = sorted(names)
    while waiting:
        name = waiting.pop()
        if f"src/kernels/{name}.h" not in files:
            text = (TEMPLATES / "kernels" / f"{name}.h").read_text()
            files[f"src/kernels/{name}.h"] = text.replace(_KERNELS, f"namespace {namespace}")
            waiting += re.findall(r'#include "(\w+)\.h"', text)
    return files


def testbench_sources(kind: Kind) -> Files:
    sources = [TESTBENCH / "checks.h", TESTBENCH / f"{kind}.h", *(TESTBENCH / "host").glob("*.h")]
    return {f"tb/{path.relative_to(TESTBENCH).as_posix()}": path.read_text() for path in sources}


def design_id(files: Files, target: Target) -> str:
    """Names the hardware, so that an IP or a bitstream built from other sources is told apart."""
    code = [
        re.sub(r"//.*", "", str(files[name])) for name in sorted(files) if name.startswith("src/")
    ]
    return hashlib.sha256(repr((code, target.board.part, target.period)).encode()).hexdigest()[:16]


def with_scaffolding(files: Files, kind: Kind, top: str, target: Target) -> Files:
    """`files`, the testbench's own sources, and the scripts for make and Vitis."""
    context = {
        "top": top,
        "target": target,
        "export_format": "ip_catalog" if target.board.zynq else "xo",
        "data_files": sorted(name for name in files if name.startswith(("vectors/", "weights/"))),
        "builds": builds,
        "design_id": design_id(files, target),
    }
    scripts = ("Makefile", "project.tcl", "run_hls.tcl", "hls_config.cfg")
    return (
        files
        | testbench_sources(kind)
        | {name: render(f"common/{name}", **context) for name in scripts}
    )
