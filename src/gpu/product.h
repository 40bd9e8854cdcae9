// Products that are one kernel, and need no library. `then` may be NULL.
#ifndef DINN_GPU_PRODUCT_H
#define DINN_GPU_PRODUCT_H

#include "gpu/gpu.h"

scheme scheme_of(const product_call *call);

// Whether the product is so small that one launch of dot products should beat several others.
bool product_is_small(const gpu *g, const product_call *call);
// The same, or it is too thin for tiles.
bool product_is_slight(const gpu *g, const product_call *call);

void gpu_multiply(gpu *g, const product_call *call, const map_call *then);

#endif
