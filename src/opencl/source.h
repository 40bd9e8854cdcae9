// The embedded text of the kernels.
#ifndef DINN_OPENCL_SOURCE_H
#define DINN_OPENCL_SOURCE_H

#include "gpu/gpu.h"

// A program with the one kernel run_NAME, which the caller frees; NULL if memory runs out.
char *kernel_source(const gpu *g, dinn_precision precision, const char *name);

#endif
