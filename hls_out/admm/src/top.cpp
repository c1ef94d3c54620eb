// Written by hls-emitter 0.2.0.
#include "top.h"

#include "kernels/admm.h"
#include "program.h"
#include "solver.h"

using namespace admm_design;

int admm_top(const int16_t *samples, const int32_t *labels, int32_t *weights,
    admm_design::word_beat *words, admm_design::sum_beat *sums,
    unsigned count, unsigned classes, unsigned done, unsigned iterations) {
#pragma HLS interface mode=m_axi port=samples bundle=gmem0 offset=slave depth=96
#pragma HLS interface mode=m_axi port=labels bundle=gmem1 offset=slave depth=16
#pragma HLS interface mode=m_axi port=weights bundle=gmem2 offset=slave depth=43
#pragma HLS interface mode=m_axi port=words bundle=gmem3 offset=slave depth=1760 max_read_burst_length=16 max_write_burst_length=16 num_read_outstanding=4 num_write_outstanding=4
#pragma HLS interface mode=m_axi port=sums bundle=gmem4 offset=slave depth=295 max_read_burst_length=16 max_write_burst_length=16 num_read_outstanding=4 num_write_outstanding=4
#pragma HLS interface mode=s_axilite port=samples bundle=control offset=0x20
#pragma HLS interface mode=s_axilite port=labels bundle=control offset=0x30
#pragma HLS interface mode=s_axilite port=weights bundle=control offset=0x40
#pragma HLS interface mode=s_axilite port=words bundle=control offset=0x50
#pragma HLS interface mode=s_axilite port=sums bundle=control offset=0x60
#pragma HLS interface mode=s_axilite port=count bundle=control offset=0x70
#pragma HLS interface mode=s_axilite port=classes bundle=control offset=0x80
#pragma HLS interface mode=s_axilite port=done bundle=control offset=0x90
#pragma HLS interface mode=s_axilite port=iterations bundle=control offset=0xa0
#pragma HLS interface mode=s_axilite port=return bundle=control
#pragma HLS allocation function instances=admm::divide_all<solver> limit=1

    admm::machine<solver, admm::program> trainer{samples, labels, weights, words, sums};
    return trainer.run(count, classes, done, iterations);
}
