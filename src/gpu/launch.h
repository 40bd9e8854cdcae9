// The shapes of grids and blocks, and the seam's operations that are one kernel each.
#ifndef DINN_GPU_LAUNCH_H
#define DINN_GPU_LAUNCH_H

#include "gpu/gpu.h"

// A launch whose threads go over the elements of `like`, as FOR_EACH_PLACE has them.
launch launch_over(const gpu *g, kernel_id kernel, tensor like);
// A launch with a line of threads for each element of `out`. Clears fold->along if that is better.
launch launch_folding(const gpu *g, kernel_id kernel, tensor out, fold_shape *fold);

// `then` may be NULL.
epilogue epilogue_of(const product_call *call, const map_call *then);
void submit_finish(gpu *g, finish_arguments arguments);

void gpu_convert(dinn_backend *backend, tensor out, tensor in);
void gpu_map(dinn_backend *backend, const map_call *call);
void gpu_reduce(dinn_backend *backend, tensor out, tensor in, int axis, map_id combine);
void gpu_gather(dinn_backend *backend, tensor out, tensor source, tensor index);
void gpu_scatter(dinn_backend *backend, tensor out, tensor source, tensor index);

#endif
