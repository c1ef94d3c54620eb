# Written by hls-emitter 0.2.0.
# Settings for run_hls.tcl, in the form that hls4ml's report parser also reads.
set project_name "reactxgb_top"
set backend "vitis"
set part "xc7z020clg400-1"
set clock_period 10.0
set design_id "8965041e8d5ccaed"
