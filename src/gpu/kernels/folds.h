// Reductions, and the folding of a line of threads that they share with dot products.
#ifndef DINN_GPU_FOLDS_H
#define DINN_GPU_FOLDS_H

#include "gpu/kernels/maps.h"

// A thread takes terms share, share + shares, ... of the result's element p, if it is `active`.
typedef struct {
    place p;
    bool active;
    unsigned share, shares;
    size_t terms;  // how many it takes; known ahead, so that a loop over them can be unrolled
    unsigned step; // between the numbers of neighbours in its line
} fold_thread;

FORMULA fold_thread fold_thread_of(const fold_shape *fold, const size_t *shape) {
    unsigned own_line = fold->along ? THREAD(y) : THREAD(x);
    unsigned lines = fold->along ? THREADS(y) : THREADS(x);
    size_t across = (shape[COLUMN] + LANES - 1) / LANES;
    size_t element = (size_t)BLOCK(x) * lines + own_line, row = element / across;
    size_t batch = shape[BATCH] == 1 ? 0 : row / shape[ROW];
    fold_thread t;
    t.p = place_of(batch, row - batch * shape[ROW], (element - row * across) * LANES);
    t.p.lanes = lanes_from(t.p.column, shape[COLUMN]);
    t.active = row < shape[BATCH] * shape[ROW];
    t.share = LANES > 1 ? 0 : fold->along ? THREAD(x) : THREAD(y);
    t.shares = LANES > 1 ? 1 : fold->along ? THREADS(x) : THREADS(y);
    t.terms = (fold->terms - t.share + t.shares - 1) / t.shares;
    t.step = fold->along ? 1 : THREADS(x);
    return t;
}

#define CAN_COMBINE(outputs, inputs, constants) (outputs == 1 && inputs == 2 && constants == 0)

#define COMBINE_IF_CHOSEN(ID, function, outputs, inputs, constants, arithmetic)                    \
    if (CAN_COMBINE(outputs, inputs, constants) && combine == MAP_##ID)                            \
        function(out, in, in);

// Every caller passes a constant for `combine`, so that no branch on it is left.
FORMULA interval combined(map_id combine, interval a, interval b) {
    interval out[MAP_MOST_OUTPUTS] = {a}, in[MAP_MOST_INPUTS] = {a, b};
    DINN_MAPS(COMBINE_IF_CHOSEN)
    return out[0];
}

// What the threads of a block hand to one another.
#define HANDED(name) PER_BLOCK interval name[LANES == 1 ? BLOCK_THREADS : 1]

// Halves the line until share 0 holds the result. Every thread of the block must call this, once.
FORMULA interval fold_line(fold_thread t, interval x, map_id combine, SHARED interval *handed) {
    unsigned self = THREAD(y) * THREADS(x) + THREAD(x);
    for (unsigned left = t.shares / 2; left > 0; left /= 2) {
        if (left <= t.share && t.share < 2 * left)
            handed[self] = x;
        BARRIER();
        if (t.share < left)
            x = combined(combine, x, handed[self + left * t.step]);
    }
    return x;
}

FORMULA void reduce_with(const reduce_arguments *job, map_id combine, bool plain,
                         SHARED interval *handed) {
    fold_thread t = fold_thread_of(&job->fold, job->out.shape);
    interval x = interval_point(lit(0));
    if (t.active) {
        spot first = moved(spot_of(&job->in, t.p), t.share * job->stride);
        x = load(&job->in, first, plain);
        SEVERAL_AT_ONCE for (size_t i = 1; i < t.terms; i++) {
            x = combined(combine, x,
                         load(&job->in, moved(first, i * t.shares * job->stride), plain));
        }
    }
    x = fold_line(t, x, combine, handed);
    if (t.active && t.share == 0)
        store(&job->out, t.p, x, plain);
}

#define REDUCE_IF_CHOSEN(ID, function, outputs, inputs, constants, arithmetic)                     \
    if (CAN_COMBINE(outputs, inputs, constants) && job.combine == MAP_##ID) {                      \
        reduce_with(&job, MAP_##ID, arithmetic == PLAIN, handed);                                  \
        return;                                                                                    \
    }

KERNEL(reduce, reduce, HANDED(handed); DINN_MAPS(REDUCE_IF_CHOSEN))

#endif
