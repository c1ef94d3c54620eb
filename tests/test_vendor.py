"""The Tcl under tclsh, and the launchers, against recording stand-ins for the vendor's commands."""

import os
import shutil
import subprocess
import sys

import pytest
from sklearn.datasets import load_digits

import emitter

TCLSH = shutil.which("tclsh")
needs_tcl = pytest.mark.skipif(TCLSH is None, reason="tclsh is absent")
RECORDER = """
proc unknown {args} {
    if {[regexp {^add_files (-tb )?([^- ]\\S*)} $args -> _ path] && ![file exists $path]} {
        error "no file $path"
    }
    puts [join $args " "]
    return [lindex $args end]
}
rename file real_file
proc file {verb args} { if {$verb ne "copy"} { real_file $verb {*}$args } }
source [lindex $argv end]
"""


def record(script, tmp_path):
    (tmp_path / "recorder.tcl").write_text(RECORDER)
    return subprocess.run(
        [TCLSH, tmp_path / "recorder.tcl", script], capture_output=True, text=True, check=True
    ).stdout


@needs_tcl
def test_the_hls_script(project, tmp_path):
    calls = record(project / "run_hls.tcl", tmp_path).splitlines()
    order = list(dict.fromkeys(call.split()[0] for call in calls))
    assert order == [
        "open_project",
        "add_files",
        "set_top",
        "open_solution",
        "set_part",
        "create_clock",
        "config_interface",
        "csim_design",
        "csynth_design",
    ]
    assert {
        "set_top small_top",
        "set_part xc7z020clg400-1",
        "create_clock -period 10.0",
        "add_files -tb vectors/expected.dat",
    } <= set(calls)
    settings = [
        line.split("=", 1)
        for line in (project / "hls_config.cfg").read_text().splitlines()
        if "=" in line
    ]
    assert all((project / value).exists() for key, value in settings if key.endswith(".file"))


@needs_tcl
def test_the_block_designs(project, tmp_path):
    calls = record(project / "deploy/block_design.tcl", tmp_path)
    for wanted in (
        "processing_system7",
        "xilinx.com:hls:small_top:1.0",
        "dma/M_AXIS_MM2S kernel/input_port",
        "dma/M_AXI_S2MM memory_bus/S01_AXI",
        "write_bitstream",
    ):
        assert wanted in calls
    emitter.emit_admm(load_digits(return_X_y=True), tmp_path / "solver", hidden=4, board="kv260")
    calls = record(tmp_path / "solver/deploy/block_design.tcl", tmp_path)
    assert (
        "zynq_ultra_ps_e" in calls
        and "kernel/m_axi_gmem4 memory_bus/S04_AXI" in calls
        and "axi_dma" not in calls
    )


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a stand-in launcher, and nothing else, on PATH."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "recorder.tcl").write_text(RECORDER)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def launcher(name, then=""):
        path = tmp_path / "bin" / name
        words = [TCLSH, str(tmp_path / "recorder.tcl")]
        lines = [
            f"#!{sys.executable}",
            "import subprocess, sys",
            "print(*sys.argv[1:], flush=True)",
        ]
        lines += [f"subprocess.run({words} + sys.argv[-1:], check=True)", then]
        path.write_text("\n".join(lines))
        path.chmod(0o755)

    return launcher


@needs_tcl
def test_both_launchers(project, install, cli):
    status, _, err = cli("synth", project)
    assert status == 2 and "vitis-run --mode hls --tcl run_hls.tcl" in err
    install("vitis_hls")
    status, _, err = cli("synth", project, "--steps", "csim")
    assert (
        status == 0
        and err.startswith("-f run_hls.tcl")
        and "csim_design" in err
        and "csynth" not in err
    )
    install("vitis-run")
    status, _, err = cli("synth", project, "--steps", "export", "cosim", "--export-format", "xo")
    assert (
        status == 0
        and err.startswith("--mode hls --tcl run_hls.tcl")
        and "-flow_target vitis" in err
    )
    assert err.endswith("csynth_design\ncosim_design -O\nexport_design -format xo\n")
    for failing in ("sys.exit(3)", "print('ERROR: [HLS 200-70] no part')"):
        install("vitis-run", failing)
        assert cli("synth", project)[0] == 1


@pytest.mark.parametrize("design", ["forward", "myproject"])
def test_real_reports_show_beside_the_estimates(project, shared, design, cli):
    solution = project / "small_top_prj/solution1"
    for kind, name in (("syn", "csynth.xml"), ("sim", "cosim.rpt")):
        if (source := shared / "vitis-reports" / f"{design}_{name}").exists():
            os.makedirs(solution / kind / "report")
            shutil.copyfile(source, solution / kind / "report" / f"small_top_{name}")
    (solution.parent / "hls.app").write_text(
        '<project><solutions><solution name="solution1"/></solutions></project>'
    )
    vendor = emitter.report(project)["vendor"]
    xml = (solution / "syn/report/small_top_csynth.xml").read_text()
    assert (
        f"<LUT>{vendor['resources']['lut']:.0f}</LUT>" in xml
        and vendor["resources"]["dsp"] is not None
    )
    assert vendor["cosim_status"] == ("Pass" if design == "forward" else None)
    assert "Vitis reported" in cli("report", project)[1]
