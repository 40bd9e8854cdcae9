// A stand-in for libcuda.so.1 and cuBLAS that runs the real kernel sources on the host. With its
// folder on LD_LIBRARY_PATH, the unchanged program has a small, slow card. It aborts on what a real
// driver would refuse, and is as unhelpful as the documentation allows: new memory holds NaN,
// threads and the nodes of a graph run in awkward orders, and tensor cores truncate.
//
// The environment chooses the card and its faults:
//   DINN_SHIM_DEVICES, _ARCHITECTURE, _MULTIPROCESSORS, _MEMORY (MiB), _VERSION (the driver's)
//   DINN_SHIM_BROKEN_DEVICE  one that gives no context
//   DINN_SHIM_FLIP    an intrinsic, such as __fmul_rd, that rounds the other way
//   DINN_SHIM_BLAS    a fault of blas.c, in results of at least _BLAS_ROWS x _BLAS_COLUMNS
//   DINN_SHIM_FAIL    a driver function that fails, once it has been called DINN_SHIM_FAIL_AFTER
//           times
//   DINN_SHIM_REPORT  if set, counts are printed when the context is released
#ifndef DINN_TESTS_SHIM_H
#define DINN_TESTS_SHIM_H

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define INSIST(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "shim: %s: not so: %s\n", __func__, #condition);                       \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

long shim_setting(const char *name, long otherwise);
bool shim_setting_is(const char *name, const char *text);

// Begins a function that needs a current context.
#define IN_CONTEXT                                                                                 \
    if (shim_fails(__func__))                                                                      \
    return CUDA_ERROR_LAUNCH_FAILED
bool shim_fails(const char *function);

// Whether these bytes lie in one allocation.
bool shim_owns(const void *first, size_t bytes);

typedef struct {
    size_t kernels, products, bfloat16_products, graph_launches;
    size_t nodes, depth; // of the last graph; `depth` counts the nodes of its longest chain
} shim_counts;

extern shim_counts shim_count;

// Runs `run` on a copy of `job`: now, or as a node of the graph that is being captured.
void shim_enqueue(CUstream stream, void (*run)(const void *job), const void *job, size_t bytes);
bool shim_is_capturing(CUstream stream);

typedef struct {
    unsigned x, y, z;
} shim_extent;

struct CUfunc_st {
    void (*run)(const void *arguments);
    size_t argument_bytes;
};

extern shim_extent threadIdx, blockIdx, blockDim, gridDim;
void shim_run_grid(CUfunction kernel, const void *arguments, shim_extent grid, shim_extent block);
void shim_barrier(void);
void shim_choose_flip(void);

#endif
