// The method `tight`: linear bounds over ever smaller pieces of each input box, until both ends of
// a bound are near values that are attained.
#ifndef DINN_BOUNDS_TIGHT_H
#define DINN_BOUNDS_TIGHT_H

#include "bounds/affine.h"

// All in the network's units. With the allowance, `boxes` is wider than the true `inputs`.
typedef struct {
    const dinn_model *model;
    const dinn_predict_options *options;
    size_t rows;
    const span *boxes, *inputs;
    span *bounds, *attained; // rows x outputs; `attained` may be NULL
} tight_job;

dinn_status bound_tightly(const tight_job *job, tensor_pool *pool);

#endif
