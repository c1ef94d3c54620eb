// Written by hls-emitter 0.2.0.
// The solver's sizes, formats and constants, and its on-chip memories.
#pragma once

#include "kernels/admm_machine.h"

namespace admm_design {

struct solver {
    // The network
    static constexpr int LAYERS = 2;
    static constexpr int INPUTS = 6;
    static constexpr int CLASSES = 3;
    static constexpr int OUTPUT_START = 28;
    static constexpr int SIZE_BITS = 9;

    // The data path
    static constexpr int PE = 2;
    static constexpr int SIMD = 2;
    static constexpr int TILE_ROWS = 16;
    static constexpr int TILE_COLUMNS = 16;
    static constexpr int BLOCK = 128;
    static constexpr int BAND = 16;
    static constexpr int LANES = 2;
    static constexpr int SOLVE_LANES = 2;
    static constexpr int BANKS = 4;
    static constexpr int RIGHT_BANKS = 4;
    static constexpr int LEAST_TERMS = 8;
    static constexpr int QUOTIENTS = 16;
    static constexpr int MOST_BEATS = 128;
    static constexpr int SAVED = 7;

    // Formats
    static constexpr int VALUE_BITS = 18;
    static constexpr int VALUE_FRACTION = 10;
    static constexpr int WEIGHT_BITS = 25;
    static constexpr int WEIGHT_FRACTION = 20;
    static constexpr int COARSE_FRACTION = 13;
    static constexpr int GRAM_BITS = 52;
    static constexpr int FACTOR_BITS = 27;
    static constexpr int HALFWAY_BITS = 30;
    static constexpr int HALFWAY_SHIFT = 4;
    static constexpr int LEAST_PIVOT = 1073741824;
    static constexpr int PARTIAL_BITS = 48;
    static constexpr int PIECE_BITS = 14;
    static constexpr int RATIO_FRACTION = 16;

    // The schedule
    static constexpr bool KEEPS_STATE = false;
    static constexpr int WARM_START = 0;
    static constexpr int RELU_WEIGHT = 1;
    static constexpr int RELU_PULL = 32768;
    static constexpr int STRIDE = 98304;
    static constexpr int HINGE_REACH = 4194304;
    static constexpr int OUTPUT_BETA = 512;
    static constexpr int MOMENTUM = 55706;

    // Ridges
    static constexpr int RIDGE_FLOOR = 16;
    static constexpr int TOP_RUNG = 4;
    static constexpr int RUNGS = 19;
    static constexpr int TRAINED_RUNGS = 2;
    static constexpr int LARGEST_WEIGHT = 8;
    static constexpr int NORM_FRACTION = 16;
    static constexpr int MISFIT_FRACTION = 24;
    static constexpr int FREEDOM_FRACTION = 16;
    static constexpr int PROBES = 5;
    static constexpr int PROBE_STEP = 1;
    static constexpr int PROBE_WEIGHT = 91750;

    // Cycles that the simulation allows for waiting
    static constexpr int DDR_LATENCY = 64;
    static constexpr int FLUSH = 12;
    static constexpr int DIVIDER_FLUSH = 40;

    using words_t = admm::beat<int32_t, LANES>;
    using sums_t = admm::beat<int64_t, LANES>;

    // The matrix being made.
    static auto &tile() {
#pragma HLS inline
        static int64_t cells[16][16];
#pragma HLS array_partition variable=cells type=cyclic factor=4 dim=2
#pragma HLS bind_storage variable=cells type=ram_s2p impl=bram
        return cells;
    }

    // Where a band meets a factor's diagonal.
    static auto &triangle() {
#pragma HLS inline
        static sint<27> cells[16][16];
#pragma HLS array_partition variable=cells type=cyclic factor=2 dim=2
#pragma HLS bind_storage variable=cells type=ram_s2p impl=lutram
        return cells;
    }

    // What the divider last gave.
    static auto &quotients() {
#pragma HLS inline
        static sint<30> cells[16];
#pragma HLS array_partition variable=cells type=cyclic factor=2 dim=1
#pragma HLS bind_storage variable=cells type=ram_s2p impl=lutram
        return cells;
    }

    // Each sample's class.
    static auto &labels() {
#pragma HLS inline
        static sint<3> cells[16];
#pragma HLS bind_storage variable=cells type=ram_s2p impl=lutram
        return cells;
    }

    // The score of that class.
    static auto &own_scores() {
#pragma HLS inline
        static sint<18> cells[16];
#pragma HLS bind_storage variable=cells type=ram_s2p impl=lutram
        return cells;
    }

    // The sum of what it lacks over each rival.
    static auto &shortfalls() {
#pragma HLS inline
        static sint<22> cells[16];
#pragma HLS bind_storage variable=cells type=ram_s2p impl=lutram
        return cells;
    }

    // Those rivals, and itself.
    static auto &sharing() {
#pragma HLS inline
        static sint<3> cells[16];
#pragma HLS bind_storage variable=cells type=ram_s2p impl=lutram
        return cells;
    }
};

}  // namespace admm_design
