// Bounds on a Gaussian process's mean over boxes, in its normalised units: Taylor's formula at each
// box's centre, with a remainder from the mean's norm. docs/rivals.md has the proof.
#ifndef DINN_BOUNDS_TAYLOR_H
#define DINN_BOUNDS_TAYLOR_H

#include "bounds/affine.h"
#include "process/process.h"

typedef struct {
    tensor_pool *pool;
    gaussian_process *g;
    dinn_product product;
    size_t capacity, rows;      // the most boxes in a pass, and those in the last
    size_t terms;               // 1, each feature and, unless they are too many, each pair of them
    double *norms, *allowances; // by target
    tensor left, right;         // their product is minus the squared distances, in bandwidths
    tensor kernel, weighted, sums; // rows x points; points x terms x targets; their product
    const span *boxes;             // the last pass's
    double *centres;
    span *steps;            // room for one box's
    span *staged, *moments; // `left` and `sums` on the host
} taylor;

dinn_status taylor_open(taylor *t, tensor_pool *pool, gaussian_process *g,
                        const dinn_predict_options *options, size_t most_rows);
// The boxes must last until they are bounded.
dinn_status taylor_expand(taylor *t, const span *boxes, size_t rows);
// For each of those boxes, its own objective or, with a `stride` of 0, the first.
void taylor_bound(linear_bounds out, const taylor *t, const objective *objectives, size_t stride);
// The multiplications that a box takes, counted as if of real numbers.
size_t taylor_work(const taylor *t);

#endif
