// Runs a dataflow region on the host, in one of two ways.
//
// In order (the default, and fast): each process runs to its end, and streams grow as needed.
// Bounded: processes run concurrently, as coroutines, and each stream holds only its declared
// depth. Values carry the cycle at which they were written, so the run also measures time.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace host {

// The running process's clock. No table has this type, so the compiler can keep it in a register.
static long long cycle;

[[noreturn]] inline void fail(const std::string &message) {
    std::fprintf(stderr, "FAIL: %s\n", message.c_str());
    std::_Exit(1);
}

struct process {
    std::string name;
    std::function<void()> body;
    long long finished_at = -1, stalled = 0;
    ucontext_t context{};
    std::unique_ptr<char[]> stack{};
};

class channel;

struct dataflow_region {
    bool bounded = false;
    std::string trace_folder;       // a stream is appended to the file of its name there, if any
    std::deque<process> processes;  // of the latest bounded run

    template <class Body>
    __attribute__((noinline)) void add(const char *call, Body body) {
        if (bounded) return enlist(call, body);
        body();
        recycle();
    }

  private:
    friend class channel;
    static constexpr std::size_t STACK_BYTES = 1 << 20;
    struct block {
        char *start;
        std::size_t bytes;
    };

    std::vector<channel *> open;  // in order: those with a block; bounded: all, by declaration
    std::vector<block> spare;     // reused last in, first out, so that they stay in the cache
    std::deque<process *> ready;
    process *current = nullptr;
    ucontext_t scheduler{};
    bool pending = false;

    void enlist(const std::string &call, std::function<void()> body);
    void recycle();
    void run_concurrently();
    void wait(process *&waiter);
    void wake(process *&waiter);
    [[noreturn]] void report_deadlock() const;
    static void enter();
};

static dataflow_region &region = *new dataflow_region;

class channel {
  public:
    using dumper = void (*)(const char *, std::FILE *);

    channel(const char *name, std::size_t beat_bytes, int depth, dumper dump)
        : name(name), beat_bytes(beat_bytes), depth(region.bounded ? depth : 0), dump(dump) {
        if (this->depth) bound();
    }
    channel(const channel &) = delete;
    channel &operator=(const channel &) = delete;

    // A bounded region runs when its first stream goes out of scope: all are still alive then.
    __attribute__((noinline)) ~channel() {
        if (depth && region.pending) region.run_concurrently();
        if (!empty()) fail(std::string("stream ") + name + " was left with values in it");
        if (memory.start) release();
    }

    bool empty() const { return depth ? written == taken : head == tail; }

  protected:
    // write() and read() use the memory up to these limits without a call. A bounded stream has
    // them always reached.
    char *head = nullptr, *tail = nullptr, *write_limit = nullptr;
    char *const *read_limit = &tail;

    __attribute__((noinline, cold)) char *make_room() {
        if (!depth) return grow();
        while (written - taken == depth) region.wait(writer);
        char *slot = use_slot(written++);
        write_limit = slot + beat_bytes;
        region.wake(reader);
        return slot;
    }

    __attribute__((noinline, cold)) char *await_value() {
        if (!depth) fail(std::string("read from the empty stream ") + name);
        while (written == taken) region.wait(reader);
        region.wake(writer);
        return use_slot(taken++);
    }

  private:
    friend struct dataflow_region;
    const char *name;
    std::size_t beat_bytes;
    long long depth, written = 0, taken = 0;
    dumper dump;
    dataflow_region::block memory{};
    std::vector<long long> usable_at;  // by slot: the first cycle for the next read or write
    process *reader = nullptr, *writer = nullptr;

    void bound() {
        memory = {static_cast<char *>(std::malloc(depth * beat_bytes)), depth * beat_bytes};
        usable_at.resize(depth);
        read_limit = &head;
        region.open.push_back(this);
    }

    char *use_slot(long long count) {
        long long &usable = usable_at[count % depth];
        region.current->stalled += std::max(usable - cycle, 0LL);
        cycle = std::max(cycle, usable);
        usable = cycle + 1;
        return memory.start + count % depth * beat_bytes;
    }

    char *grow() {
        const std::size_t read = head - memory.start, used = tail - memory.start;
        if (!memory.start) {
            region.open.push_back(this);
            if (!region.spare.empty()) {
                memory = region.spare.back();
                region.spare.pop_back();
            }
        }
        if (used + beat_bytes > memory.bytes) {
            const std::size_t bytes = (2 * (used + beat_bytes) + 4095) / 4096 * 4096;
            char *larger = static_cast<char *>(aligned_alloc(64, bytes));
            if (!larger) fail("out of memory");
            std::copy_n(memory.start, used, larger);
            std::free(memory.start);
            memory = {larger, bytes};
        }
        head = memory.start + read;
        write_limit = memory.start + memory.bytes / beat_bytes * beat_bytes;
        return memory.start + used;
    }

    void release() {
        region.open.erase(std::find(region.open.begin(), region.open.end(), this));
        if (depth) return std::free(memory.start);
        if (dump && !region.trace_folder.empty()) trace();
        region.spare.push_back(memory);
        memory = {};
        head = tail = write_limit = nullptr;
    }

    void trace() const {
        const std::string path = region.trace_folder + "/" + name;
        std::FILE *file = std::fopen(path.c_str(), "r+b");
        if (!file) return;
        std::fseek(file, 0, SEEK_END);
        for (const char *beat = memory.start; beat != tail; beat += beat_bytes) dump(beat, file);
        if (std::ferror(file) || std::fclose(file)) fail("cannot write " + path);
    }
};

inline void dataflow_region::recycle() {
    for (std::size_t i = open.size(); i-- > 0;) {
        if (open[i]->empty()) open[i]->release();
    }
}

// `call` reads like "kernel<layer>(...)".
inline void dataflow_region::enlist(const std::string &call, std::function<void()> body) {
    if (!pending) processes.clear();
    pending = true;
    const std::size_t start = call.find('<') + 1;
    processes.push_back({call.substr(start, call.find('>') - start), std::move(body)});
}

inline void dataflow_region::enter() {
    cycle = 0;
    region.current->body();
    region.current->finished_at = cycle;
}

inline void dataflow_region::wait(process *&waiter) {
    const long long own_cycle = cycle;
    waiter = current;
    swapcontext(&current->context, &scheduler);
    cycle = own_cycle;
}

inline void dataflow_region::wake(process *&waiter) {
    if (waiter) ready.push_back(waiter);
    waiter = nullptr;
}

inline void prepare(process &p, std::size_t stack_bytes, ucontext_t *then, void (*entry)()) {
    p.stack.reset(new char[stack_bytes]);
    getcontext(&p.context);
    p.context.uc_stack.ss_sp = p.stack.get();
    p.context.uc_stack.ss_size = stack_bytes;
    p.context.uc_link = then;
    makecontext(&p.context, entry, 0);
}

inline void dataflow_region::run_concurrently() {
    pending = false;
    for (process &p : processes) {
        prepare(p, STACK_BYTES, &scheduler, enter);
        ready.push_back(&p);
    }
    while (!ready.empty()) {
        current = ready.front();
        ready.pop_front();
        swapcontext(&scheduler, &current->context);
    }
    for (const process &p : processes) {
        if (p.finished_at < 0) report_deadlock();
    }
}

// Streams behind a stoppage fill up too, so the full one furthest downstream is named first.
inline void dataflow_region::report_deadlock() const {
    std::string full, empty;
    for (const channel *c : open) {
        if (c->writer) {
            const std::string one =
                std::string(c->name) + " (depth " + std::to_string(c->depth) + ")";
            full = full.empty() ? one : one + ", " + full;
        }
        if (c->reader && empty.empty()) empty = c->name;
    }
    fail(full.empty() ? "deadlock: nothing more is written to " + empty
                      : "deadlock: these streams are full, most downstream first: " + full);
}

}  // namespace host
