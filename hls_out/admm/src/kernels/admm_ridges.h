// Ridges, and their choice by generalised cross-validation. A ridge is a rung on a ladder: a
// sample's mean squared norm times a power of two. This is little work, so it is done serially.
#pragma once

#include "admm_machine.h"

namespace admm_design {
namespace admm {

inline int bit_length(uint64_t x) {
#pragma HLS inline
    int length = 0;
bit:
    for (int b = 0; b < 64; b++) {
#pragma HLS unroll
        if (x >> b & 1) length = b + 1;
    }
    return length;
}

// Shifts and adds, for a `small` of at most 32 bits.
inline int64_t slow_product(int64_t large, uint32_t small) {
#pragma HLS inline
    uint64_t sum = 0, term = large;
bit:
    for (int b = 0; b < 32; b++) {
#pragma HLS pipeline II=1
        CYCLE();
        sum += small & 1 ? term : 0;
        term <<= 1;
        small >>= 1;
    }
    return sum;
}

template <class S>
struct ridges {
    static constexpr int BAND = S::BAND, LANES = S::LANES;
    static constexpr int SUM_FRACTION = 2 * S::VALUE_FRACTION, ONE = 1 << S::WEIGHT_FRACTION;

    int rung, doublings;
    // While the ladder is walked. The estimated error is misfit / freedom_squared.
    int chosen, wanted;
    int64_t best_misfit, best_freedom_squared;

    // One read is all of a transfer, so it waits for DDR.
    template <class Beat>
    static int64_t entry(const Beat *memory, const matrix &of, unsigned row, unsigned column) {
#pragma HLS inline
        STALL(S::DDR_LATENCY);
        const Beat found = memory[address<S>(of, row, column) + row % BAND];
        return found.lane[column % LANES];
    }

    // Sets the ridge for `gram`, and the shift that scales it.
    void set(const typename S::sums_t *sums, const matrix &gram, int size, int code,
             registers &state) const {
#pragma HLS inline
        const bits<S::SIZE_BITS> end = size;
        int64_t largest = 0, norm = 0;
    diagonal:
        for (bits<S::SIZE_BITS> i = 0; i < end; i++) {
#pragma HLS pipeline off
            const int64_t square = entry(sums, gram, i, i);
            largest = square > largest ? square : largest;
            norm += square >> state.scale;
        }
        const int64_t least = largest >> S::RIDGE_FLOOR;
        const int64_t on_rung =
            code == LADDER_RIDGE ? norm << S::TOP_RUNG >> (rung + state.argument) : 0;
        state.ridge =
            code == FIXED_RIDGE ? state.argument : (on_rung > least ? on_rung : least) << doublings;
        state.shift = S::GRAM_BITS - bit_length(largest + state.ridge);
    }

    // Scores the current rung, from the `fit` to `cross` and from the solved `probes`. Returns
    // whether to try the next; if not, `rung` becomes the one to train with.
    bool advance(const typename S::words_t *words, const typename S::sums_t *sums,
                 const matrix &fit, const matrix &cross, const matrix &probes, int size,
                 const registers &state) {
#pragma HLS inline
        int64_t degrees = 0, explained = 0, norm = 0;
        bool too_large = false;
    probe:
        for (int p = 0; p < S::PROBES; p++) {
#pragma HLS pipeline off
            degrees += ONE - entry(words, probes, p * S::PROBE_STEP, p);
        }
    row:
        for (int row = 0; row < size; row++) {
        column:
            for (unsigned column = 0; column < state.classes; column++) {
#pragma HLS pipeline off
                const int64_t weight = narrow<S::WEIGHT_BITS>(entry(words, fit, row, column));
                const uint32_t magnitude = weight < 0 ? -weight : weight;
                const int64_t mean = entry(sums, cross, row, column) >> state.scale;
                explained += slow_product(weight < 0 ? -mean : mean, magnitude);
                norm += slow_product(magnitude, magnitude);
                too_large |= magnitude > S::LARGEST_WEIGHT * ONE / 2;
            }
        }
        const int64_t count = state.count;
        const int64_t free =
            count * ONE - (slow_product(degrees, S::PROBE_WEIGHT) >> S::RATIO_FRACTION);
        const bool is_usable = free > 0 && !too_large;
        if (is_usable) {
            // |y - aW|^2 = |y|^2 - W . a'y - ridge |W|^2
            const int64_t penalty =
                slow_product(state.ridge, norm >> (2 * S::WEIGHT_FRACTION - S::NORM_FRACTION)) >>
                (SUM_FRACTION + S::NORM_FRACTION - S::MISFIT_FRACTION);
            const int64_t misfit =
                relu((((count << S::MISFIT_FRACTION) - penalty) >> state.scale) -
                     (explained >> (SUM_FRACTION + S::WEIGHT_FRACTION - S::MISFIT_FRACTION)));
            const int64_t freedom =
                free >> (state.scale + S::WEIGHT_FRACTION - S::FREEDOM_FRACTION);
            const int64_t squared = slow_product(freedom, freedom);
            const bool is_better =
                slow_product(best_freedom_squared, misfit) < slow_product(squared, best_misfit);
            if (rung == 0 || is_better) {
                wanted = rung + S::TRAINED_RUNGS;
                best_misfit = misfit;
                best_freedom_squared = squared;
            }
            chosen = smaller(rung, wanted);
        }
        const bool goes_on = is_usable && rung + 1 < S::RUNGS;
        rung = goes_on ? rung + 1 : chosen;
        return goes_on;
    }
};

}  // namespace admm
}  // namespace admm_design
