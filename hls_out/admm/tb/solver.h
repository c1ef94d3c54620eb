// The testbench of a solver. `Design` has the sizes of its memories, and the top.
//
//   csim                                check every weight after every iteration
//   csim --serve FOLDER COUNT ITERATIONS   train on FOLDER's samples.bin, labels.bin and
//   initial.bin.
//       After each iteration, write to stdout the status, two residuals, the cycles and the
//       weights.
#pragma once

#include <hls_stream.h>

#include "checks.h"

namespace tb {

template <class Design>
struct training {
    std::vector<int16_t> samples;
    std::vector<int32_t> labels, weights;
    std::vector<int32_t> words =
        std::vector<int32_t>(Design::WORDS + Design::WORDS_PER_SAMPLE * labels.size());
    std::vector<int64_t> sums = std::vector<int64_t>(Design::SUMS);
    unsigned done = 0;

    int iterate() {
        return Design::top(samples.data(), labels.data(), weights.data(), words.data(), sums.data(),
                           labels.size(), done++, 1);
    }

    static int self_test() {
        const auto samples = read_numbers("vectors/input.dat", Design::INPUTS);
        const auto labels = read_numbers("vectors/labels.dat", 1);
        const auto expected = read_numbers("vectors/expected.dat", Design::WEIGHTS);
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
    static int serve(const std::string &folder, std::size_t count, unsigned iterations) {
        training run{read_image<int16_t>(folder + "/samples.bin", count * Design::INPUTS),
                     read_image<int32_t>(folder + "/labels.bin", count),
                     read_image<int32_t>(folder + "/initial.bin", Design::WEIGHTS)};
        for (int status = 0; status == 0 && run.done < iterations;) {
            host::cycle = 0;
            status = run.iterate();
            const int64_t header[] = {status, run.sums[0], run.sums[1], host::cycle};
            std::fwrite(header, sizeof header, 1, stdout);
            std::fwrite(run.weights.data(), sizeof(int32_t), Design::WEIGHTS, stdout);
            if (std::fflush(stdout)) return 1;
        }
        return 0;
    }
#endif

    static int main(const std::vector<std::string> &arguments) {
        if (arguments.empty()) return self_test();
#ifdef HOST_SIMULATION
        if (arguments.size() == 4 && arguments[0] == "--serve") {
            return serve(arguments[1], std::atoll(arguments[2].c_str()),
                         std::atoi(arguments[3].c_str()));
        }
#endif
        fail("unknown option " + arguments[0]);
    }
};

}  // namespace tb
