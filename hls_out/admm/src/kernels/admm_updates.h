// Updates that work cell by cell, as a tile passes between the chip and DDR. Each reads at most one
// matrix and writes at most one, a beat of cells at a time, and may change the tile for the
// next update.
//
// A layer's `output` is its input times its weights. Its `target` and `activation` are the z and a
// of Taylor et al. (2016).
#pragma once

#include "admm_machine.h"

namespace admm_design {
namespace admm {

enum port_t { NO_PORT, WORD_PORT, SUM_PORT };

// If it is PACKED, a word holds two cells.
template <port_t READS_, port_t WRITES_, bool PACKED_ = false>
struct moves {
    static constexpr port_t READS = READS_, WRITES = WRITES_;
    static constexpr bool PACKED = PACKED_;
};

template <class S>
struct updates {
    static constexpr int ONE = 1 << S::VALUE_FRACTION, BITS = S::VALUE_BITS;

    struct cell {
        int64_t held;  // in the tile
        int64_t read, written;
        unsigned row, column, tile_row;
        bool has_product;
        int64_t linear, activation;  // its terms of the two residuals
        bool overflows;

        template <int WIDTH>
        int64_t checked(int64_t x, int64_t largest = (int64_t(1) << (WIDTH - 1)) - 1) {
#pragma HLS inline
            const bool fits = x >= -largest && x <= largest;
            overflows |= !fits;
            return narrow<WIDTH>(fits ? x : 0);
        }
        int64_t value(int64_t x) { return checked<BITS>(x); }
        int64_t rounded() { return value(round_shift<S::WEIGHT_FRACTION>(held)); }
        int64_t product() const { return has_product ? held : 0; }
    };

    static int64_t share(int64_t x, int ratio) { return round_shift<S::RATIO_FRACTION>(x * ratio); }

    // Of a difference of two values. Without its last bit, it fits a DSP's narrow port.
    static int64_t square(int64_t difference) {
#pragma HLS inline
        const int64_t half = narrow<BITS>(difference >> 1);
        return 4 * (half * half + (difference & 1 ? half : 0)) + (difference & 1);
    }

    // Moving matrices

    struct load : moves<WORD_PORT, NO_PORT> {
        static void apply(cell &c, const registers &) { c.held = c.read; }
    };

    struct store : moves<NO_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) { c.written = c.held; }
    };

    struct fill : moves<NO_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &state) { c.written = state.argument; }
    };

    struct diagonal : moves<NO_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &state) {
            c.written = c.row == c.column ? state.argument : 0;
        }
    };

    // Weights

    // Cut to the width of values, so that the array can multiply them by each other.
    struct coarsen : moves<WORD_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) {
            constexpr int CUT = S::WEIGHT_FRACTION - S::COARSE_FRACTION;
            c.written = c.value(round_shift<CUT>(narrow<S::WEIGHT_BITS>(c.read)));
        }
    };

    // Holds the fit, reads the one before, and writes weights that go on beyond it.
    struct momentum : moves<WORD_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) {
            const int64_t fit = narrow<S::WEIGHT_BITS>(c.held);
            const int64_t change = narrow<S::WEIGHT_BITS + 1>(fit - c.read);
            c.written = c.template checked<S::WEIGHT_BITS>(
                fit + share(change, S::MOMENTUM), S::LARGEST_WEIGHT << S::WEIGHT_FRACTION);
        }
    };

    // Least squares

    struct set_sums : moves<NO_PORT, SUM_PORT> {
        static void apply(cell &c, const registers &) { c.written = c.held; }
    };

    // Over the blocks of samples.
    struct add_sums : moves<SUM_PORT, SUM_PORT> {
        static void apply(cell &c, const registers &state) {
            c.written = wrapping_sum(c.held, state.first == 0 ? 0 : c.read);
        }
    };

    // The right-hand sides whose solutions give a fit's degrees of freedom.
    struct probes : moves<NO_PORT, SUM_PORT> {
        static void apply(cell &c, const registers &state) {
            c.written = c.row == c.column * S::PROBE_STEP ? state.ridge : 0;
        }
    };

    // What is left of a Gram matrix with its ridge, or of a right-hand side, after the bands above.
    // The argument is 0 for the first, and HALFWAY_SHIFT for the second.
    struct scale : moves<SUM_PORT, NO_PORT> {
        static void apply(cell &c, const registers &state) {
            const bool is_gram = state.argument == 0;
            const uint64_t sum = c.read + (is_gram && c.row == c.column ? state.ridge : 0);
            const int shift = state.shift - state.argument;
            const int64_t scaled = shift >= 0 ? sum << (shift & 63) : int64_t(sum) >> (-shift & 63);
            c.held = wrapping_sum(scaled, -uint64_t(c.product()));
        }
    };

    // What is left of a halfway solution, after the bands below.
    struct lift : moves<WORD_PORT, NO_PORT> {
        static void apply(cell &c, const registers &) {
            constexpr int64_t UNIT = int64_t(1) << (S::WEIGHT_FRACTION + S::HALFWAY_SHIFT);
            c.held = wrapping_sum(c.read * UNIT, -uint64_t(c.product()));
        }
    };

    // Outputs and targets. Those that write a target leave its gap from the output in the tile.

    struct round : moves<NO_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) { c.written = c.held = c.rounded(); }
    };

    static bool is_own(const cell &c) { return c.column == unsigned(S::labels()[c.tile_row]); }

    struct one_hot : moves<NO_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) { c.written = is_own(c) ? int(ONE) : 0; }
    };

    // Reads the scores. The true class rises by what RAISE found, and leads every other by 1.
    struct margin : moves<WORD_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &state) {
            const int64_t score = narrow<BITS>(c.read);
            const int64_t raised =
                int64_t(S::own_scores()[c.tile_row]) + narrow<BITS>(S::quotients()[c.tile_row]);
            const bool gives_way =
                c.column < within<S::CLASSES>(state.classes) && score > raised - ONE;
            c.written = c.value(is_own(c) ? raised : gives_way ? raised - ONE : score);
            c.linear = square(c.written - score);
            c.held = S::LAYERS > 1 ? c.value(c.written - score) : 0;
        }
    };

    // The default schedule's hidden layers go to and from DDR in half a word, and saturate there.
    static int64_t half_word(int64_t x) {
#pragma HLS inline
        return narrow<16>(clamp_to<int64_t>(x, INT16_MIN, INT16_MAX));
    }

    struct pack : moves<NO_PORT, WORD_PORT, true> {
        static void apply(cell &c, const registers &) {
            c.written = half_word(round_shift<S::WEIGHT_FRACTION>(c.held));
        }
    };

    // Reads the output. The product, of the next layer's gap and gain, is how far the activation
    // lies from relu(output). An active unit's gap is to relu(activation); an idle one has none.
    // The target lies STRIDE gaps away.
    struct relax : moves<WORD_PORT, WORD_PORT, true> {
        static void apply(cell &c, const registers &) {
            const int64_t output = narrow<16>(c.read), rectified = narrow<16>(relu(output));
            const int64_t activation = c.value(rectified + c.rounded());
            const int64_t gap = output >= 0 ? narrow<BITS>(relu(activation) - output) : 0;
            const int64_t miss = output >= 0 && activation > 0 ? 0 : activation;
            c.written = half_word(output + share(gap, S::STRIDE));
            c.held = gap;
            c.linear = gap * gap;
            c.activation = miss * miss;
        }
    };

    // The rest are the paper's schedule's.

    // Reads the output, and holds the activation. The target minimises gamma (activation -
    // relu(target))^2 + beta (target - output)^2: it is the better of the best on each side of 0.
    struct hidden : moves<WORD_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) {
            const int64_t output = narrow<BITS>(c.read), rectified = narrow<BITS>(relu(output));
            const int64_t activation = narrow<BITS>(c.held);
            const int64_t active =
                narrow<BITS>(relu(output + share(activation - output, S::RELU_PULL)));
            const int64_t active_miss = square(activation - active);
            const int64_t active_move = square(active - output);
            const int64_t idle_miss = activation * activation, idle_move = rectified * rectified;
            const bool is_active =
                S::RELU_WEIGHT * (active_miss - idle_miss) <= idle_move - active_move;
            c.written = is_active ? active : output - rectified;
            c.linear = is_active ? active_move : idle_move;
            c.activation = is_active ? active_miss : idle_miss;
        }
    };

    struct rectify : moves<NO_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) { c.written = relu(narrow<BITS>(c.held)); }
    };

    // Reads the target, and writes its gap from the product.
    struct gap : moves<WORD_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) {
            c.written = c.value(narrow<BITS>(c.read) - c.rounded());
        }
    };

    // Reads the target. The product is of the next layer's gap and gain.
    struct activation : moves<WORD_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) {
            c.written = c.held = c.value(relu(narrow<BITS>(c.read)) + c.rounded());
        }
    };

    // Reads the multiplier. The target minimises hinge(target) + multiplier * target + beta (target
    // - output)^2.
    struct hinge : moves<WORD_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) {
            const int64_t output = c.rounded();
            const int reach = smaller(share(ONE, S::HINGE_REACH), 1 << BITS);  // beyond any value
            const int64_t centre = c.value(output + share(-narrow<BITS>(c.read), S::HINGE_REACH));
            using target_t = sint<BITS + 2>;
            const target_t target = is_own(c) ? clamp_to<target_t>(int(ONE), centre, centre + reach)
                                              : clamp_to<target_t>(0, centre - reach, centre);
            c.written = target;
            c.held = narrow<BITS + 1>(c.written - output);
            c.linear = square(c.held);
        }
    };

    // multiplier += beta * gap
    struct multiplier : moves<WORD_PORT, WORD_PORT> {
        static void apply(cell &c, const registers &) {
            const int64_t step = share(c.value(narrow<BITS + 1>(c.held)), S::OUTPUT_BETA);
            c.written = c.value(narrow<BITS>(c.read) + step);
        }
    };
};

}  // namespace admm
}  // namespace admm_design
