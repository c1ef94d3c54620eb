// Prints the binary operations a second that XOR, popcount and add reach from the L1 cache.
#include <chrono>
#include <cstdint>
#include <cstdio>

int main() {
    constexpr int LANES = 64, ROWS = 32, ROUNDS = 400000;
    alignas(64) static uint64_t weights[ROWS][LANES];
    uint64_t sums[LANES] = {}, seed = 1, total = 0;
    for (auto &row : weights) {
        for (auto &word : row) word = seed *= 6364136223846793005u;
    }
    const auto start = std::chrono::steady_clock::now();
    for (uint64_t round = 0; round < ROUNDS; round++) {
        for (const auto &row : weights) {
            for (int i = 0; i < LANES; i++) sums[i] += __builtin_popcountll(row[i] ^ round);
        }
    }
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    for (const uint64_t sum : sums) total += sum;
    std::printf("%g %d\n", 64.0 * LANES * ROWS * ROUNDS / seconds.count(), int(total & 1));
}
