// The first channels of each pixel. Nothing reads the others here.
#pragma once

#include "routing.h"

namespace hls_emitter {

template <class L>
struct leading_channels {
    counter<L::FOLDS> fold;

    bool step(const typename L::in_t &x, typename L::out_t &y) {
#pragma HLS inline
        const bool is_kept = int(fold.at) < L::KEPT_FOLDS;
        place(y, 0, x);
        fold.next();
        return is_kept;
    }
};

}  // namespace hls_emitter
