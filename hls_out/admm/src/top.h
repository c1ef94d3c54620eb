// Written by hls-emitter 0.2.0.
#pragma once

#include "kernels/admm_beats.h"

namespace admm_design {
using word_beat = admm::beat<int32_t, 2>;
using sum_beat = admm::beat<int64_t, 2>;
}  // namespace admm_design

// Trains a 6-4-3 network by ADMM, on the default schedule.
//
//   samples      count x 6 scaled inputs, with 10 fractional bits
//   labels       count class indices
//   weights      43 weights with 20 fractional bits: by layer, then output, each bias last.
//                Read when `done` is 0, and written only when the status is 0.
//                They are those of the iterate with the fewest training errors so far
//   words, sums  working memory, to be left alone between calls:
//                3456 + 4 x count int32_t, and 590 int64_t
//   classes      2 to 3. `weights` keeps its layout; those of the other outputs come back as 0
//   done         iterations run so far. With 0 it copies the samples, and later calls use the copy,
//                with the same labels, `count` and `classes`
//
// Returns 0, or 1 for an overflow, 2 for a failed pivot, 3 for no samples, or for `classes` or a
// label out of range.
int admm_top(const int16_t *samples, const int32_t *labels, int32_t *weights,
    admm_design::word_beat *words, admm_design::sum_beat *sums,
    unsigned count, unsigned classes, unsigned done, unsigned iterations);
