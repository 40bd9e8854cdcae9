// Products through cuBLAS, for as long as it can be trusted. docs/cuda.md has the error model.
#ifndef DINN_CUDA_BLAS_H
#define DINN_CUDA_BLAS_H

#include "cuda/command.h"

typedef struct blas {
    blas_library library;
    cublasHandle_t handle;
    struct probed_shape *probed;
} blas;

// Fails, with the reason, if cuBLAS cannot be used. Sets backend->absent unless that is a fault.
dinn_status blas_open(gpu *g);
void blas_close(gpu *g);

bool blas_is_trusted(cuda_device *d);

// As gpu_ops has them.
bool blas_accepts(gpu *g, piece_shape shape);
size_t blas_take_scratch(gpu *g, size_t bytes);

void blas_issue(cuda_device *d, const gemm_arguments *gemm);

#endif
