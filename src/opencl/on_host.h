// Float64 arithmetic for a device that has none: the host borrows the buffers and does it.
#ifndef DINN_OPENCL_ON_HOST_H
#define DINN_OPENCL_ON_HOST_H

#include "opencl/device.h"

static inline bool needs_host(const dinn_backend *backend, tensor out) {
    return out.precision == DINN_FLOAT64 && opencl_of(backend)->host;
}

// As the seam has them. Each waits for the device.
void product_on_host(dinn_backend *backend, const product_call *call);
void map_on_host(dinn_backend *backend, const map_call *call);
void reduce_on_host(dinn_backend *backend, tensor out, tensor in, int axis, map_id combine);
void scatter_on_host(dinn_backend *backend, tensor out, tensor source, tensor index);

#endif
