# Written by hls-emitter 0.2.0.
# Settings for run_hls.tcl, in the form that hls4ml's report parser also reads.
set project_name "admm_top"
set backend "vitis"
set part "xc7z020clg400-1"
set clock_period 10.0
set design_id "885d0113150091e7"
