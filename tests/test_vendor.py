"""The Tcl under tclsh, and the launchers, against recording stand-ins for the vendor's commands."""

import os
import re
import shutil
import subprocess
import sys
from functools import partial

import pytest
from networks import images
from sklearn.datasets import load_digits, load_iris

import emitter
from emitter.simulation import toolchain
from emitter.support.errors import CheckFailed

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
proc get_property {name cell} {
    puts "get_property $name"
    return [expr {[string match STATS.* $name] ? $::env(SLACK) : $::env(GIVEN_MHZ)}]
}
proc open_project {_ name} { puts "open_project $name"; file mkdir $name }
rename file real_file
proc file {verb args} { if {$verb ne "copy"} { real_file $verb {*}$args } }
source [lindex $argv end]
"""


def record(script, tmp_path, given_mhz=100, slack=0.1):
    (tmp_path / "recorder.tcl").write_text(RECORDER)
    return subprocess.run(
        [TCLSH, tmp_path / "recorder.tcl", script],
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | {"GIVEN_MHZ": str(given_mhz), "SLACK": str(slack)},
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
    assert ["cosim.argv", "--frames 2"] in settings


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


@needs_tcl
@pytest.mark.parametrize(
    ("board", "clock", "given", "too_fast", "read_back"),
    [
        ("pynq-z2", 166.666, 166.666672, 200, "PCW_ACT_FPGA0_PERIPHERAL_FREQMHZ"),
        ("ultra96-v2", None, 187.5, 214.285, "PSU__CRL_APB__PL0_REF_CTRL__ACT_FREQMHZ"),
        ("zcu104", None, 187.5, 200, "PSU__CRL_APB__PL0_REF_CTRL__ACT_FREQMHZ"),
    ],
)
def test_the_clock_is_read_back(small_model, tmp_path, board, clock, given, too_fast, read_back):
    emitter.emit(small_model, tmp_path / "out", board=board, clock=clock, fps=20_000)
    script = tmp_path / "out/deploy/block_design.tcl"
    before, after = record(script, tmp_path, given).split(f"get_property CONFIG.{read_back}\n")
    assert after.startswith(f"INFO: the board gives {given:.2f} MHz") and "launch_runs" in after
    if board != "pynq-z2":
        assert 0 < before.find("BASIC_CLOCK 0") < before.find("PL0_REF_CTRL__FREQMHZ")
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        record(script, tmp_path, too_fast)
    assert f"--clock {too_fast}" in refusal.value.stderr.splitlines()[0]
    assert "launch_runs" not in refusal.value.stdout


@needs_tcl
def test_a_design_that_misses_timing_gives_no_bitstream(project, tmp_path):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        record(project / "deploy/block_design.tcl", tmp_path, slack=-2.5)
    assert "--clock 80" in refusal.value.stderr and not list(project.glob("deploy/*.design_id"))


@needs_tcl
def test_what_was_built_before_a_new_emission_is_refused(project, small_model, tmp_path, driver):
    scripts = [project / "run_hls.tcl", project / "deploy/block_design.tcl"]
    for script in scripts:
        record(script, tmp_path)
    emitter.emit(small_model, project, board="pynq-z2", fps=20_000, data=images(3, 7, 6, 1))
    driver(project)["Accelerator"]()

    emitter.emit(small_model, project, board="pynq-z2", fps=20_000, clock=120)
    with pytest.raises(ValueError, match="built from an earlier emission"):
        driver(project)["Accelerator"]()
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        record(scripts[1], tmp_path)
    assert "export it again" in refusal.value.stderr


@needs_tcl
@pytest.mark.parametrize(("board", "port"), [("pynq-z2", "HP{}"), ("kv260", "HP{}_FPD")])
def test_a_learner_has_both_kernels_in_one_design(small_model, tmp_path, install, cli, board, port):
    folder, data = tmp_path / "a b", (images(8, 7, 6, 1), [0, 1] * 4)
    emitter.emit_learner(small_model, data, folder, hidden=4, board=board, fps=1e4, name="eye")
    calls = record(folder / "deploy/block_design.tcl", tmp_path)
    masters = re.findall(r"connect_bd_intf_net (\w+)/\w+ (\w+)_memory_bus/S\d\d_AXI", calls)
    for part in ("inference", "solver"):
        bundles = set(re.findall(r"bundle=gmem\d+", (folder / part / "src/top.cpp").read_text()))
        assert masters.count((part, part)) == len(bundles) <= 16 - 2  # an interconnect's limit
        assert f"xilinx.com:hls:eye_{part}_top:1.0 {part}" in calls
        assert f"{part}/s_axi_control control_bus/M" in calls
        assert f"{part}/ap_clk" in calls and f"{part}/ap_rst_n" in calls
    assert masters.count(("dma", "inference")) == 2
    assert f"ps/S_AXI_{port.format(0)} inference_memory_bus/M00_AXI" in calls
    assert f"ps/S_AXI_{port.format(2)} solver_memory_bus/M00_AXI" in calls
    assert ("S_AXI_GP4 1" if board == "kv260" else "USE_S_AXI_HP2 1") in calls

    assert "cd ../solver && vitis-run" in cli("synth", folder)[2]
    install("vitis-run")
    status, _, err = cli("synth", folder, "--steps", "export")
    assert status == 0 and re.findall(r"set_top eye_(\w+)_top", err) == ["inference", "solver"]


def test_a_solver_checks_as_many_iterations_as_asked(tmp_path):
    folder = tmp_path / "solver"
    emitter.emit_admm(load_iris(return_X_y=True), folder, hidden=3, board="kv260")
    run = partial(toolchain.run, toolchain.build(folder), folder)
    assert run("--frames", "1")[:].startswith(b"PASS: 1 iterations")
    assert run("--frames", "999")[:] == run()[:] != run("--frames", "1")[:]
    for wrong in ([], ["0"], ["-1"], ["2x"]):
        with pytest.raises(CheckFailed, match="--frames takes one whole number"):
            run("--frames", *wrong)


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
    assert err.endswith(
        "csynth_design\ncosim_design -O -argv --frames 2\nexport_design -format xo\n"
    )
    for failing in ("sys.exit(3)", "print('ERROR: [HLS 200-70] no part')"):
        install("vitis-run", failing)
        assert cli("synth", project)[0] == 1


@needs_tcl
@pytest.mark.parametrize("steps", [["vivado"], ["export", "vivado"]])
def test_the_vivado_step_exports_once(project, install, capsys, steps):
    install("vitis-run")
    emitter.synth(project, steps)
    ending = "csynth_design\nexport_design -format ip_catalog -flow syn -rtl verilog\n"
    assert capsys.readouterr().err.endswith(ending)


def place_reports(project, shared, design, top="small_top"):
    solution = project / f"{top}_prj/solution1"
    for kind, name in (("syn", "csynth.xml"), ("sim", "cosim.rpt")):
        if (source := shared / "vitis-reports" / f"{design}_{name}").exists():
            os.makedirs(solution / kind / "report")
            shutil.copyfile(source, solution / kind / "report" / f"{top}_{name}")
    (solution.parent / "hls.app").write_text(
        '<project><solutions><solution name="solution1"/></solutions></project>'
    )
    return solution


@pytest.mark.parametrize("design", ["forward", "myproject"])
def test_real_reports_show_beside_the_estimates(project, shared, design, cli):
    solution = place_reports(project, shared, design)
    vendor = emitter.report(project)["vendor"]
    xml = (solution / "syn/report/small_top_csynth.xml").read_text()
    assert (
        f"<LUT>{vendor['resources']['lut']:.0f}</LUT>" in xml
        and vendor["resources"]["dsp"] is not None
    )
    assert vendor["cosim_status"] == ("Pass" if design == "forward" else None)
    assert "Vitis reported" in cli("report", project)[1]
    assert vendor["vivado"] is None and "Vivado" not in cli("report", project)[1]


def test_a_learner_reports_the_sum_of_its_kernels(small_model, shared, tmp_path):
    data, parts = (images(8, 7, 6, 1), [0, 1] * 4), {"inference": "forward", "solver": "myproject"}
    emitter.emit_learner(small_model, data, tmp_path, hidden=4, board="pynq-z2", fps=1e4)
    for part, design in parts.items():
        assert emitter.report(tmp_path)["vendor"] is None
        place_reports(tmp_path / part, shared, design, f"learner_{part}_top")
    whole, *each = (emitter.report(tmp_path / part)["vendor"] for part in (".", *parts))
    assert whole["resources"]["lut"] == sum(own["resources"]["lut"] for own in each)
    assert whole["clock_period_ns"] == max(own["clock_period_ns"] for own in each)
    assert each[0]["cosim_status"] == "Pass" and whole["cosim_status"] is None


VIVADO_REPORT = """<profile>
<TimingReport><AchievedClockPeriod>6.25</AchievedClockPeriod></TimingReport>
<AreaReport>
<Resources><BRAM>7</BRAM><DSP>5</DSP><FF>900</FF><LUT>4321</LUT><URAM>0</URAM></Resources>
<AvailableResources><BRAM>280</BRAM><LUT>53200</LUT></AvailableResources>
</AreaReport>
</profile>"""


def test_vivados_figures_show_beside_the_estimates(project, shared, cli, tmp_path):
    path = place_reports(project, shared, "forward") / "impl/report/verilog/export_syn.xml"
    path.parent.mkdir(parents=True)
    path.write_text(VIVADO_REPORT)
    assert emitter.report(project, tmp_path / "page.html")["vendor"]["vivado"] == {
        "resources": {"lut": 4321, "ff": 900, "bram36": 3.5, "uram": 0, "dsp": 5},
        "clock_period_ns": 6.25,
    }
    for text in (cli("report", project)[1], (tmp_path / "page.html").read_text()):
        assert all(shown in text for shown in ("Vivado", "4,321", "6.25"))
    for damaged in (VIVADO_REPORT[:90], "<profile/>"):
        path.write_text(damaged)
        status, _, err = cli("report", project)
        assert status == 2 and "cannot read" in err and err.count("\n") == 1
