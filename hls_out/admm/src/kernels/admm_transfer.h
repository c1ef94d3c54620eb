// Runs one of admm_updates.h over a tile, with a burst for each band.
#pragma once

#include "admm_updates.h"

namespace admm_design {
namespace admm {

// Cells beyond a matrix's edge are written as 1, which keeps an activation's column of ones.
template <class S, class Update>
void transfer(typename S::words_t *words, typename S::sums_t *sums, bursts place, const window &at,
              registers &state) {
#pragma HLS inline
    using cell = typename updates<S>::cell;
    constexpr int BAND = S::BAND, CELLS = S::LANES << Update::PACKED;
    constexpr bool READS = Update::READS != NO_PORT, WRITES = Update::WRITES != NO_PORT;
    // A beat of sums is twice as wide as DDR's port.
    constexpr int INTERVAL = Update::READS == SUM_PORT || Update::WRITES == SUM_PORT ? 2 : 1;
    auto &tile = S::tile();
    const up_to<S::MOST_BEATS> beats = pieces(at.width, CELLS) * BAND;
    const up_to<S::TILE_ROWS> height = at.height;
    const up_to<S::TILE_COLUMNS> width = at.width;
    int64_t linear_residual = 0, activation_residual = 0;
    // A beat's terms join those a cycle late, which keeps their adders out of the running sums.
    int64_t last_linear = 0, last_activation = 0;
    bool overflows = false;
band:
    for (up_to<S::TILE_ROWS> top = 0; top < height; top += BAND) {
    beat:
        for (up_to<S::MOST_BEATS> i = 0; i < beats; i++) {
#pragma HLS pipeline II=INTERVAL
#pragma HLS dependence variable=tile type=inter dependent=false
#pragma HLS dependence variable=words type=inter dependent=false
#pragma HLS dependence variable=sums type=inter dependent=false
            CYCLE();
            STALL(INTERVAL - 1);
            const unsigned row = unsigned(top) | unsigned(i) % BAND;
            typename S::words_t word_beat{}, new_words{};
            typename S::sums_t sum_beat{};
            if (Update::READS == WORD_PORT) word_beat = words[place.from + unsigned(i)];
            if (Update::READS == SUM_PORT) sum_beat = sums[place.from + unsigned(i)];
            int64_t linear = 0, activation = 0;
            bool overflow = false;
        lane:
            for (int l = 0; l < CELLS; l++) {
#pragma HLS unroll
                const unsigned column = unsigned(i) / BAND * CELLS + l;
                const bool inside = row < height && column < width;
                const int lane = l >> Update::PACKED;
                cell c{};
                c.held = tile[row][column];
                c.read = Update::READS == SUM_PORT ? sum_beat.lane[lane]
                                                   : entry_of(word_beat, l, Update::PACKED);
                c.row = narrow<S::SIZE_BITS>(at.row + row);
                c.column = narrow<S::SIZE_BITS>(at.column + column);
                c.tile_row = row;
                c.has_product = at.has_product;
                Update::apply(c, state);
                tile[row][column] = c.held;
                const uint32_t entry = inside ? uint32_t(c.written) : uint32_t(updates<S>::ONE);
                new_words.lane[lane] |= Update::PACKED ? (entry & 0xffff) << l % 2 * 16 : entry;
                sum_beat.lane[lane] = c.written;
                linear += inside ? c.linear : 0;
                activation += inside ? c.activation : 0;
                overflow |= inside && c.overflows;
            }
            if (Update::WRITES == WORD_PORT) words[place.to + unsigned(i)] = new_words;
            if (Update::WRITES == SUM_PORT) sums[place.to + unsigned(i)] = sum_beat;
            linear_residual += last_linear;
            activation_residual += last_activation;
            last_linear = linear;
            last_activation = activation;
            overflows |= overflow;
        }
        STALL((READS + WRITES) * S::DDR_LATENCY + S::FLUSH);
        place.from += place.from_stride;
        place.to += place.to_stride;
    }
    state.linear_residual += linear_residual + last_linear;
    state.activation_residual += activation_residual + last_activation;
    if (overflows) state.fail(OVERFLOW_STATUS);
}

}  // namespace admm
}  // namespace admm_design
