# Written by hls-emitter 0.2.0.
# Builds deploy/reactxgb_top.bit and .hwh for PYNQ. Export the IP first (run_hls.tcl), then:
#
#   vivado -mode batch -source deploy/block_design.tcl

cd [file dirname [file normalize [info script]]]
foreach project {..} {
    source $project/project.tcl
    set stamp $project/${project_name}_prj/design_id
    if {[file exists $stamp]} {
        set built [open $stamp]
        if {[gets $built] ne $design_id} {
            error "$project_name was emitted again after its IP was built: export it again"
        }
        close $built
    }
    lappend design_ids $design_id
}

create_project -force system vivado -part $part
set board [lindex [get_board_parts -quiet -latest_file_version "tul.com.tw:pynq-z2:\u002a"] 0]
if {$board eq ""} {
    error "install Vivado's board files for tul.com.tw:pynq-z2: they hold the DDR settings"
}
set_property board_part $board [current_project]
set_property ip_repo_paths {
    ../reactxgb_top_prj/solution1/impl/ip
} [current_project]
update_ip_catalog
create_bd_design system

create_bd_cell -type ip -vlnv xilinx.com:ip:processing_system7 ps
apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
    -config {make_external "FIXED_IO, DDR" apply_board_preset "1"} [get_bd_cells ps]
set_property -dict {
    CONFIG.PCW_USE_S_AXI_HP0 1
    CONFIG.PCW_FPGA0_PERIPHERAL_FREQMHZ 100
} [get_bd_cells ps]

# The clock is a PLL's over whole divisors, so it may differ from the request.
set given_mhz [get_property CONFIG.PCW_ACT_FPGA0_PERIPHERAL_FREQMHZ [get_bd_cells ps]]
set clocks [format "the board gives %.2f MHz, and the kernel was built for 100" $given_mhz]
# The kernel's period is rounded to a picosecond.
if {1000.0 / $given_mhz < $clock_period - 0.001} {
    error [format "%s: emit it again with --clock %.3f, or with a lower clock" $clocks $given_mhz]
}
puts "INFO: $clocks"

create_bd_cell -type ip -vlnv xilinx.com:hls:reactxgb_top:1.0 kernel
lappend slaves kernel/s_axi_control
lappend masters(kernel)

create_bd_cell -type ip -vlnv xilinx.com:ip:axi_dma dma
set_property -dict {
    CONFIG.c_include_sg 0
    CONFIG.c_sg_length_width 26
    CONFIG.c_addr_width 32
    CONFIG.c_m_axi_mm2s_data_width 64
    CONFIG.c_m_axis_mm2s_tdata_width 8
    CONFIG.c_m_axi_s2mm_data_width 128
    CONFIG.c_s_axis_s2mm_tdata_width 128
} [get_bd_cells dma]
connect_bd_intf_net [get_bd_intf_pins dma/M_AXIS_MM2S] [get_bd_intf_pins kernel/input_port]
connect_bd_intf_net [get_bd_intf_pins kernel/output_port] [get_bd_intf_pins dma/S_AXIS_S2MM]
lappend slaves dma/S_AXI_LITE
lappend masters(kernel) dma/M_AXI_MM2S dma/M_AXI_S2MM

# Joins masters to slaves through a new interconnect.
proc interconnect {name masters slaves} {
    set cell [create_bd_cell -type ip -vlnv xilinx.com:ip:axi_interconnect $name]
    set_property -dict [list CONFIG.NUM_SI [llength $masters] CONFIG.NUM_MI [llength $slaves]] $cell
    foreach side {S M} pins [list $masters $slaves] {
        set index 0
        foreach pin $pins {
            set own [format %s/%s%02d_AXI $name $side $index]
            connect_bd_intf_net [get_bd_intf_pins $pin] [get_bd_intf_pins $own]
            incr index
        }
    }
}
interconnect control_bus ps/M_AXI_GP0 $slaves
interconnect memory_bus $masters(kernel) ps/S_AXI_HP0

create_bd_cell -type ip -vlnv xilinx.com:ip:proc_sys_reset reset
connect_bd_net [get_bd_pins ps/FCLK_RESET0_N] [get_bd_pins reset/ext_reset_in]
connect_bd_net [get_bd_pins ps/FCLK_CLK0] [get_bd_pins {
    ps/M_AXI_GP0_ACLK reset/slowest_sync_clk control_bus/*ACLK dma/*aclk
    kernel/ap_clk memory_bus/*ACLK ps/S_AXI_HP0_ACLK
}]
connect_bd_net [get_bd_pins reset/peripheral_aresetn] [get_bd_pins {
    control_bus/*ARESETN dma/axi_resetn
    kernel/ap_rst_n memory_bus/*ARESETN
}]
assign_bd_address
validate_bd_design
save_bd_design

add_files -norecurse [make_wrapper -files [get_files system.bd] -top]
set_property top system_wrapper [current_fileset]
launch_runs impl_1 -to_step write_bitstream -jobs 4
wait_on_run impl_1
# Vivado writes a bitstream even if it misses timing.
set setup [get_property STATS.WNS [get_runs impl_1]]
set hold [get_property STATS.WHS [get_runs impl_1]]
if {$setup < 0 || $hold < 0} {
    set slower [expr {int(1000 / (1000.0 / $given_mhz - min($setup, 0)))}]
    error "timing fails, with $setup ns of setup slack and $hold of hold: emit it again with --clock $slower, or with a lower --fps"
}
file copy -force vivado/system.runs/impl_1/system_wrapper.bit reactxgb_top.bit
file copy -force vivado/system.gen/sources_1/bd/system/hw_handoff/system.hwh reactxgb_top.hwh
# For the driver, which runs no bitstream that was built from earlier sources.
set stamp [open reactxgb_top.design_id w]
puts $stamp $design_ids
close $stamp
