// Written by hls-emitter 0.2.0.
#include "../src/top.h"
#include "solver.h"

struct design {
    using words_t = admm_design::word_beat;
    using sums_t = admm_design::sum_beat;
    static constexpr std::size_t INPUTS = 6, CLASSES = 3, WEIGHTS = 43, SUMS = 590;
    static constexpr std::size_t WORDS = 3456, WORDS_PER_SAMPLE = 4;
};

// Cosimulation redirects calls to the top, and in Vitis 2020.2 only those from a free function.
int run_iteration(const int16_t *samples, const int32_t *labels, int32_t *weights,
    design::words_t *words, design::sums_t *sums, unsigned count, unsigned classes, unsigned done) {
    return admm_top(samples, labels, weights, words, sums, count, classes, done, 1);
}

int main(int argc, char **argv) {
#ifdef NATIVE_INTEGERS
    admm_design::admm::by_blocks() = argc > 1 && std::string(argv[1]) == "--serve";
#endif
    return tb::training<design, run_iteration>::main({argv + 1, argv + argc});
}
