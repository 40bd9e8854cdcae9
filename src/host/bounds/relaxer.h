// What `tight` needs of a model: linear bounds over boxes, and values at points. All is in the
// model's normalised units.
#ifndef DINN_BOUNDS_RELAXER_H
#define DINN_BOUNDS_RELAXER_H

#include "bounds/affine.h"

typedef struct {
    void *state;
    size_t capacity;   // the most boxes at once
    size_t work;       // the multiplications that one takes
    double *influence; // see search.h
    dinn_status (*bound)(linear_bounds out, void *state, const span *boxes,
                         const objective *objectives, size_t count);
    // At a point for each of the last boxes: a value of the stored model, or of the one that the
    // allowance has widened.
    dinn_status (*attain)(double *values, void *state, const span *points,
                          const objective *objectives, bool stored);
} relaxer;

// Both live in the pool. `boxes` are all those that will come, or ones that hold them.
dinn_status relax_network(relaxer *r, tensor_pool *pool, const dinn_model *model,
                          const dinn_predict_options *options, const span *boxes, size_t count,
                          size_t most_boxes, bool attains_stored);
dinn_status relax_process(relaxer *r, tensor_pool *pool, const dinn_model *model,
                          const dinn_predict_options *options, size_t most_boxes);

#endif
