// The kernels that move numbers about. The first two serve tensors of any precision.
#ifndef DINN_GPU_MOVES_H
#define DINN_GPU_MOVES_H

#include "gpu/kernels/bits.h"

FORMULA void convert_elements(const move_arguments *job) {
    bool ends = job->out.form == FORM_ENDS;
    FOR_EACH_PLACE (p, job->out.shape) {
        for (size_t lane = 0; lane < p.lanes; lane++) {
            size_t from = position(&job->in, p) + lane * job->in.stride[COLUMN];
            size_t to = position(&job->out, p) + lane * job->out.stride[COLUMN];
            uint64_t first = bits_at(&job->in, from),
                     second = bits_at(&job->in, from + job->in.plane);
            write_bits(&job->out, to + job->out.plane, ends ? UP : NEAREST, second);
            write_bits(&job->out, to, ends ? DOWN : NEAREST, first);
        }
    }
}

KERNEL(convert, move, convert_elements(&job))

#define COPY_AS(type)                                                                              \
    ((GLOBAL type *)job->out.buffer)[to] = found ? ((GLOBAL const type *)job->in.buffer)[from] : 0

FORMULA void copy_number(const move_arguments *job, size_t to, size_t from, bool found) {
    if (job->out.precision == DINN_FLOAT32)
        COPY_AS(uint32_t);
    else
        COPY_AS(uint64_t);
}

FORMULA void gather_elements(const move_arguments *job) {
    FOR_EACH_PLACE (p, job->out.shape) {
        int64_t row = index_at(&job->index, p.row);
        for (size_t lane = 0; lane < p.lanes; lane++) {
            size_t from = position(&job->in, place_of(0, (size_t)row, p.column + lane));
            size_t to = position(&job->out, p) + lane * job->out.stride[COLUMN];
            copy_number(job, to + job->out.plane, from + job->in.plane, row >= 0);
            copy_number(job, to, from, row >= 0);
        }
    }
}

KERNEL(gather, move, gather_elements(&job))

// A row of `out` belongs to the threads whose y is its number modulo the grid's height, a power of
// two. Each goes through the whole index in order, so no two threads add to one element.
FORMULA void scatter_elements(const move_arguments *job) {
    bool plain = job->out.form == FORM_REAL;
    place p = place_of(0, 0, 0);
    FOR_EACH_COLUMN (p, job->out.shape[COLUMN]) {
        for (p.row = 0; p.row < job->in.shape[ROW]; p.row++) {
            int64_t row = index_at(&job->index, p.row);
            if (row < 0 || ((size_t)row & (STEP_OF_GRID(y) - 1)) != FIRST_OF_GRID(y))
                continue;
            place to = {0, (size_t)row, p.column, p.lanes};
            interval sum = load(&job->out, spot_of(&job->out, to), plain);
            interval x = load(&job->in, spot_of(&job->in, p), plain);
            store(&job->out, to, plain ? interval_point(sum.lo + x.lo) : interval_add(sum, x),
                  plain);
        }
    }
}

KERNEL(scatter, move, scatter_elements(&job))

#endif
