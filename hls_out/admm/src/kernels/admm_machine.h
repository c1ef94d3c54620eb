// The solver is a small machine that runs a list of instructions. This is their form, how matrices
// lie in DDR, and what the machine holds between instructions. `S` is the struct in solver.h.
//
// Samples are rows. Activations end in a column of ones, and weights in a row of biases.
#pragma once

#include "admm_beats.h"
#include "admm_timing.h"

namespace admm_design {
namespace admm {

enum status_t { OK = 0, OVERFLOW_STATUS = 1, PIVOT_STATUS = 2, BAD_INPUT_STATUS = 3 };

// A matrix lies in bands of BAND rows. A band holds a beat of columns for each of its rows, then
// the next beat of columns, and so on. So any run of a band's columns is one burst.
struct matrix {
    uint32_t start, stride;  // in beats; the stride is from one band to the next
    bool per_sample;         // it has rows for all samples, and not only for a block of them
    bool packed;             // a word holds two columns of 16 bits
};

enum opcode {
    // These make a matrix tile by tile, from a product and then some updates.
    MULTIPLY,
    MULTIPLY_UPPER,  // leaves out what is below the diagonal
    FACTOR,          // the Cholesky factor U of a Gram matrix
    SOLVE_DOWN,      // U' x = right
    SOLVE_UP,        // U x = right
    // These read the diagonal of a Gram matrix, and set the ridge for FACTOR.
    LADDER_RIDGE,  // `argument` rungs below the current one
    LEAST_RIDGE,
    FIXED_RIDGE,  // `argument` itself
    // The others steer. Where they jump, it is to `argument`.
    JUMP,
    IF_STARTED,    // an earlier call did the set-up
    IF_FINISHED,   // or else begins an iteration
    IF_WARMING,    // the multiplier does not move yet
    IF_WORSE,      // than the best iterate; or else this is now the best
    IF_FACTORED,   // the input's factor is still good
    NEXT_BLOCK,    // jumps while samples remain
    NEXT_RUNG,     // scores a rung by its fit, cross sums and probes; jumps while rungs remain
    ON_OVERFLOW,   // where to go on an overflow, or 0 to stop with that status
    KEEP_FACTOR,   // the factor just made is the input's
    DOUBLE_RIDGE,  // of every layer
    STOP,
};

// What is done to a tile after its product. admm_updates.h has those that work cell by cell.
enum update_t {
    NOTHING,
    LOAD,
    STORE,
    FILL,
    DIAGONAL,
    ROUND,
    COARSEN,
    MOMENTUM,
    SET_SUMS,
    ADD_SUMS,
    PROBES,
    SCALE,
    LIFT,
    ONE_HOT,
    MARGIN,
    PACK,
    RELAX,
    HIDDEN,
    RECTIFY,
    GAP,
    ACTIVATION,
    HINGE,
    MULTIPLIER,
    SUBSTITUTE,    // cholesky.h
    RAISE,         // admm_margins.h
    TAKE_LABELS,   // admm_ports.h
    TAKE_SAMPLES,
    TAKE_WEIGHTS,
    GIVE_WEIGHTS,
};

// A factor of a product. Its rows run along the summed index, unless it is TRANSPOSED.
enum reading { PLAIN = 0, TRANSPOSED = 1, RECTIFIED = 2 };
struct operand {
    uint16_t source;
    uint8_t how;
};

struct update {
    uint8_t kind;
    uint16_t from, to;
};

constexpr int BLOCK_ROWS = -1;  // as a size: the samples in the current block
constexpr int MOST_UPDATES = 4;

struct instruction {
    uint8_t code;
    int32_t argument;
    int16_t rows, columns, depth;
    operand left, right;
    update updates[MOST_UPDATES];
};

// The part of a matrix that is on chip.
struct window {
    int row, column, height, width;
    bool has_product;
};

// Where a tile's first band is, in the matrix that an update reads and in the one that it writes.
struct bursts {
    uint32_t from, from_stride, to, to_stride;
};

struct registers {
    int status;
    unsigned count, first;  // all samples, and the block's first
    int scale;              // the bits of `count`
    unsigned classes;       // in use; the other outputs' weights, scores and targets stay 0
    int argument;           // the instruction's, for its updates
    int64_t linear_residual, activation_residual, errors;
    int64_t ridge;
    int shift;  // that gives the last factored Gram matrix its GRAM_BITS

    void fail(status_t cause) {
#pragma HLS inline
        if (status == OK) status = cause;
    }
};

constexpr int width_of(int largest) {
    int width = 1;
    while (largest >> width) width++;
    return width;
}

// A counter that reaches N.
template <int N>
using up_to = bits<width_of(N)>;

// x, which is known to be at most N.
template <int N>
unsigned within(unsigned x) {
#pragma HLS inline
    return up_to<N>(x);
}

inline int smaller(int a, int b) { return a < b ? a : b; }
inline int larger(int a, int b) { return a > b ? a : b; }
inline int pieces(int size, int piece) { return unsigned(size + piece - 1) / unsigned(piece); }
inline int64_t relu(int64_t x) { return x > 0 ? x : 0; }

// x, which is known to fit BITS bits. Saying so keeps the logic that narrow.
template <int BITS>
int64_t narrow(int64_t x) {
#pragma HLS inline
    return int64_t(sint<BITS>(x));
}

// Cells beyond a matrix's edge hold anything, so sums over them may wrap.
inline int64_t wrapping_sum(int64_t a, uint64_t b) { return uint64_t(a) + b; }

// A beat of words holds LANES columns, or twice as many if it is packed.
template <int LANES>
int32_t entry_of(const beat<int32_t, LANES> &words, int column, bool packed) {
#pragma HLS inline
    const int32_t half = int16_t(words.lane[column / 2] >> column % 2 * 16);
    return packed ? half : words.lane[column % LANES];
}

// The beat that holds a column of the first row of a band.
template <class S>
uint32_t address(const matrix &of, unsigned row, unsigned column) {
#pragma HLS inline
    return of.start + row / S::BAND * of.stride + (column / S::LANES >> of.packed) * S::BAND;
}

}  // namespace admm
}  // namespace admm_design
