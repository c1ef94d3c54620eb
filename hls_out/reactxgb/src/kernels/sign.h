// RSign. A set bit is +1, and a word's lowest bit is its first channel.
#pragma once

#include "dataflow.h"

// Packs the signs of PARTS input beats into each word, and passes the input on to a shortcut.
template <class L, class Copy>
void take_signs(unsigned frames, input<L> &in, output<L> &out, Copy &copy) {
    constexpr int LANES = L::in_t::LANES;
    using part_t = bits<LANES>;
    using word_t = typename L::out_t::value_t;
    word_t word = 0;

pixel:
    for (uint64_t p = 0; p < uint64_t(frames) * L::PIXELS; p++) {
    fold:
        for (int fold = 0; fold < L::FOLDS; fold++) {
#pragma HLS pipeline II=1 style=flp
            CYCLE();
            const typename L::in_t x = in.read();
            copy.write(x);
            part_t signs = 0;
        lane:
            for (int i = 0; i < LANES; i++) {
#pragma HLS unroll
                const bool above = x.lane[i] >= L::threshold(fold, i);
                signs |= part_t(above != bool(L::invert(fold, i))) << i;
            }
            const int part = fold % L::PARTS;
            if (part == 0) word = 0;
            word |= word_t(signs) << (part * LANES);
            if (part == L::PARTS - 1) out.write({{word}});
        }
    }
}

// Stands in for the shortcut where there is none.
struct no_copy {
    template <class T>
    void write(const T &) {}
};

template <class L>
void take_signs(unsigned frames, input<L> &in, output<L> &out) {
    no_copy none;
    take_signs<L>(frames, in, out, none);
}
