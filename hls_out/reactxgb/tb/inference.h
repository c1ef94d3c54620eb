// The testbench of an inference design. `Design` has the port types and sizes, and calls the top.
//
//   csim                   check the vectors; under g++, again with bounded streams
//   csim --cycles FRAMES   run with bounded streams, and print each process's iterations and end
//   csim --serve [FOLDER]  turn input beats on stdin into output beats on stdout, tracing to FOLDER
#pragma once

#include <hls_stream.h>

#include <algorithm>

#include "checks.h"

namespace tb {

template <class Design>
struct inference {
    using in_beat = decltype(Design::in_t::data);
    using out_beat = decltype(Design::out_t::data);
    static constexpr std::size_t INPUTS = Design::IN_BEATS * in_beat::LANES;
    static constexpr std::size_t OUTPUTS = Design::OUT_BEATS * out_beat::LANES;

    Design design;
    bool loaded = false;

    void run(unsigned frames, const in_beat *inputs, out_beat *outputs) {
        hls::stream<typename Design::in_t> in("input");
        hls::stream<typename Design::out_t> out("output");
        const std::size_t in_beats = frames * Design::IN_BEATS,
                          out_beats = frames * Design::OUT_BEATS;
        for (std::size_t b = 0; b < in_beats; b++) {
            typename Design::in_t beat;
            beat.data = inputs[b];
            beat.keep = -1;
            beat.strb = -1;
            beat.last = b == in_beats - 1;
            in.write(beat);
        }
        design.call(in, out, frames, !loaded);
        loaded = true;
        for (std::size_t b = 0; b < out_beats; b++) {
            const typename Design::out_t beat = out.read();
            if (bool(beat.last) != (b == out_beats - 1))
                fail("TLAST is wrong on beat " + to_string(b));
            outputs[b] = beat.data;
        }
    }

    // Runs `frames` frames in a row, going round the vectors, and compares the outputs.
    void check(unsigned frames) {
        std::vector<in_beat> in(frames * Design::IN_BEATS);
        std::vector<out_beat> out(frames * Design::OUT_BEATS);
        for (std::size_t i = 0; i < frames * INPUTS; i++) {
            in[i / in_beat::LANES].lane[i % in_beat::LANES] = input[i % input.size()];
        }
        run(frames, in.data(), out.data());
        std::vector<int64_t> got, wanted;
        for (std::size_t i = 0; i < frames * OUTPUTS; i++) {
            got.push_back(out[i / out_beat::LANES].lane[i % out_beat::LANES]);
            wanted.push_back(expected[i % expected.size()]);
        }
        compare(got, wanted, "output of sample", OUTPUTS);
    }

    unsigned read_vectors() {
        input = read_numbers("vectors/input.dat", INPUTS);
        expected = read_numbers("vectors/expected.dat", OUTPUTS);
        if (input.size() / INPUTS != expected.size() / OUTPUTS) {
            fail("input.dat and expected.dat hold different numbers of samples");
        }
        return input.size() / INPUTS;
    }

    int self_test() {
        const unsigned frames = read_vectors();
        check(frames);
#ifdef HOST_SIMULATION
        design.check_tables();
        host::region.bounded = true;
        check(BOUNDED_FRAMES);
        std::printf("%u frames in a row ran to the end with bounded streams\n", BOUNDED_FRAMES);
#endif
        std::printf("PASS: %u samples, 0 mismatches\n", frames);
        return 0;
    }

#ifdef HOST_SIMULATION
    int print_cycles(unsigned frames) {
        read_vectors();
        host::region.bounded = true;
        check(frames);
        for (const host::process &p : host::region.processes) {
            std::printf("%s %lld %lld\n", p.name.c_str(), p.finished_at - p.stalled, p.finished_at);
        }
        return 0;
    }

    int serve(const std::string &trace_folder) {
        host::region.trace_folder = trace_folder;
        std::vector<in_beat> in(Design::BATCH * Design::IN_BEATS);
        std::vector<out_beat> out(Design::BATCH * Design::OUT_BEATS);
        const std::size_t frame_bytes = Design::IN_BEATS * sizeof(in_beat);
        while (const unsigned frames = std::fread(in.data(), frame_bytes, Design::BATCH, stdin)) {
            run(frames, in.data(), out.data());
            std::fwrite(out.data(), Design::OUT_BEATS * sizeof(out_beat), frames, stdout);
        }
        return std::fflush(stdout) != 0;
    }
#endif

    int main(const std::vector<std::string> &arguments) {
        if (arguments.empty()) return self_test();
#ifdef HOST_SIMULATION
        const std::string value = arguments.size() > 1 ? arguments[1] : "";
        if (arguments[0] == "--serve") return serve(value);
        if (arguments[0] == "--cycles") return print_cycles(std::max(1, std::atoi(value.c_str())));
#endif
        fail("unknown option " + arguments[0]);
    }

  private:
    static constexpr unsigned BOUNDED_FRAMES = 3;
    std::vector<int64_t> input, expected;
};

}  // namespace tb
