// The solver's one multiplier array: PE x SIMD exact sums at a time, into a tile of 64-bit sums.
//
// A product goes a slab of BAND terms at a time, which a DSP's 48-bit accumulator holds. The next
// slab loads while the array works on this one.
#pragma once

#include "admm_machine.h"

namespace admm_design {
namespace admm {

// tile(i, j) = the sum over k in [first_term, first_term + terms) of left(k, i) * right(k, j)
struct product_job {
    matrix left, right;
    bool transposed, left_rectified, right_rectified;
    bool shared;  // both factors are the same columns of one matrix
    bool upper;   // the tile starts on a diagonal, below which no sums are needed
    int passes;   // 1; or 2 if the left factor is multiplied in two pieces, and 4 if both are
    window at;
    int first_term, terms;
};

#ifdef NATIVE_INTEGERS
// Whether a simulation takes a short cut to the same sums. The testbench's own checks do not.
inline bool &by_blocks() {
    static bool is_set = false;
    return is_set;
}

template <int N>
struct cpu_vector {
    typedef uint64_t type __attribute__((vector_size(sizeof(uint64_t) * N), aligned(8), may_alias));
};
#endif

template <class S>
struct product {
    static constexpr int PE = S::PE, SIMD = S::SIMD, BAND = S::BAND, BANKS = S::BANKS;
    static constexpr int LANES = S::LANES, MOST_LANES = 2 * LANES;
    static constexpr int ROW_GROUPS = S::TILE_ROWS / BANKS, GROUPS = S::TILE_COLUMNS / SIMD;
    static_assert(S::TILE_ROWS % BAND == 0 && BAND % BANKS == 0, "bands divide the tile");
    static_assert(S::TILE_COLUMNS % S::RIGHT_BANKS == 0, "banks divide the tile");
    static_assert(PE <= BANKS && MOST_LANES <= BANKS, "a cycle takes each bank once");

    // left(k, i) is in bank (i + k) % BANKS, so a run along either index takes each bank once.
    using left_t = sint<S::FACTOR_BITS>[BANKS][ROW_GROUPS * BAND];
    using right_t = sint<S::HALFWAY_BITS>[BAND][S::TILE_COLUMNS];
    using total_t = bits<S::PARTIAL_BITS>;
    using totals_t = total_t[PE][SIMD];
    using tile_t = int64_t[S::TILE_ROWS][S::TILE_COLUMNS];

    // lanes[i] = lanes[(i + by) % N], by a stage for each bit.
    template <class T, int N, int STAGES = width_of(N - 1)>
    static void rotate(T (&lanes)[N], unsigned by) {
#pragma HLS inline
    stage:
        for (int stage = 0; stage < STAGES; stage++) {
#pragma HLS unroll
            T before[N];
#pragma HLS array_partition variable=before type=complete
        keep:
            for (int i = 0; i < N; i++) {
#pragma HLS unroll
                before[i] = lanes[i];
            }
        move:
            for (int i = 0; i < N; i++) {
#pragma HLS unroll
                const T own = before[i], other = before[(i + (1 << stage)) % N];
                lanes[i] = by >> stage & 1 ? other : own;
            }
        }
    }

    static void unpack(const typename S::words_t &words, bool packed, bool rectified,
                       int32_t (&lanes)[MOST_LANES]) {
#pragma HLS inline
    lane:
        for (int l = 0; l < MOST_LANES; l++) {
#pragma HLS unroll
            lanes[l] = entry_of(words, l, packed);
        }
        if (!rectified) return;
    rectify:
        for (int l = 0; l < MOST_LANES; l++) {
#pragma HLS unroll
            lanes[l] = lanes[l] < 0 ? 0 : lanes[l];
        }
    }

    // Lanes are columns from `column` on, of one row of the matrix as it lies in DDR.
    static void put_left(left_t &left, int32_t (&lanes)[MOST_LANES], bool packed, unsigned row,
                         unsigned column, bool transposed) {
#pragma HLS inline
        const unsigned count = packed ? int(MOST_LANES) : int(LANES);
        rotate(lanes, -(row + column));
    bank:
        for (int b = 0; b < BANKS; b++) {
#pragma HLS unroll
            const unsigned lane = (b - row - column) % BANKS;
            const unsigned place = transposed ? row / BANKS * BAND + (column | (lane & (count - 1)))
                                              : column / BANKS * BAND + row;
            if (lane < count) left[b][place] = lanes[b % MOST_LANES];
        }
    }

    static void put_right(right_t &right, const int32_t (&lanes)[MOST_LANES], bool packed,
                          unsigned row, unsigned column) {
#pragma HLS inline
    lane:
        for (int l = 0; l < MOST_LANES; l++) {
#pragma HLS unroll
            if (packed || column / LANES % 2 == unsigned(l / LANES)) {
                right[row][column / MOST_LANES * MOST_LANES + l] = lanes[l];
            }
        }
    }

    // A burst for each band of the left factor, and one for the right.
    static void load(const typename S::words_t *words, const product_job &job, int slab,
                     left_t &left, right_t &right) {
#pragma HLS inline
        HIDDEN_LOAD(slab > 0);
        const int term = job.first_term + slab * BAND;
        const int left_bursts = job.transposed ? pieces(job.at.height, BAND) : 1;
        const int left_columns =
            job.transposed ? smaller(job.terms - slab * BAND, BAND) : job.at.height;
    burst:
        for (int burst = 0; burst < left_bursts + !job.shared; burst++) {
            const bool to_left = burst < left_bursts, to_right = !to_left || job.shared;
            const bool across = to_left && job.transposed;
            const matrix source = to_left ? job.left : job.right;
            const bool rectified = to_left ? job.left_rectified : job.right_rectified;
            const int first_row = across ? burst * BAND : 0;
            const int first_column = across ? term : to_left ? job.at.row : job.at.column;
            const uint32_t start =
                address<S>(source, across ? job.at.row + first_row : term, first_column);
            const int columns = to_left ? left_columns : job.at.width;
            const int groups = (pieces(columns, LANES) + source.packed) >> source.packed;
            const up_to<S::MOST_BEATS> beats = groups * BAND;
        beat:
            for (up_to<S::MOST_BEATS> i = 0; i < beats; i++) {
#pragma HLS pipeline II=1
#pragma HLS dependence variable=left type=inter dependent=false
#pragma HLS dependence variable=right type=inter dependent=false
                CYCLE();
                int32_t lanes[MOST_LANES];
#pragma HLS array_partition variable=lanes type=complete
                unpack(words[start + unsigned(i)], source.packed, rectified, lanes);
                const unsigned row = unsigned(i) % BAND;
                const unsigned column = unsigned(i) / BAND * LANES << source.packed;
                if (to_right) put_right(right, lanes, source.packed, row, column);
                if (to_left) put_left(left, lanes, source.packed, first_row + row, column, across);
            }
            STALL(S::DDR_LATENCY + S::FLUSH);
        }
    }

    // Takes a wide entry's high or low piece, a narrow entry as it is, or nothing.
    struct piece {
        bool is_high;
        int32_t mask;

        piece(bool wide, bool high, bool is_used)
            : is_high(wide && high),
              mask(!is_used ? 0 : wide && !high ? (1 << S::PIECE_BITS) - 1 : -1) {}

        int32_t of(int32_t x) const { return (is_high ? x >> S::PIECE_BITS : x) & mask; }
    };

    // Which sums the array works on: PE rows by SIMD columns, and for a wide product which pieces.
    struct block {
        unsigned row, group, pass;

        // A row of blocks goes from the right, and with `upper` ends at the diagonal.
        void advance(unsigned last_group, unsigned height, bool upper) {
#pragma HLS inline
            const bool wraps = upper ? group * SIMD <= row : group == 0, ends = row + PE >= height;
            group = wraps ? last_group : within<GROUPS>(group - 1);
            if (wraps) row = ends ? 0 : within<S::TILE_ROWS>(row + PE);
            if (wraps && ends) pass = within<4>(pass + 1);
        }
    };

    static void fetch_left(const left_t &left, unsigned row, unsigned term, piece wanted,
                           int32_t (&lanes)[BANKS]) {
#pragma HLS inline
    bank:
        for (int b = 0; b < BANKS; b++) {
#pragma HLS unroll
            const unsigned group = row / BANKS + ((b - term) % BANKS < row % BANKS);
            const int32_t entry = left[b][(group < ROW_GROUPS ? group : 0) * BAND + term];
            lanes[b] = wanted.of(entry);
        }
        rotate(lanes, row + term);
    }

    static void fetch_right(const right_t &right, int group, unsigned term, piece wanted,
                            int32_t (&lanes)[SIMD]) {
#pragma HLS inline
    lane:
        for (int s = 0; s < SIMD; s++) {
#pragma HLS unroll
            lanes[s] = wanted.of(right[term][group * SIMD + s]);
        }
    }

    // One flat loop. While the array sums a block, the block before leaves it a row at a time.
    // The accumulators wrap and are never cleared, so each is a DSP and nothing else: a block's sum
    // is what its total grew by.
    template <bool BY_BLOCKS>
    static void multiply(const product_job &job, int slab, const left_t &left, const right_t &right,
                         tile_t &tile) {
#pragma HLS inline
        HIDES_LOAD();
        const unsigned terms = within<BAND>(smaller(job.terms - slab * BAND, BAND));
        const unsigned last_term = within<BAND>(larger(terms, S::LEAST_TERMS) - 1);
        const unsigned last_group = within<GROUPS>(pieces(job.at.width, SIMD) - 1);
        const unsigned height = within<S::TILE_ROWS>(job.at.height);
        const unsigned passes = within<4>(job.passes);
        const bool upper = job.upper;
        static totals_t running, finished, before_block;
#pragma HLS array_partition variable=running type=complete dim=0
#pragma HLS array_partition variable=finished type=complete dim=0
#pragma HLS array_partition variable=before_block type=complete dim=2
#pragma HLS bind_storage variable=before_block type=ram_s2p impl=lutram
        block now{0, last_group, 0}, before{0, 0, 0};
        unsigned term = last_term;  // the first cycle only notes where the totals stand
        bool started = false, draining = false, more = true;
    term:
        while (more) {
#pragma HLS pipeline II=1
#pragma HLS dependence variable=tile type=inter dependent=false
#pragma HLS dependence variable=before_block type=inter dependent=false
            CYCLE();
            if (term < PE) {
                int64_t sums[SIMD];
#pragma HLS array_partition variable=sums type=complete
                take_sums(finished[term], before_block[term], sums);
                if (draining && before.row + term < height) {
                    drain(sums, (before.pass + 1) / 2, slab == 0 && before.pass == 0,
                          tile[before.row + term], before.group);
                }
            }
            const bool ends_block = term == last_term;
#ifdef NATIVE_INTEGERS
            if (!BY_BLOCKS) {
                accumulate_term(left, right, now, passes, term, term < terms, running);
            } else if (ends_block && started) {
                accumulate_block(left, right, now, passes, terms, now.group == last_group, running);
            }
#else
            accumulate_term(left, right, now, passes, term, term < terms, running);
#endif
            if (ends_block) copy(running, finished);

            more = now.pass != passes || term != PE - 1;
            if (ends_block && started) {
                before = now;
                now.advance(last_group, height, upper);
                draining = true;
            }
            started = true;
            term = ends_block ? 0 : within<BAND>(term + 1);
        }
        STALL(S::FLUSH);
    }

    static void copy(const totals_t &from, totals_t &to) {
#pragma HLS inline
    pe:
        for (int p = 0; p < PE; p++) {
#pragma HLS unroll
        simd:
            for (int s = 0; s < SIMD; s++) {
#pragma HLS unroll
                to[p][s] = from[p][s];
            }
        }
    }

    static void accumulate_term(const left_t &left, const right_t &right, const block &now,
                                unsigned passes, unsigned term, bool is_used, totals_t &running) {
#pragma HLS inline
        int32_t column[BANKS], row[SIMD];
#pragma HLS array_partition variable=column type=complete
#pragma HLS array_partition variable=row type=complete
        fetch_left(left, now.row, term, piece(passes > 1, now.pass & 1, true), column);
        fetch_right(right, now.group, term, piece(passes > 2, now.pass & 2, is_used), row);
    pe:
        for (int p = 0; p < PE; p++) {
#pragma HLS unroll
        simd:
            for (int s = 0; s < SIMD; s++) {
#pragma HLS unroll
                running[p][s] +=
                    narrow<S::VALUE_BITS>(column[p]) * narrow<S::WEIGHT_BITS>(row[s]);
            }
        }
    }

#ifdef NATIVE_INTEGERS
    // All of a block's terms, in the order that suits a CPU's registers.
    // Operands are fetched by the first block that needs them.
    static void accumulate_block(const left_t &left, const right_t &right, block now, int passes,
                                 unsigned terms, bool starts_row, totals_t &running) {
        constexpr int ROWS = BANKS < 8 ? BANKS : 8, WIDTH = SIMD < 8 ? SIMD : 8;
        using sums_t = typename cpu_vector<WIDTH>::type;
        static uint64_t columns[BAND][BANKS];
        alignas(64) static uint64_t rows[GROUPS][BAND][SIMD];
        for (unsigned term = 0; starts_row && term < terms; term++) {
            int32_t column[BANKS];
            fetch_left(left, now.row, term, piece(passes > 1, now.pass & 1, true), column);
            for (int p = 0; p < BANKS; p++) columns[term][p] = column[p];
        }
        for (unsigned term = 0; now.row == 0 && term < terms; term++) {
            int32_t row[SIMD];
            fetch_right(right, now.group, term, piece(passes > 2, now.pass & 2, true), row);
            for (int s = 0; s < SIMD; s++) rows[now.group][term][s] = row[s];
        }
        for (int top = 0; top < PE; top += ROWS) {
            for (int first = 0; first < SIMD; first += WIDTH) {
                sums_t sums[ROWS] = {};
                for (unsigned term = 0; term < terms; term++) {
                    const sums_t row = (const sums_t &)rows[now.group][term][first];
                    for (int p = 0; p < ROWS; p++) sums[p] += columns[term][top + p] * row;
                }
                for (int p = 0; p < ROWS && top + p < PE; p++) {
                    (sums_t &)running[top + p][first] += sums[p];
                }
            }
        }
    }
#endif

    static void take_sums(const total_t (&after)[SIMD], total_t (&before)[SIMD],
                          int64_t (&sums)[SIMD]) {
#pragma HLS inline
    lane:
        for (int s = 0; s < SIMD; s++) {
#pragma HLS unroll
            sums[s] = narrow<S::PARTIAL_BITS>(uint64_t(after[s]) - uint64_t(before[s]));
            before[s] = after[s];
        }
    }

    // `high` counts the high pieces in the sums' factors.
    static void drain(const int64_t (&sums)[SIMD], int high, bool overwrites,
                      int64_t (&row)[S::TILE_COLUMNS], int group) {
#pragma HLS inline
    lane:
        for (int s = 0; s < SIMD; s++) {
#pragma HLS unroll
            const uint64_t sum = sums[s];
            const uint64_t placed =
                high == 0 ? sum : high == 1 ? sum << S::PIECE_BITS : sum << 2 * S::PIECE_BITS;
            row[group * SIMD + s] = wrapping_sum(overwrites ? 0 : row[group * SIMD + s], placed);
        }
    }
};

template <class S, class P = product<S>>
void load_slab(const typename S::words_t *words, const product_job &job, int slab,
               typename P::left_t &left, typename P::right_t &right) {
#pragma HLS inline off
    P::load(words, job, slab, left, right);
}

template <class S, class P = product<S>>
void multiply_slab(const product_job &job, int slab, const typename P::left_t &left,
                   const typename P::right_t &right, typename P::tile_t &tile) {
#pragma HLS inline off
#ifdef NATIVE_INTEGERS
    if (by_blocks()) return P::template multiply<true>(job, slab, left, right, tile);
#endif
    P::template multiply<false>(job, slab, left, right, tile);
}

// Vitis doubles the two operands, so that a load and a product run side by side.
template <class S, class P = product<S>>
void multiply_slabs(const typename S::words_t *words, const product_job &job, int slabs,
                    typename P::tile_t &tile) {
#pragma HLS inline off
slab:
    for (int slab = 0; slab < slabs; slab++) {
#pragma HLS dataflow
        static typename P::left_t left;
#pragma HLS array_partition variable=left type=complete dim=1
#pragma HLS bind_storage variable=left type=ram_s2p impl=bram
        static typename P::right_t right;
#pragma HLS array_partition variable=right type=cyclic factor=S::RIGHT_BANKS dim=2
#pragma HLS bind_storage variable=right type=ram_s2p impl=bram
        load_slab<S>(words, job, slab, left, right);
        multiply_slab<S>(job, slab, left, right, tile);
    }
}

}  // namespace admm
}  // namespace admm_design
