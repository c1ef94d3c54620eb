"""The grammar of `#pragma HLS`. Vitis only warns about a misspelling, and goes on without it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

# For each pragma: flags, `key=` for free values, and `key=a|b` for a choice. A choice may also be
# written bare, as in `array_partition variable=v complete`.
_ARRAY = "variable= type=block|cyclic|complete factor= dim= off"
_MODES = (
    "m_axi|axis|s_axilite|ap_memory|bram|ap_none|ap_vld|ap_ack|ap_hs|ap_ovld|ap_fifo|ap_stable|"
    "ap_ctrl_hs|ap_ctrl_chain|ap_ctrl_none"
)
_SYNTAX = {
    "aggregate": "variable= compact=bit|byte|none|auto",
    "alias": "ports= distance= offset=",
    "allocation": "type=function|operation instances= limit=",
    "array_partition": _ARRAY,
    "array_reshape": f"{_ARRAY} object",
    "array_stencil": "variable= off",
    "bind_op": "variable= op= impl=fabric|dsp|meddsp|fulldsp|maxdsp|primitivedsp|auto latency=",
    "bind_storage": "variable= latency= impl=bram|bram_ecc|lutram|uram|uram_ecc|srl|memory|auto "
    "type=fifo|ram_1p|ram_1wnr|ram_2p|ram_s2p|ram_t2p|rom_1p|rom_2p|rom_np",
    "cache": "port= lines= depth= ports= l2_lines=",
    "dataflow": "disable_start_propagation",
    "dependence": "variable= class=array|pointer type=inter|intra direction=raw|war|waw distance= "
    "dependent=true|false",
    "disaggregate": "variable=",
    "expression_balance": "off",
    "function_instantiate": "variable=",
    "inline": "off recursive",
    "interface": f"mode={_MODES} port= name= bundle= depth= offset= latency= clock= channel= "
    "register register_mode=forward|reverse|both|off max_widen_bitwidth= interrupt= "
    "num_read_outstanding= num_write_outstanding= max_read_burst_length= max_write_burst_length= "
    "storage_type= storage_impl= autorestart",
    "latency": "min= max=",
    "loop_flatten": "off",
    "loop_merge": "force",
    "loop_tripcount": "min= max= avg=",
    "occurrence": "cycle=",
    "performance": "target_ti= target_tl= unit=sec|cycle",
    "pipeline": "ii= off rewind style=stp|flp|frp",
    "protocol": "mode=floating|fixed",
    "reset": "variable= off",
    "stable": "variable=",
    "stream": "variable= depth= type=fifo|pipo|shared|unsync",
    "top": "name=",
    "unroll": "factor= skip_exit_check off",
}
_GRAMMAR = {
    name: {
        key: values.split("|") if values else []
        for key, _, values in (o.partition("=") for o in text.split())
    }
    for name, text in _SYNTAX.items()
}
_REQUIRED = {
    **dict.fromkeys(
        ("aggregate", "array_partition", "array_reshape", "disaggregate", "stable", "stream"),
        ("variable",),
    ),
    "bind_op": ("variable", "op"),
    "bind_storage": ("variable", "type"),
    "interface": ("port",),
    "loop_tripcount": ("max",),
}
_DEPRECATED = {
    "resource": "use bind_storage or bind_op",
    "data_pack": "use aggregate",
    "array_map": "nothing replaces it",
    "interface ap_bus": "use m_axi",
    "pipeline enable_flush": "use style=flp",
    "stream off": "use type=pipo",
    "stream dim": "leave it out",
    **dict.fromkeys(("inline region", "inline self", "inline all"), "use the bare pragma"),
    **dict.fromkeys(("unroll region", "unroll complete", "unroll partial"), "use the bare pragma"),
}
# Options whose values are C++: a name in scope, or a constant.
_NAMES = ("variable", "port")
_CONSTANTS = ("ii", "factor", "dim", "depth", "distance", "latency", "limit", "min", "max", "avg")

LINE = re.compile(
    r"^[ \t]*#[ \t]*pragma[ \t]+HLS\b((?:.*\\\r?\n)*.*?)(?=[ \t]*(?://.*|/\*.*)?\r?$)",
    re.MULTILINE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Pragma:
    """`options` has lower-case keys, and "" for a flag. `faults` are (rule, message)."""

    name: str
    options: dict[str, str]
    faults: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, text: str) -> Pragma:
        # Spaces separate options, except around an operator. `if (...)` makes a pragma conditional.
        text = re.sub(r"\s*([-+*/%=,?:<]|>>)\s*", r"\1", text.replace("\\\n", " "))
        text, conditions = re.subn(r"^\s*if\s*\(.*?\)\s+(?=\w)", "", text)
        name, *words = text.split() or [""]
        name = name.lower()
        if name in _DEPRECATED:
            return cls(
                name,
                {},
                (("deprecated-pragma", f"pragma {name} is deprecated: {_DEPRECATED[name]}"),),
            )
        if name not in _GRAMMAR:
            return cls(
                name, {}, (("unknown-pragma", f"unknown pragma {name!r}{_guess(name, _GRAMMAR)}"),)
            )
        grammar, options, faults = _GRAMMAR[name], {}, []
        for word in words:
            key, _, value = word.partition("=")
            key = key.lower()
            old = next(
                (
                    f"{name} {w}"
                    for w in (key, value.lower() * (key == "mode"))
                    if f"{name} {w}" in _DEPRECATED
                ),
                None,
            )
            if key not in grammar and not value:
                key, value = next(
                    ((k, key) for k, choices in grammar.items() if key in choices), (key, "")
                )
            if old:
                faults.append(("deprecated-pragma", f"{old} is deprecated: {_DEPRECATED[old]}"))
            elif key not in grammar:
                faults.append(
                    ("unknown-pragma", f"{name} has no option {key!r}{_guess(key, grammar)}")
                )
            elif grammar[key] and value.lower() not in grammar[key]:
                faults.append(
                    (
                        "unknown-pragma",
                        f"{name} {key} cannot be {value!r}{_guess(value, grammar[key])}",
                    )
                )
            elif not value and f"{key}=" in _SYNTAX[name].split():
                faults.append(("unknown-pragma", f"{name} {key} needs a value"))
            else:
                options[key] = value.lower() if grammar[key] else value
        return cls(
            name,
            options | ({"off": ""} if conditions else {}),  # it may not apply, so assume nothing
            tuple(faults or (("pragma-conflict", text) for text in _conflicts(name, options))),
        )

    @property
    def expressions(self) -> dict[str, str]:
        """The options that the compiler should resolve."""
        return {k: v for k, v in self.options.items() if k in _NAMES + _CONSTANTS and v != "return"}

    def is_on(self, name: str) -> bool:
        return self.name == name and self.options.get("off", "false").lower() == "false"


def _guess(
    word: str, known: list[str] | dict[str, list[str]] | dict[str, dict[str, list[str]]]
) -> str:
    return "".join(
        f"; did you mean {match}?" for match in get_close_matches(word.lower(), known, 1)
    )


def _conflicts(name: str, options: dict[str, str]) -> Iterator[str]:
    yield from (f"{name} needs {key}=" for key in _REQUIRED.get(name, ()) if key not in options)
    kind = options.get("type", "")
    if (
        name == "pipeline"
        and "style" in options
        and ("off" in options or ("rewind" in options and options["style"] != "stp"))
    ):
        yield f"pipeline style={options['style']} conflicts with off and rewind"
    if (
        name in ("array_partition", "array_reshape")
        and kind in ("block", "cyclic")
        and "factor" not in options
    ):
        yield f"{name} type={kind} needs factor="
    if name == "bind_storage" and kind.startswith("rom") and options.get("impl") in ("uram", "srl"):
        yield f"{kind} cannot be built from {options['impl']}"
