# Written by hls-emitter 0.2.0.
#
#   vitis-run --mode hls --tcl run_hls.tcl    (2023.1 and later)
#   vitis_hls -f run_hls.tcl                  (up to 2024.2)
#
# vitis-run passes no arguments to Tcl, so choices come from options.tcl, if there is one:
#   set steps {csim synth cosim export vivado}
#   set export_format ip_catalog    ;# or xo

cd [file dirname [file normalize [info script]]]
source project.tcl
set steps {csim synth}
set export_format ip_catalog
if {[file exists options.tcl]} {
    source options.tcl
}

open_project -reset ${project_name}_prj
add_files src/top.cpp -cflags "-std=c++14"
add_files -tb tb/testbench.cpp -cflags "-std=c++14"
add_files -tb vectors/expected.dat
add_files -tb vectors/input.dat
add_files -tb vectors/labels.dat
add_files -tb weights/initial.bin
set_top $project_name
open_solution -reset solution1 -flow_target [expr {$export_format eq "xo" ? "vitis" : "vivado"}]
set_part $part
create_clock -period $clock_period
config_interface -m_axi_addr64=false

if {"csim" in $steps} {
    csim_design -O
}
if {"synth" in $steps} {
    csynth_design
}
if {"cosim" in $steps} {
    cosim_design -O -argv "--frames 2"
}
if {"vivado" in $steps} {
    # Exports, then runs Vivado's synthesis on the result.
    export_design -format $export_format -flow syn -rtl verilog
} elseif {"export" in $steps} {
    export_design -format $export_format
}
# For deploy/block_design.tcl, which takes no IP that was built from earlier sources.
set stamp [open ${project_name}_prj/design_id w]
puts $stamp $design_id
close $stamp
exit
