// Tests a library's product against the error model, with one call.
#ifndef DINN_OPENCL_PROBE_H
#define DINN_OPENCL_PROBE_H

#include "gpu/gpu.h"

typedef dinn_status gemm_function(gpu *g, const gemm_arguments *job);

// Runs `gemm` on matrices of its own that are laid out as those of `like`, which has one batch.
dinn_status probe_gemm(gpu *g, gemm_function *gemm, gemm_arguments like);

#endif
