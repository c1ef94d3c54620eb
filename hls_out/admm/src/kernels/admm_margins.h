// For each sample of a tile: whether its scores are wrong, and how far its true class must rise to
// lead every other by 1, if those rivals together give way by as much. Newton's method finds that.
#pragma once

#include "admm_divider.h"

namespace admm_design {
namespace admm {

template <class S>
struct margins {
    static constexpr int BAND = S::BAND, LANES = S::LANES, ONE = 1 << S::VALUE_FRACTION;
    static constexpr int BEATS = (S::CLASSES + LANES - 1) / LANES * BAND;

    // Round 0 finds each sample's own score. The others sum what its rivals lack, beyond the last
    // round's rise. Returns the samples that are wrong. A sample comes up once in BAND beats.
    static int scan(const typename S::words_t *words, uint32_t start, unsigned top,
                    up_to<S::TILE_ROWS> height, up_to<S::CLASSES> classes, int round) {
#pragma HLS inline
        auto &own_scores = S::own_scores();
        auto &shortfalls = S::shortfalls();
        auto &sharing = S::sharing();
        static bool is_wrong[BAND];
        up_to<BAND> errors = 0;
    beat:
        for (up_to<BEATS> i = 0; i < BEATS; i++) {
#pragma HLS pipeline II=1
#pragma HLS dependence variable=own_scores type=inter dependent=false
#pragma HLS dependence variable=shortfalls type=inter dependent=false
#pragma HLS dependence variable=sharing type=inter dependent=false
#pragma HLS dependence variable=is_wrong type=inter dependent=false
            CYCLE();
            const typename S::words_t scores = words[start + unsigned(i)];
            const unsigned row = top | unsigned(i) % BAND, label = S::labels()[row];
            const bool starts = i < BAND, ends = i >= BEATS - BAND;
            const int64_t own = own_scores[row];
            const int64_t rise = round > 1 ? narrow<S::VALUE_BITS>(S::quotients()[row]) : 0;
            int64_t found = own, total = 0, rivals = 0;
            bool wrong = !starts && is_wrong[row % BAND];
        lane:
            for (int l = 0; l < LANES; l++) {
#pragma HLS unroll
                const unsigned column = unsigned(i) / BAND * LANES + l;
                const int64_t score = narrow<S::VALUE_BITS>(scores.lane[l]), lead = score - own;
                const bool is_other = column != label && column < classes;
                const bool is_rival = is_other && lead + ONE > rise;
                if (column == label) found = score;
                total += is_rival ? lead + ONE : 0;
                rivals += is_rival;
                wrong |= is_other && (lead > 0 || (lead == 0 && column < label));
            }
            own_scores[row] = found;
            shortfalls[row] = total + (starts ? 0 : int64_t(shortfalls[row]));
            sharing[row] = rivals + (starts ? 1 : int64_t(sharing[row]));
            is_wrong[row % BAND] = wrong;
            if (ends && wrong && row < height) errors++;
        }
        STALL(S::DDR_LATENCY + S::FLUSH);
        return errors;
    }

    // Leaves the rises in S::quotients(). After round 0 comes one for each bit of `classes - 1`.
    static void raise(const typename S::words_t *words, const bursts &scores, const window &at,
                      registers &state) {
#pragma HLS inline
    round:
        for (int round = 0; 1u << round < 2 * state.classes; round++) {
            uint32_t start = scores.from;
        band:
            for (int top = 0; top < at.height; top += BAND) {
                const int errors = scan(words, start, top, at.height, state.classes, round);
                if (round == 1) state.errors += errors;
                start += scores.from_stride;
            }
            if (round > 0 && !divide_all<S>({false, at.height, S::VALUE_BITS, 0, 0, -1})) {
                state.fail(OVERFLOW_STATUS);
            }
        }
    }
};

}  // namespace admm
}  // namespace admm_design
