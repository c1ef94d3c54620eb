// Training without gradients (Taylor et al. 2016): runs the instructions in program.h.
#pragma once

#include "admm_margins.h"
#include "admm_ports.h"
#include "admm_product.h"
#include "admm_ridges.h"
#include "admm_transfer.h"
#include "cholesky.h"

namespace admm_design {
namespace admm {

// What lasts from one call to the next: the first lane of each of the first beats of `sums`.
enum saved_t {
    LINEAR_RESIDUAL,
    ACTIVATION_RESIDUAL,
    FEWEST_ERRORS,
    RUNG,
    DOUBLINGS,
    IS_FACTORED,
    INPUT_SHIFT,
    SAVED
};

template <class S, class Program>
struct machine {
    static_assert(SAVED == S::SAVED, "the first matrix of sums comes after what is saved");
    static constexpr int BAND = S::BAND;

    const int16_t *samples;
    const int32_t *labels;
    int32_t *weights;
    typename S::words_t *words;
    typename S::sums_t *sums;

    registers state{};
    ridges<S> ladder{};
    int64_t fewest_errors = 0;
    bool is_factored = false;
    int input_shift = 0;

    int block_rows() const {
#pragma HLS inline
        return state.count - state.first < S::BLOCK ? state.count - state.first : int(S::BLOCK);
    }

    // With its row 0 at the block's first sample.
    matrix find(int name) const {
#pragma HLS inline
        matrix found = Program::matrix_at(name);
        if (found.per_sample) found.start += state.first / BAND * Program::SAMPLE_STRIDE;
        return found;
    }

    // A kind that the program does not use has no hardware.
    static constexpr bool uses(update_t kind) { return Program::UPDATES >> kind & 1; }

    template <update_t KIND, class Update>
    void apply(const bursts &place, const window &at) {
#pragma HLS inline
        if (uses(KIND)) transfer<S, Update>(words, sums, place, at, state);
    }

    void run_update(const instruction &step, const update &own, const window &at) {
#pragma HLS inline
        using cells = updates<S>;
        const matrix from = find(own.from);
        matrix to = find(own.to);
        to.packed &= own.kind == PACK || own.kind == RELAX;  // the others write whole words
        const bursts place{address<S>(from, at.row, at.column), from.stride,
                           address<S>(to, at.row, at.column), to.stride};
        switch (own.kind) {
            case LOAD:
                return apply<LOAD, typename cells::load>(place, at);
            case STORE:
                return apply<STORE, typename cells::store>(place, at);
            case FILL:
                return apply<FILL, typename cells::fill>(place, at);
            case DIAGONAL:
                return apply<DIAGONAL, typename cells::diagonal>(place, at);
            case ROUND:
                return apply<ROUND, typename cells::round>(place, at);
            case COARSEN:
                return apply<COARSEN, typename cells::coarsen>(place, at);
            case MOMENTUM:
                return apply<MOMENTUM, typename cells::momentum>(place, at);
            case SET_SUMS:
                return apply<SET_SUMS, typename cells::set_sums>(place, at);
            case ADD_SUMS:
                return apply<ADD_SUMS, typename cells::add_sums>(place, at);
            case PROBES:
                return apply<PROBES, typename cells::probes>(place, at);
            case SCALE:
                return apply<SCALE, typename cells::scale>(place, at);
            case LIFT:
                return apply<LIFT, typename cells::lift>(place, at);
            case ONE_HOT:
                return apply<ONE_HOT, typename cells::one_hot>(place, at);
            case MARGIN:
                return apply<MARGIN, typename cells::margin>(place, at);
            case PACK:
                return apply<PACK, typename cells::pack>(place, at);
            case RELAX:
                return apply<RELAX, typename cells::relax>(place, at);
            case HIDDEN:
                return apply<HIDDEN, typename cells::hidden>(place, at);
            case RECTIFY:
                return apply<RECTIFY, typename cells::rectify>(place, at);
            case GAP:
                return apply<GAP, typename cells::gap>(place, at);
            case ACTIVATION:
                return apply<ACTIVATION, typename cells::activation>(place, at);
            case HINGE:
                return apply<HINGE, typename cells::hinge>(place, at);
            case MULTIPLIER:
                return apply<MULTIPLIER, typename cells::multiplier>(place, at);
            case SUBSTITUTE:
                return cholesky<S>::substitute(words, from, step.code, at, state);
            case RAISE:
                if (uses(RAISE) && at.column == 0) margins<S>::raise(words, place, at, state);
                return;
            case TAKE_LABELS:
                return ports<S>::take_labels(labels, at, state);
            case TAKE_SAMPLES:
                return ports<S>::take_samples(samples, at, state);
            case TAKE_WEIGHTS:
                return ports<S>::take_weights(weights, step.rows, at, state);
            case GIVE_WEIGHTS:
                return ports<S>::give_weights(weights + step.argument, step.rows, at);
        }
    }

    // A factor or a solution goes a band at a time, and its product is over the bands already done.
    void make_matrix(const instruction &step) {
#pragma HLS inline
        const int rows = step.rows == BLOCK_ROWS ? block_rows() : step.rows;
        const int depth = step.depth == BLOCK_ROWS ? block_rows() : step.depth;
        const bool by_bands = step.code >= FACTOR, upwards = step.code == SOLVE_UP;
        const bool upper = step.code == MULTIPLY_UPPER || step.code == FACTOR;
        const int height = by_bands ? int(BAND) : int(S::TILE_ROWS);
        product_job job;
        job.left = find(step.left.source);
        job.right = find(step.right.source);
        job.transposed = step.left.how & TRANSPOSED;
        job.left_rectified = step.left.how & RECTIFIED;
        job.right_rectified = step.right.how & RECTIFIED;
        job.passes = upwards ? 2 : by_bands ? 4 : 1;
    tile_row:
        for (int done = 0; done < rows && state.status == OK; done += height) {
            const int row = upwards ? (rows - 1) / BAND * BAND - done : done;
            job.first_term = upwards ? row + BAND : 0;
            job.terms = upwards ? larger(rows - job.first_term, 0) : by_bands ? row : depth;
        tile_column:
            for (int column = upper ? row : 0; column < step.columns; column += S::TILE_COLUMNS) {
                job.at = {row, column, smaller(rows - row, height),
                          smaller(step.columns - column, S::TILE_COLUMNS), job.terms > 0};
                job.upper = upper && column == row;
                job.shared = job.upper && job.at.height == job.at.width;
                multiply_slabs<S>(words, job, pieces(job.terms, BAND), S::tile());
            update:
                for (int u = 0; u < MOST_UPDATES && step.updates[u].kind != NOTHING; u++) {
#pragma HLS pipeline off
                    run_update(step, step.updates[u], job.at);
                }
            }
        }
    }

    void restore() {
#pragma HLS inline
        state.linear_residual = sums[LINEAR_RESIDUAL].lane[0];
        state.activation_residual = sums[ACTIVATION_RESIDUAL].lane[0];
        fewest_errors = sums[FEWEST_ERRORS].lane[0];
        ladder.rung = sums[RUNG].lane[0];
        ladder.doublings = sums[DOUBLINGS].lane[0];
        is_factored = sums[IS_FACTORED].lane[0];
        input_shift = sums[INPUT_SHIFT].lane[0];
    }

    void save(saved_t place, int64_t number) {
#pragma HLS inline
        typename S::sums_t saved{};
        saved.lane[0] = number;
        sums[place] = saved;
    }

    void save_all() {
#pragma HLS inline
        save(LINEAR_RESIDUAL, state.linear_residual);
        save(ACTIVATION_RESIDUAL, state.activation_residual);
        save(FEWEST_ERRORS, fewest_errors);
        save(RUNG, ladder.rung);
        save(DOUBLINGS, ladder.doublings);
        save(IS_FACTORED, is_factored);
        save(INPUT_SHIFT, input_shift);
    }

    // Runs an instruction that steers, and returns whether it jumps.
    bool steer(const instruction &step, unsigned &done, unsigned &iterations) {
#pragma HLS inline
        switch (step.code) {
            case JUMP:
                return true;
            case IF_STARTED:
                return done > 0;
            case IF_FINISHED:
                if (iterations == 0) return true;
                iterations--;
                done++;
                state.linear_residual = state.activation_residual = state.errors = 0;
                return false;
            case IF_WARMING:
                return done <= S::WARM_START;
            case IF_WORSE:
                if (state.errors > fewest_errors) return true;
                fewest_errors = state.errors;
                return false;
            case IF_FACTORED:
                state.shift = input_shift;
                return is_factored;
            case NEXT_BLOCK:
                state.first = state.count - state.first > S::BLOCK ? state.first + S::BLOCK : 0;
                return state.first != 0;
            case NEXT_RUNG:
                return !S::KEEPS_STATE &&
                       ladder.advance(words, sums, find(step.left.source), find(step.right.source),
                                      find(step.updates[0].from), step.rows, state);
            case KEEP_FACTOR:
                input_shift = state.shift;
                is_factored = true;
                return false;
            case DOUBLE_RIDGE:
                ladder.doublings++;
                is_factored = false;
                return false;
        }
        return false;
    }

    // Runs iterations `done` to `done + iterations`. From 0 it starts at the caller's weights, and
    // otherwise goes on from its memories. The caller's weights are written only if all went well.
    int run(unsigned count, unsigned classes, unsigned done, unsigned iterations) {
#pragma HLS inline
        if (count == 0 || classes < 2 || classes > S::CLASSES) return BAD_INPUT_STATUS;
        fewest_errors = state.count = count;
        state.scale = bit_length(count);
        state.classes = classes;
        if (done > 0) restore();
        int on_overflow = 0;
    next:
        for (int at = 0; state.status == OK && Program::at(at).code != STOP;) {
#pragma HLS pipeline off
            const instruction &step = Program::at(at++);
            STALL(S::FLUSH);
            state.argument = step.argument;
            if (step.code <= SOLVE_UP) {
                make_matrix(step);
            } else if (step.code <= FIXED_RIDGE) {
                ladder.set(sums, find(step.left.source), step.rows, step.code, state);
            } else if (step.code == ON_OVERFLOW) {
                on_overflow = step.argument;
            } else if (steer(step, done, iterations)) {
                at = step.argument;
            }
            if (state.status == OVERFLOW_STATUS && on_overflow != 0) {
                state.status = OK;
                at = on_overflow;
            }
        }
        if (state.status == OK) save_all();
        return state.status;
    }
};

}  // namespace admm
}  // namespace admm_design
