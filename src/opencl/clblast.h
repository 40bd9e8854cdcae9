// Plain products: through CLBlast for as long as it can be trusted, and otherwise by dinn's own
// kernels. docs/opencl.md has the hazards.
#ifndef DINN_OPENCL_CLBLAST_H
#define DINN_OPENCL_CLBLAST_H

#include "opencl/device.h"

// Fails, with the reason, if CLBlast cannot be used. Sets backend->absent unless that is a fault.
dinn_status clblast_open(gpu *g);
void clblast_close(gpu *g);

// Whether CLBlast would form a product of these matrices.
bool clblast_serves(opencl_device *d, const tensor *out, size_t depth);
// As gpu_ops has it.
void opencl_gemm(gpu *g, const gemm_arguments *job);

#endif
