// Between the tile and the caller's arrays, an element a cycle.
#pragma once

#include "admm_machine.h"

namespace admm_design {
namespace admm {

template <class S>
struct ports {
    static void take_labels(const int32_t *labels, const window &at, registers &state) {
#pragma HLS inline
        const int32_t *own = labels + state.first + at.row;
        const up_to<S::TILE_ROWS> height = at.height;
        const unsigned classes = within<S::CLASSES>(state.classes);
        bool all_known = true;
    label:
        for (up_to<S::TILE_ROWS> row = 0; row < height; row++) {
#pragma HLS pipeline II=1
            CYCLE();
            const uint32_t label = own[unsigned(row)];
            all_known &= label < classes;
            S::labels()[unsigned(row)] = label < classes ? label : 0;
        }
        STALL(S::DDR_LATENCY + S::FLUSH);
        if (!all_known) state.fail(BAD_INPUT_STATUS);
    }

    // Two columns to a cell, and a 1 after the last.
    static void take_samples(const int16_t *samples, const window &at, const registers &state) {
#pragma HLS inline
        constexpr uint32_t ONE = 1 << S::VALUE_FRACTION;
        auto &tile = S::tile();
        const up_to<2 * S::TILE_COLUMNS> count = smaller(S::INPUTS - 2 * at.column, 2 * at.width);
        const int16_t *line = samples + int64_t(state.first + at.row) * S::INPUTS + 2 * at.column;
    row:
        for (int row = 0; row < at.height; row++, line += S::INPUTS) {
            tile[row][at.width - 1] = ONE;
            uint16_t before = 0;
        sample:
            for (up_to<2 * S::TILE_COLUMNS> i = 0; i < count; i++) {
#pragma HLS pipeline II=1
                CYCLE();
                const uint32_t entry = uint16_t(line[unsigned(i)]);
                tile[row][unsigned(i) / 2] =
                    unsigned(i) % 2 ? entry << 16 | before : ONE << 16 | entry;
                before = entry;
            }
            STALL(S::DDR_LATENCY + S::FLUSH);
        }
    }

    // From the instruction's argument on, a layer's weights lie by output, `size` for each.
    static void take_weights(const int32_t *weights, int size, const window &at, registers &state) {
#pragma HLS inline
        constexpr int32_t LIMIT = 1 << (S::WEIGHT_BITS - 1);
        const up_to<S::TILE_ROWS> height = at.height;
        const int32_t *line = weights + state.argument + at.column * size + at.row;
        const bool is_output = state.argument == S::OUTPUT_START;
        bool all_fit = true;
    column:
        for (int column = 0; column < at.width; column++, line += size) {
            const bool is_used = !is_output || unsigned(at.column + column) < state.classes;
        weight:
            for (up_to<S::TILE_ROWS> row = 0; row < height; row++) {
#pragma HLS pipeline II=1
                CYCLE();
                const int32_t weight = line[unsigned(row)] & -int32_t(is_used);
                all_fit &= weight > -LIMIT && weight < LIMIT;
                S::tile()[unsigned(row)][column] = narrow<S::WEIGHT_BITS>(weight);
            }
            STALL(S::DDR_LATENCY + S::FLUSH);
        }
        if (!all_fit) state.fail(OVERFLOW_STATUS);
    }

    static void give_weights(int32_t *layer, int size, const window &at) {
#pragma HLS inline
        const up_to<S::TILE_ROWS> height = at.height;
        int32_t *line = layer + at.column * size + at.row;
    column:
        for (int column = 0; column < at.width; column++, line += size) {
        weight:
            for (up_to<S::TILE_ROWS> row = 0; row < height; row++) {
#pragma HLS pipeline II=1
                CYCLE();
                line[unsigned(row)] = S::tile()[unsigned(row)][column];
            }
            STALL(S::DDR_LATENCY + S::FLUSH);
        }
    }
};

}  // namespace admm
}  // namespace admm_design
