// The testbench of a solver. `Design` has the sizes of its memories, and `TOP` calls the top.
//
//   csim               check every weight after every iteration
//   csim --frames N    the same, for at most N iterations
//   csim --serve FOLDER COUNT ITERATIONS [CLASSES]
//       Train on FOLDER's samples.bin, labels.bin and initial.bin. After each iteration, write to
//       stdout the status, the training errors, two residuals, the cycles and the weights.
#pragma once

#include <hls_stream.h>

#include "checks.h"

namespace tb {

template <class Design>
using solver_call = int(const int16_t *samples, const int32_t *labels, int32_t *weights,
                        typename Design::words_t *words, typename Design::sums_t *sums,
                        unsigned count, unsigned classes, unsigned done);

// Working memory. It starts as junk, since the solver may count on nothing in it.
template <class Beat>
std::vector<Beat> beats_for(std::size_t elements) {
    Beat junk;
    for (auto &lane : junk.lane) lane = 0x15a5a5;
    return std::vector<Beat>(elements / (sizeof junk / sizeof junk.lane[0]), junk);
}

template <class Design, solver_call<Design> TOP>
struct training {
    using words_t = typename Design::words_t;
    using sums_t = typename Design::sums_t;
    std::vector<int16_t> samples;
    std::vector<int32_t> labels, weights;
    unsigned classes = Design::CLASSES;
    std::vector<words_t> words =
        beats_for<words_t>(Design::WORDS + Design::WORDS_PER_SAMPLE * labels.size());
    std::vector<sums_t> sums = beats_for<sums_t>(Design::SUMS);
    unsigned done = 0;

    int iterate() {
        return TOP(samples.data(), labels.data(), weights.data(), words.data(), sums.data(),
                   labels.size(), classes, done++);
    }

    static int self_test(std::size_t most_iterations = SIZE_MAX) {
        const auto samples = read_numbers("vectors/input.dat", Design::INPUTS);
        const auto labels = read_numbers("vectors/labels.dat", 1);
        auto expected = read_numbers("vectors/expected.dat", Design::WEIGHTS);
        if (expected.size() / Design::WEIGHTS > most_iterations) {
            expected.resize(most_iterations * Design::WEIGHTS);
        }
        if (samples.size() != labels.size() * Design::INPUTS) {
            fail("input.dat and labels.dat hold different numbers of samples");
        }
        training run{{samples.begin(), samples.end()},
                     {labels.begin(), labels.end()},
                     read_image<int32_t>("weights/initial.bin", Design::WEIGHTS)};
        std::vector<int64_t> got;
        while (got.size() < expected.size()) {
            if (const int status = run.iterate())
                fail("the solver stopped with status " + to_string(status));
            got.insert(got.end(), run.weights.begin(), run.weights.end());
        }
        compare(got, expected, "weights after iteration", Design::WEIGHTS);
        std::printf("PASS: %u iterations on %zu samples, 0 mismatches\n", run.done, labels.size());
        return 0;
    }

#ifdef HOST_SIMULATION
    static int serve(const std::string &folder, std::size_t count, unsigned iterations,
                     unsigned classes) {
        training run{read_image<int16_t>(folder + "/samples.bin", count * Design::INPUTS),
                     read_image<int32_t>(folder + "/labels.bin", count),
                     read_image<int32_t>(folder + "/initial.bin", Design::WEIGHTS), classes};
        for (int status = 0; status == 0 && run.done < iterations;) {
            host::cycle = 0;
            status = run.iterate();
            const uint32_t outcome[] = {uint32_t(status), uint32_t(run.sums[2].lane[0])};
            const int64_t header[] = {run.sums[0].lane[0], run.sums[1].lane[0], host::cycle};
            std::fwrite(outcome, sizeof outcome, 1, stdout);
            std::fwrite(header, sizeof header, 1, stdout);
            std::fwrite(run.weights.data(), sizeof(int32_t), Design::WEIGHTS, stdout);
            if (std::fflush(stdout)) return 1;
        }
        return 0;
    }
#endif

    static int main(const std::vector<std::string> &arguments) {
        if (arguments.empty()) return self_test();
        if (arguments[0] == "--frames") {
            char *end = nullptr;
            const long count =
                arguments.size() == 2 ? std::strtol(arguments[1].c_str(), &end, 10) : 0;
            if (count < 1 || *end) fail("--frames takes one whole number, at least 1");
            return self_test(count);
        }
#ifdef HOST_SIMULATION
        if ((arguments.size() == 4 || arguments.size() == 5) && arguments[0] == "--serve") {
            return serve(arguments[1], std::atoll(arguments[2].c_str()),
                         std::atoi(arguments[3].c_str()),
                         arguments.size() == 5 ? std::atoi(arguments[4].c_str()) : Design::CLASSES);
        }
#endif
        fail("unknown option " + arguments[0]);
    }
};

}  // namespace tb
