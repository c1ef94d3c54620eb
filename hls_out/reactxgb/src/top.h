// Written by hls-emitter 0.1.0.
#pragma once

#include "kernels/ports.h"

// 6 x 6 x 1 values a frame, by row, column and channel.
using input_packet = packet<uint8_t, 1>;
// 3 values a frame, in units of 3.814697266e-06, then the label's index.
using output_packet = packet<int32_t, 1>;

void reactxgb_top(
    hls::stream<input_packet> &input_port,
    hls::stream<output_packet> &output_port,
    unsigned frames);
