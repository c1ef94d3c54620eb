// Which leaf each tree gives. Trees are dealt in turn to the lanes of the output, and each lane
// has its own bank of splits. A node is a split counted from its tree's root, or ~leaf.
#pragma once

#include "dataflow.h"

template <class L, class T>
bool goes_left(T value, int split, int bank) {
#pragma HLS inline
    const bool missing = L::HAS_MISSING && value == INT32_MIN;
    const bool below = value < L::threshold(split, bank);
    return (missing & bool(L::missing_left(split, bank))) | (!missing & below);
}

// For large forests. Each lane moves one tree down one level a cycle. It takes TURNS trees in
// turn, so that a tree's next node is known by the time its turn comes again.
template <class L>
void walk_trees(unsigned frames, input<L> &in, output<L> &out) {
    constexpr int SIMD = L::in_t::LANES, PE = L::out_t::LANES, TURNS = L::TURNS;
    using node_t = typename L::node_t;
    static typename L::in_t::value_t features[L::LOADS * SIMD];
#pragma HLS array_reshape variable=features type=cyclic factor=SIMD
#pragma HLS bind_storage variable=features type=ram_1wnr
    static node_t reached[L::ROUNDS][PE];
#pragma HLS array_reshape variable=reached type=complete dim=2

frame:
    for (unsigned f = 0; f < frames; f++) {
    load:
        for (int b = 0; b < L::LOADS; b++) {
#pragma HLS pipeline II=1 style=flp
            CYCLE();
            const typename L::in_t x = in.read();
        feature:
            for (int i = 0; i < SIMD; i++) {
#pragma HLS unroll
                features[b * SIMD + i] = x.lane[i];
            }
        }
    level:
        for (int level = 0; level < L::DEPTH; level++) {
        turn:
            for (int turn = 0; turn < TURNS; turn++) {
#pragma HLS pipeline II=1 style=flp
#pragma HLS dependence variable=reached type=inter distance=TURNS dependent=true
                CYCLE();
                if (turn < L::ROUNDS) {
                    typename L::out_t leaves;
                tree:
                    for (int t = 0; t < PE; t++) {
#pragma HLS unroll
                        // A tree that is a single leaf has ~0 for its root.
                        const int root = L::root(turn, t);
                        const int node = level > 0 ? int(reached[turn][t]) : root < 0 ? root : 0;
                        const int split = node < 0 ? 0 : root + node;
                        const bool left =
                            goes_left<L>(features[int(L::feature(split, t))], split, t);
                        const int children[2] = {int(L::right(split, t)), int(L::left(split, t))};
                        const int next = node < 0 ? node : children[left];
                        reached[turn][t] = next;
                        leaves.lane[t] = ~next;
                    }
                    if (level == L::DEPTH - 1) out.write(leaves);
                }
            }
        }
    }
}

// For small forests. Every split of every tree compares at once: one sample a cycle.
template <class L>
void compare_trees(unsigned frames, input<L> &in, output<L> &out) {
frame:
    for (unsigned f = 0; f < frames; f++) {
#pragma HLS pipeline II=1 style=flp
        CYCLE();
        const typename L::in_t x = in.read();
        typename L::out_t leaves;
    tree:
        for (int t = 0; t < L::out_t::LANES; t++) {
#pragma HLS unroll
            bool reached[L::SPLITS] = {L::root(0, t) >= 0};
#pragma HLS array_partition variable=reached type=complete
            int leaf = 0;
        split:
            for (int s = 0; s < L::SPLITS; s++) {
#pragma HLS unroll
                const bool left = goes_left<L>(x.lane[int(L::feature(s, t))], s, t);
            side:
                for (int side = 0; side < 2; side++) {
#pragma HLS unroll
                    const int child = side == 0 ? L::left(s, t) : L::right(s, t);
                    const bool taken = reached[s] && left == (side == 0);
                    if (child < 0) {
                        leaf |= taken ? ~child : 0;
                    } else {
                        reached[child] |= taken;
                    }
                }
            }
            leaves.lane[t] = leaf;
        }
        out.write(leaves);
    }
}
