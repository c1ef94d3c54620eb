// Centres and scales a feature in each step. The figures are loaded at run time, so that they can
// come from the data that a device learns from.
#pragma once

#include "dataflow.h"

namespace hls_emitter {

template <class L>
struct rescale {
    using sum_t = typename L::sum_t;

    counter<L::FEATURES> feature;

    void step(const typename L::in_t &x, typename L::out_t &y) {
#pragma HLS inline
        const sum_t scaled = times<L::GAIN_BITS>(sum_t(x.lane[0]), L::gains()[feature.at]);
        const sum_t sum = scaled + sum_t(L::biases()[feature.at]);
        y.lane[0] = clamp_to<sum_t>(sum >> unsigned(L::shift()[0]), L::LOW, L::HIGH);
        feature.next();
    }
};

// `words` has the shift, and then for each feature its gain and its bias, low half first.
template <class L>
void load_scaling(hls::stream<vec<int32_t, 1>> &words) {
#pragma HLS inline
    counter<L::FEATURES> feature;
    counter<3> part;
    uint32_t before = 0;
    bool done = false;
    L::shift()[0] = words.read().lane[0];
load:
    do {
#pragma HLS pipeline II=1 style=flp
#pragma HLS loop_tripcount max=3*L::FEATURES
        const int32_t next = words.read().lane[0];
        if (part.first()) L::gains()[feature.at] = next;
        if (part.last) L::biases()[feature.at] = int64_t(uint64_t(next) << 32 | before);
        before = next;
        done = part.next() && feature.next();
    } while (!done);
}

}  // namespace hls_emitter
