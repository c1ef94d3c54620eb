// Stands in for the vendor's header under g++, and is stricter: reading an empty stream, or leaving
// anything in one, fails the run. See region.h for the two ways a dataflow region runs.
#pragma once

#include "region.h"

#define HOST_SIMULATION
#define PROCESS(...) host::region.add(#__VA_ARGS__, [&] { __VA_ARGS__; })
#define CYCLE() ++host::cycle

namespace hls {

template <class T, int DEPTH = 0>
class stream;

template <class T>
class stream<T, 0> : public host::channel {
  public:
    explicit stream(const char *name) : channel(name, sizeof(T), 0, nullptr) {}

    void write(const T &value) {
        char *slot = __builtin_expect(tail != write_limit, 1) ? tail : make_room();
        tail = slot + sizeof(T);
        *reinterpret_cast<T *>(slot) = value;
    }

    T read() {
        char *slot = __builtin_expect(head != *read_limit, 1) ? head : await_value();
        head = slot + sizeof(T);
        return *reinterpret_cast<const T *>(slot);
    }

  protected:
    using channel::channel;
};

template <class T, int DEPTH>
class stream : public stream<T, 0> {
  public:
    explicit stream(const char *name) : stream<T, 0>(name, sizeof(T), DEPTH, dump) {}

  private:
    static void dump(const char *beat, std::FILE *file) {
        for (const auto &lane : reinterpret_cast<const T *>(beat)->lane) {
            const int64_t value = int64_t(lane);
            std::fwrite(&value, sizeof value, 1, file);
        }
    }
};

}  // namespace hls
