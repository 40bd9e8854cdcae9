// Real products through a backend's `gemm`, and what a library asks of their matrices.
#ifndef DINN_GPU_GEMM_H
#define DINN_GPU_GEMM_H

#include "gpu/gpu.h"

static inline bool is_by_rows(const tensor *t) {
    return t->stride[COLUMN] == 1 && t->stride[ROW] >= t->shape[COLUMN];
}

static inline size_t leading_stride(const tensor *t) {
    return t->stride[is_by_rows(t) ? ROW : COLUMN];
}

static inline size_t take_scratch(gpu *g, size_t bytes) {
    return g->ops->take_scratch ? g->ops->take_scratch(g, bytes) : 0;
}

// Gives false, and does nothing, unless the matrices can stay where they are. `then` may be NULL.
bool multiply_by_gemm(gpu *g, const product_call *call, const map_call *then);

#endif
