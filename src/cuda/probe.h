// Testing cuBLAS against its error model.
#ifndef DINN_CUDA_PROBE_H
#define DINN_CUDA_PROBE_H

#include "cuda/blas.h"

// Fails unless cuBLAS keeps to the error model at this shape. Each shape is probed once.
dinn_status probe_shape(cuda_device *d, piece_shape shape);
void forget_probes(blas *b);

#endif
