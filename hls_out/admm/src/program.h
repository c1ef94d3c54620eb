// Written by hls-emitter 0.2.0.
// The default schedule for a 6-4-3 network: its matrices in DDR, and its instructions.
// kernels/admm_machine.h explains both.
#pragma once

#include "kernels/admm_machine.h"

namespace admm_design {
namespace admm {

struct program {
    enum matrix_name {
        NONE,
        WEIGHTS_0,
        WEIGHTS_1,
        IDENTITY_1,
        SAMPLES,
        GRAM_0,
        PREVIOUS_0,
        OUTPUT_0,
        TARGET_1,
        CROSS_1,
        GRAM_1,
        FACTOR_1,
        PROBE_SUMS,
        PROBED,
        FIT_1,
        PREVIOUS_1,
        FACTOR_0,
        FIT_0,
        CROSS_0,
        BEST_0,
        BEST_1,
        COARSE_1,
        GAIN_GRAM_1,
        TURNED_1,
        GAIN_FACTOR_1,
        GAIN_1,
        OUTPUT_1,
        GAP_1,
        TARGET_0,
    };

    static constexpr int64_t UPDATES = 0x1f81ffff;  // a bit for each kind that is used
    static constexpr uint32_t SAMPLE_STRIDE = 32;  // of the matrices with rows for all samples

    static matrix matrix_at(int name) {
#pragma HLS inline
        static const matrix MATRICES[] = {
            {0, 0, false, false},
            {0, 32, false, false},  // WEIGHTS_0, in words
            {32, 32, false, false},  // WEIGHTS_1, in words
            {64, 32, false, false},  // IDENTITY_1, in words
            {1696, 32, true, true},  // SAMPLES, in words
            {7, 64, false, false},  // GRAM_0, in sums
            {96, 32, false, false},  // PREVIOUS_0, in words
            {128, 32, false, true},  // OUTPUT_0, in words
            {384, 32, false, false},  // TARGET_1, in words
            {71, 32, false, false},  // CROSS_1, in sums
            {103, 48, false, false},  // GRAM_1, in sums
            {640, 48, false, false},  // FACTOR_1, in words
            {151, 48, false, false},  // PROBE_SUMS, in sums
            {688, 48, false, false},  // PROBED, in words
            {736, 32, false, false},  // FIT_1, in words
            {768, 32, false, false},  // PREVIOUS_1, in words
            {800, 64, false, false},  // FACTOR_0, in words
            {864, 32, false, false},  // FIT_0, in words
            {199, 32, false, false},  // CROSS_0, in sums
            {896, 32, false, false},  // BEST_0, in words
            {928, 32, false, false},  // BEST_1, in words
            {960, 32, false, false},  // COARSE_1, in words
            {231, 32, false, false},  // GAIN_GRAM_1, in sums
            {263, 32, false, false},  // TURNED_1, in sums
            {992, 32, false, false},  // GAIN_FACTOR_1, in words
            {1024, 32, false, false},  // GAIN_1, in words
            {1056, 32, false, false},  // OUTPUT_1, in words
            {1312, 32, false, false},  // GAP_1, in words
            {1568, 16, false, true},  // TARGET_0, in words
        };
        return MATRICES[name];
    }

    static const instruction &at(int place) {
#pragma HLS inline
        // code, argument, rows, columns, depth, left, right, and each update's kind, from and to
        static const instruction INSTRUCTIONS[] = {
            // 0
            {IF_STARTED, 28, 0, 0, 0, {}, {}, {}},
            // 1: the first weights
            {MULTIPLY, 0, 7, 4, 0, {}, {},
             {{TAKE_WEIGHTS, NONE, NONE}, {STORE, NONE, WEIGHTS_0}}},
            // 2: the first weights
            {MULTIPLY, 28, 5, 3, 0, {}, {},
             {{TAKE_WEIGHTS, NONE, NONE}, {STORE, NONE, WEIGHTS_1}}},
            // 3: to transpose with
            {MULTIPLY, 8192, 4, 4, 0, {}, {},
             {{DIAGONAL, NONE, IDENTITY_1}}},
            // 4: pack the samples
            {MULTIPLY, 0, BLOCK_ROWS, 4, 0, {}, {},
             {{TAKE_SAMPLES, NONE, NONE}, {STORE, NONE, SAMPLES}}},
            // 5: input' input
            {MULTIPLY_UPPER, 0, 7, 7, BLOCK_ROWS, {SAMPLES, PLAIN}, {SAMPLES, PLAIN},
             {{ADD_SUMS, GRAM_0, GRAM_0}}},
            // 6
            {NEXT_BLOCK, 4, 0, 0, 0, {}, {}, {}},
            // 7: no momentum yet
            {MULTIPLY, 0, 7, 4, 0, {}, {},
             {{LOAD, WEIGHTS_0, NONE}, {STORE, NONE, PREVIOUS_0}}},
            // 8: a column of ones
            {MULTIPLY, 67109888, 128, 3, 0, {}, {},
             {{FILL, NONE, OUTPUT_0}}},
            // 9: input W
            {MULTIPLY, 0, BLOCK_ROWS, 4, 7, {SAMPLES, TRANSPOSED}, {WEIGHTS_0, PLAIN},
             {{PACK, NONE, OUTPUT_0}}},
            // 10: the labels
            {MULTIPLY, 0, BLOCK_ROWS, 3, 0, {}, {},
             {{TAKE_LABELS, NONE, NONE}, {ONE_HOT, NONE, TARGET_1}}},
            // 11: input' target
            {MULTIPLY, 0, 5, 3, BLOCK_ROWS, {OUTPUT_0, RECTIFIED}, {TARGET_1, PLAIN},
             {{ADD_SUMS, CROSS_1, CROSS_1}}},
            // 12: input' input
            {MULTIPLY_UPPER, 0, 5, 5, BLOCK_ROWS, {OUTPUT_0, RECTIFIED}, {OUTPUT_0, RECTIFIED},
             {{ADD_SUMS, GRAM_1, GRAM_1}}},
            // 13
            {NEXT_BLOCK, 9, 0, 0, 0, {}, {}, {}},
            // 14
            {LADDER_RIDGE, 0, 5, 0, 0, {GRAM_1, PLAIN}, {}, {}},
            // 15
            {FACTOR, 0, 5, 5, 0, {FACTOR_1, PLAIN}, {FACTOR_1, PLAIN},
             {{SCALE, GRAM_1, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, FACTOR_1}}},
            // 16: towards the degrees of freedom
            {MULTIPLY, 0, 5, 5, 0, {}, {},
             {{PROBES, NONE, PROBE_SUMS}}},
            // 17
            {SOLVE_DOWN, 4, 5, 5, 0, {FACTOR_1, PLAIN}, {PROBED, PLAIN},
             {{SCALE, PROBE_SUMS, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, PROBED}}},
            // 18
            {SOLVE_UP, 0, 5, 5, 0, {FACTOR_1, TRANSPOSED}, {PROBED, PLAIN},
             {{LIFT, PROBED, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, PROBED}}},
            // 19: the fit on this rung
            {SOLVE_DOWN, 4, 5, 3, 0, {FACTOR_1, PLAIN}, {FIT_1, PLAIN},
             {{SCALE, CROSS_1, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, FIT_1}}},
            // 20
            {SOLVE_UP, 0, 5, 3, 0, {FACTOR_1, TRANSPOSED}, {FIT_1, PLAIN},
             {{LIFT, FIT_1, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, FIT_1}}},
            // 21
            {NEXT_RUNG, 14, 5, 0, 0, {FIT_1, PLAIN}, {CROSS_1, PLAIN},
             {{NOTHING, PROBED, NONE}}},
            // 22
            {LADDER_RIDGE, 0, 5, 0, 0, {GRAM_1, PLAIN}, {}, {}},
            // 23
            {FACTOR, 0, 5, 5, 0, {FACTOR_1, PLAIN}, {FACTOR_1, PLAIN},
             {{SCALE, GRAM_1, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, FACTOR_1}}},
            // 24: least squares
            {SOLVE_DOWN, 4, 5, 3, 0, {FACTOR_1, PLAIN}, {WEIGHTS_1, PLAIN},
             {{SCALE, CROSS_1, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, WEIGHTS_1}}},
            // 25
            {SOLVE_UP, 0, 5, 3, 0, {FACTOR_1, TRANSPOSED}, {WEIGHTS_1, PLAIN},
             {{LIFT, WEIGHTS_1, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, WEIGHTS_1}}},
            // 26: no momentum yet
            {MULTIPLY, 0, 5, 3, 0, {}, {},
             {{LOAD, WEIGHTS_1, NONE}, {STORE, NONE, PREVIOUS_1}}},
            // 27
            {JUMP, 46, 0, 0, 0, {}, {}, {}},
            // 28: an iteration
            {IF_FINISHED, 66, 0, 0, 0, {}, {}, {}},
            // 29
            {ON_OVERFLOW, 43, 0, 0, 0, {}, {}, {}},
            // 30
            {IF_FACTORED, 34, 0, 0, 0, {}, {}, {}},
            // 31
            {LADDER_RIDGE, 1, 7, 0, 0, {GRAM_0, PLAIN}, {}, {}},
            // 32
            {FACTOR, 0, 7, 7, 0, {FACTOR_0, PLAIN}, {FACTOR_0, PLAIN},
             {{SCALE, GRAM_0, NONE}, {SUBSTITUTE, FACTOR_0, NONE}, {STORE, NONE, FACTOR_0}}},
            // 33
            {KEEP_FACTOR, 0, 0, 0, 0, {}, {}, {}},
            // 34: least squares
            {SOLVE_DOWN, 4, 7, 4, 0, {FACTOR_0, PLAIN}, {FIT_0, PLAIN},
             {{SCALE, CROSS_0, NONE}, {SUBSTITUTE, FACTOR_0, NONE}, {STORE, NONE, FIT_0}}},
            // 35
            {SOLVE_UP, 0, 7, 4, 0, {FACTOR_0, TRANSPOSED}, {FIT_0, PLAIN},
             {{LIFT, FIT_0, NONE}, {SUBSTITUTE, FACTOR_0, NONE}, {STORE, NONE, FIT_0}}},
            // 36: go on beyond the fit
            {MULTIPLY, 0, 7, 4, 0, {}, {},
             {{LOAD, FIT_0, NONE}, {MOMENTUM, PREVIOUS_0, WEIGHTS_0}, {STORE, NONE, PREVIOUS_0}}},
            // 37
            {LADDER_RIDGE, 0, 5, 0, 0, {GRAM_1, PLAIN}, {}, {}},
            // 38
            {FACTOR, 0, 5, 5, 0, {FACTOR_1, PLAIN}, {FACTOR_1, PLAIN},
             {{SCALE, GRAM_1, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, FACTOR_1}}},
            // 39: least squares
            {SOLVE_DOWN, 4, 5, 3, 0, {FACTOR_1, PLAIN}, {FIT_1, PLAIN},
             {{SCALE, CROSS_1, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, FIT_1}}},
            // 40
            {SOLVE_UP, 0, 5, 3, 0, {FACTOR_1, TRANSPOSED}, {FIT_1, PLAIN},
             {{LIFT, FIT_1, NONE}, {SUBSTITUTE, FACTOR_1, NONE}, {STORE, NONE, FIT_1}}},
            // 41: go on beyond the fit
            {MULTIPLY, 0, 5, 3, 0, {}, {},
             {{LOAD, FIT_1, NONE}, {MOMENTUM, PREVIOUS_1, WEIGHTS_1}, {STORE, NONE, PREVIOUS_1}}},
            // 42
            {JUMP, 46, 0, 0, 0, {}, {}, {}},
            // 43: weights grew too large
            {DOUBLE_RIDGE, 0, 0, 0, 0, {}, {}, {}},
            // 44: go back to the best
            {MULTIPLY, 0, 7, 4, 0, {}, {},
             {{LOAD, BEST_0, NONE}, {STORE, NONE, WEIGHTS_0}, {STORE, NONE, PREVIOUS_0}}},
            // 45: go back to the best
            {MULTIPLY, 0, 5, 3, 0, {}, {},
             {{LOAD, BEST_1, NONE}, {STORE, NONE, WEIGHTS_1}, {STORE, NONE, PREVIOUS_1}}},
            // 46: a pass scores the weights, and sets every layer a target
            {ON_OVERFLOW, 0, 0, 0, 0, {}, {}, {}},
            // 47: W, without its biases
            {MULTIPLY, 0, 4, 3, 0, {}, {},
             {{COARSEN, WEIGHTS_1, COARSE_1}}},
            // 48: W' W
            {MULTIPLY_UPPER, 0, 3, 3, 4, {COARSE_1, PLAIN}, {COARSE_1, PLAIN},
             {{SET_SUMS, NONE, GAIN_GRAM_1}}},
            // 49: W'
            {MULTIPLY, 0, 3, 4, 4, {COARSE_1, PLAIN}, {IDENTITY_1, PLAIN},
             {{SET_SUMS, NONE, TURNED_1}}},
            // 50
            {FIXED_RIDGE, 6711296, 3, 0, 0, {GAIN_GRAM_1, PLAIN}, {}, {}},
            // 51
            {FACTOR, 0, 3, 3, 0, {GAIN_FACTOR_1, PLAIN}, {GAIN_FACTOR_1, PLAIN},
             {{SCALE, GAIN_GRAM_1, NONE}, {SUBSTITUTE, GAIN_FACTOR_1, NONE}, {STORE, NONE, GAIN_FACTOR_1}}},
            // 52: gain = (W' W + gamma / beta)^-1 W'
            {SOLVE_DOWN, 4, 3, 4, 0, {GAIN_FACTOR_1, PLAIN}, {GAIN_1, PLAIN},
             {{SCALE, TURNED_1, NONE}, {SUBSTITUTE, GAIN_FACTOR_1, NONE}, {STORE, NONE, GAIN_1}}},
            // 53
            {SOLVE_UP, 0, 3, 4, 0, {GAIN_FACTOR_1, TRANSPOSED}, {GAIN_1, PLAIN},
             {{LIFT, GAIN_1, NONE}, {SUBSTITUTE, GAIN_FACTOR_1, NONE}, {STORE, NONE, GAIN_1}}},
            // 54: input W
            {MULTIPLY, 0, BLOCK_ROWS, 4, 7, {SAMPLES, TRANSPOSED}, {WEIGHTS_0, PLAIN},
             {{PACK, NONE, OUTPUT_0}}},
            // 55: input W
            {MULTIPLY, 0, BLOCK_ROWS, 3, 5, {OUTPUT_0, TRANSPOSED | RECTIFIED}, {WEIGHTS_1, PLAIN},
             {{ROUND, NONE, OUTPUT_1}}},
            // 56: the output's target
            {MULTIPLY, 0, BLOCK_ROWS, 3, 0, {}, {},
             {{TAKE_LABELS, NONE, NONE}, {RAISE, OUTPUT_1, NONE}, {MARGIN, OUTPUT_1, TARGET_1}, {STORE, NONE, GAP_1}}},
            // 57: input' target
            {MULTIPLY, 0, 5, 3, BLOCK_ROWS, {OUTPUT_0, RECTIFIED}, {TARGET_1, PLAIN},
             {{ADD_SUMS, CROSS_1, CROSS_1}}},
            // 58: input' input
            {MULTIPLY_UPPER, 0, 5, 5, BLOCK_ROWS, {OUTPUT_0, RECTIFIED}, {OUTPUT_0, RECTIFIED},
             {{ADD_SUMS, GRAM_1, GRAM_1}}},
            // 59: the target below
            {MULTIPLY, 0, BLOCK_ROWS, 4, 3, {GAP_1, TRANSPOSED}, {GAIN_1, PLAIN},
             {{RELAX, OUTPUT_0, TARGET_0}}},
            // 60: input' target
            {MULTIPLY, 0, 7, 4, BLOCK_ROWS, {SAMPLES, PLAIN}, {TARGET_0, PLAIN},
             {{ADD_SUMS, CROSS_0, CROSS_0}}},
            // 61
            {NEXT_BLOCK, 54, 0, 0, 0, {}, {}, {}},
            // 62
            {IF_WORSE, 28, 0, 0, 0, {}, {}, {}},
            // 63: keep the best
            {MULTIPLY, 0, 7, 4, 0, {}, {},
             {{LOAD, WEIGHTS_0, NONE}, {STORE, NONE, BEST_0}}},
            // 64: keep the best
            {MULTIPLY, 0, 5, 3, 0, {}, {},
             {{LOAD, WEIGHTS_1, NONE}, {STORE, NONE, BEST_1}}},
            // 65
            {JUMP, 28, 0, 0, 0, {}, {}, {}},
            // 66: hand back
            {MULTIPLY, 0, 7, 4, 0, {}, {},
             {{LOAD, BEST_0, NONE}, {GIVE_WEIGHTS, NONE, NONE}}},
            // 67: hand back
            {MULTIPLY, 28, 5, 3, 0, {}, {},
             {{LOAD, BEST_1, NONE}, {GIVE_WEIGHTS, NONE, NONE}}},
            // 68
            {STOP, 0, 0, 0, 0, {}, {}, {}},
        };
        return INSTRUCTIONS[place];
    }
};

}  // namespace admm
}  // namespace admm_design
