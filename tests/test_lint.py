"""Each rule has a seeded fault that it catches, next to a near miss that it lets through."""

import pytest
from networks import edit

from emitter.linting.run import lint_sources

SOURCE = """
#include <hls_stream.h>
{headers}
static void source(hls::stream<int> &out) {{ out.write(1); }}
static void sink(hls::stream<int> &in) {{ in.read(); }}
static int value() {{ return 1; }}
static void take(int) {{}}
{before}
void top(int *port, int n) {{
{body}
}}
"""
FLOW = "#pragma HLS dataflow\nhls::stream<int> s;\nsource(s);\n"


def loop(body, declarations="int a[256];", pragma="pipeline II=1"):
    return f"{declarations}\nfor (int i = 0; i < 32; i++) {{\n#pragma HLS {pragma}\n{body}\n}}"


def rules(tmp_path, body, before=""):
    path = tmp_path / "kernel.cpp"
    headers = [
        h
        for word, h in (("vector", "<vector>"), ("ap_", "<ap_int.h>"), ("malloc", "<cstdlib>"))
        if word in body
    ]
    path.write_text(
        SOURCE.format(body=body, before=before, headers="".join(f"#include {h}\n" for h in headers))
    )
    return {finding.rule for finding in lint_sources(tmp_path, [path], "top")}


SUM8 = "for (int k = 0; k < 8; k++) n += a[i * 8 + k];"
CYCLIC = "int a[256];\n#pragma HLS array_partition variable=a type=cyclic factor={}"
DEPTH = "hls::stream<int, 8> s;\n#pragma HLS stream variable=s depth={}"
CASES = [
    ("pragma-conflict", DEPTH.format(4), DEPTH.format("2 * 4")),
    ("unknown-pragma", loop("", pragma="pipline"), loop("", pragma="PIPELINE ii = 2 // fine")),
    ("unknown-pragma", loop("", pragma="pipeline interval=1"), "#if 0\n#endif"),
    (
        "unknown-pragma",
        loop("", pragma="pipeline style=fast"),
        loop("", pragma="pipeline style=flp"),
    ),
    ("deprecated-pragma", "#pragma HLS resource variable=n core=RAM_2P", ""),
    ("deprecated-pragma", loop("", pragma="pipeline enable_flush"), ""),
    (
        "pragma-conflict",
        loop("", pragma="pipeline style=flp rewind"),
        loop("", pragma="pipeline rewind"),
    ),
    ("pragma-conflict", "int a[9];\n#pragma HLS bind_storage variable=a type=rom_1p impl=uram", ""),
    (
        "pragma-scope",
        "{ int a[4]; }\n#pragma HLS array_partition variable=a",
        "int a[4];\n#pragma HLS array_partition variable=a",
    ),
    ("pragma-scope", "for (int i = 0; i < 4; i++)\n#pragma HLS unroll\n{ n++; }", ""),
    ("dataflow", FLOW + "if (n) sink(s);", FLOW + "sink(s); take(n); take(3);"),
    ("dataflow", FLOW + "sink(s); take(n + 1);", ""),
    ("dataflow", FLOW + "sink(s); value();", ""),
    ("dataflow", FLOW + "sink(s); int k = n;", FLOW + "sink(s); int k[4];"),
    (
        "dataflow",
        f"for (int i = 1; i < n; i++) {{\n{FLOW} sink(s); }}",
        f"for (int i = 0; i < n; i++) {{\n{FLOW} sink(s); }}",
    ),
    ("stream-ends", FLOW + "sink(s); sink(s);", ""),
    ("stream-ends", FLOW + "source(s); sink(s);", ""),
    ("heap", "int *p = new int[4];", ""),
    ("heap", "void *p = malloc(4);", ""),
    ("heap", "std::vector<int> v;", ""),
    ("variable-array", "int a[n];", "const int k = 3; int a[k];"),
    ("unsynthesisable", "int (*f)() = value; f();", "auto f = [] { return 1; }; f();"),
    (
        "unbounded-loop",
        loop("for (int k = 0; k < n; k++) a[0]++;"),
        loop("for (int k = 8; k > 0; k -= 2) n++;"),
    ),
    ("unbounded-loop", loop("while (n) n--;"), "while (n) n--;"),
    (
        "memory-ports",
        loop("n += a[i] + a[i + 1] + a[i + 2];"),
        loop("n += a[i] + a[i + 1] + a[i];"),
    ),
    ("memory-ports", loop(SUM8, CYCLIC.format(2)), loop(SUM8, CYCLIC.format(4))),
    ("memory-ports", loop(SUM8, pragma="pipeline II=3"), loop(SUM8, pragma="pipeline II=4")),
    (
        "memory-ports",
        loop("n += port[i] + port[9 * i];", "#pragma HLS interface mode=m_axi port=port"),
        loop("n += port[i];"),
    ),
    (
        "limit",
        "struct wide { int a[129]; }; hls::stream<wide> s;",
        "struct wide { int a[128]; }; hls::stream<wide> s;",
    ),
    (
        "limit",
        "int a[1025];\n#pragma HLS array_partition variable=a",
        "int a[1024];\n#pragma HLS array_partition variable=a",
    ),
    ("limit", "int a[2049];\n#pragma HLS array_reshape variable=a", ""),
    (
        "limit",
        "for (int i = 0; i < 5000; i++) {\n#pragma HLS unroll\n}",
        "for (int i = 0; i < 5000; i++) {\n#pragma HLS unroll factor=4\n}",
    ),
    ("limit", "ap_int<2000> wide;", "ap_int<1024> wide;"),
    ("compile", "undeclared();", ""),
]


@pytest.mark.parametrize(("rule", "fault", "near_miss"), CASES, ids=[case[0] for case in CASES])
def test_seeded_faults(rule, fault, near_miss, tmp_path):
    assert rules(tmp_path, fault) == {rule}
    assert rules(tmp_path, near_miss) == set()


@pytest.mark.parametrize(
    ("rule", "before"),
    [
        (
            "recursion",
            "int g(int); int f(int n) { return n ? g(n - 1) : 0; } int g(int n) { return f(n); }",
        ),
        ("pragma-scope", "#pragma HLS inline\nint f(int n) { return n; }"),
        ("pragma-scope", "int f(int n) {\n#pragma HLS interface mode=ap_none port=n\nreturn n; }"),
    ],
)
def test_faults_outside_the_top(rule, before, tmp_path):
    assert rules(tmp_path, "f(n);", before) == {rule}


def test_an_edited_project(project, cli):
    assert cli("lint", project)[:2] == (0, "no findings\n")
    edit(project / "src/kernels/conv.h", "pipeline II=1 style=flp", "pipeline II=1 stile=flp")
    edit(project / "src/kernels/conv.h", "i < SIMD; i++", "i < int(frames); i++")
    status, out, _ = cli("lint", project)
    assert (
        status == 1
        and "did you mean style?" in out
        and "src/kernels/conv.h" in out
        and "[unbounded-loop]" in out
    )
