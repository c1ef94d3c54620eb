// hls-emitter's binary layers inside an hls4ml project, for io_parallel and io_stream. The
// arithmetic is that of dot.h and activation.h, on integers with L::FRACTION fractional bits.
// hls4ml builds as C++11.
#pragma once

#include "activation.h"
#include "ap_fixed.h"
#include "dot.h"

namespace nnet {
namespace reactnet {

template <class L>
struct fixed_point {
    typedef ap_fixed<48, 48 - L::FRACTION> type;

    static int64_t raw(type value) { return ap_int<48>(value.range()); }
    static type real(int64_t raw) {
        type value;
        value.range() = ap_int<48>(raw);
        return value;
    }
};

// One value at a time, in row, column, channel order, from or to either kind of port.
template <class T>
struct array_port {
    T *values;
    int at;
    T get() { return values[at++]; }
    template <class V>
    void put(V value) {
        values[at++] = value;
    }
};

template <class Pack>
struct stream_port {
    hls::stream<Pack> &packs;
    Pack pack;
    unsigned at;
    typename Pack::value_type get() {
        if (at == 0) pack = packs.read();
        const typename Pack::value_type value = pack[at];
        at = at + 1 == Pack::size ? 0 : at + 1;
        return value;
    }
    template <class V>
    void put(V value) {
        pack[at] = value;
        at = at + 1 == Pack::size ? 0 : at + 1;
        if (at == 0) packs.write(pack);
    }
};

// RSign, RPReLU or a bias.
template <class L, class In, class Out>
void run(In in, Out out, std::false_type) {
    typedef fixed_point<L> fixed;
pixel:
    for (int p = 0; p < L::HEIGHT * L::WIDTH; p++) {
    channel:
        for (int c = 0; c < L::OUTPUTS; c++) {
#pragma HLS pipeline II=1
            const int64_t x = fixed::raw(in.get()), one = int64_t(1) << L::FRACTION;
            const int64_t y = int64_t(activation<L>(x, 0, 0, c)) + L::offset(0, c);
            out.put(fixed::real(!L::SIGNS ? y : x >= L::threshold(0, c) ? one : -one));
        }
    }
}

// Signs, a binary convolution, and what follows it in half a block. One output a cycle.
template <class L, class In, class Out>
void run(In in, Out out, std::true_type) {
    typedef fixed_point<L> fixed;
    typedef binary_dot<L::WORD, 24> dot;
    const int WORDS = L::INPUTS / L::WORD;
    typename dot::word_t signs[L::ROWS][L::WIDTH][WORDS];
#pragma HLS array_partition variable=signs type=complete dim=1
#pragma HLS array_partition variable=signs type=cyclic factor=2 dim=2
#pragma HLS array_reshape variable=signs type=complete dim=3
    ap_int<48> values[L::ROWS][L::GAIN ? L::WIDTH : 1][L::INPUTS];
#pragma HLS array_partition variable=values type=complete dim=1
    int rows_read = 0;

row:
    for (int y = 0; y <= L::OUT_HEIGHT; y++) {
        const int top = y * L::ROW_STRIDE - L::ROW_PADDING;
        const int needed =
            y == L::OUT_HEIGHT || top + L::ROWS > L::HEIGHT ? L::HEIGHT : top + L::ROWS;
    read_row:
        for (; rows_read < needed; rows_read++) {
            typename dot::word_t word = 0;
        read:
            for (int i = 0; i < L::WIDTH * L::INPUTS; i++) {
#pragma HLS pipeline II=1
                const int x = i / L::INPUTS, c = i % L::INPUTS;
                const int64_t value = fixed::raw(in.get());
                word[c % L::WORD] = value >= L::threshold(0, c);
                signs[rows_read % L::ROWS][x][c / L::WORD] = word;
                if (L::GAIN) values[rows_read % L::ROWS][x][c] = value;
            }
        }
    output:
        for (int i = 0; i < (y < L::OUT_HEIGHT ? L::OUT_WIDTH * L::OUTPUTS : 0); i++) {
#pragma HLS pipeline II=1
            const int x = i / L::OUTPUTS, o = i % L::OUTPUTS,
                      left = x * L::COLUMN_STRIDE - L::COLUMN_PADDING;
            typename dot::sum_t differing = 0;
            int words = 0;
            int64_t shortcut = 0;
        tap:
            for (int t = 0; t < L::ROWS * L::COLUMNS; t++) {
                const int row = top + t / L::COLUMNS, column = left + t % L::COLUMNS;
                if (row < 0 || row >= L::HEIGHT || column < 0 || column >= L::WIDTH) continue;
            word:
                for (int w = 0; w < WORDS; w++, words++) {
                    differing += dot::product(signs[row % L::ROWS][column][w],
                                              L::weights(o, t * WORDS + w), -1);
                }
            }
            // The average of the cells under the stride. Past an edge the last cell repeats.
        cell:
            for (int t = 0; t < (L::GAIN ? L::ROW_STRIDE * L::COLUMN_STRIDE : 0); t++) {
                const int row =
                    clamp_to(y * L::ROW_STRIDE + t / L::COLUMN_STRIDE, 0, L::HEIGHT - 1);
                const int column =
                    clamp_to(x * L::COLUMN_STRIDE + t % L::COLUMN_STRIDE, 0, L::WIDTH - 1);
                shortcut += int64_t(values[row % L::ROWS][column][o % L::INPUTS]);
            }
            const int64_t sum = dot::total(differing, words);
            out.put(fixed::real(int64_t(activation<L>(sum, shortcut, 0, o)) + L::offset(0, o)));
        }
    }
}

template <class data_T, class res_T, class L>
void layer(data_T *data, res_T *res) {
    run<L>(array_port<data_T>{data, 0}, array_port<res_T>{res, 0},
           std::integral_constant<bool, L::CONVOLVES>());
}

template <class data_T, class res_T, class L>
void layer(hls::stream<data_T> &data, hls::stream<res_T> &res) {
    run<L>(stream_port<data_T>{data, data_T(), 0}, stream_port<res_T>{res, res_T(), 0},
           std::integral_constant<bool, L::CONVOLVES>());
}

}  // namespace reactnet
}  // namespace nnet
