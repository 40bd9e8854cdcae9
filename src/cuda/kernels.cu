// The kernels of src/gpu as CUDA has them. This keeps to the C that is also CUDA C++, so that the
// tests can compile it for the host.
#include <stdint.h>

#include "cuda/primitives.cuh"

#define PASTE_NAME(name, bits) name##_##bits
#define EXPAND_NAME(name, bits) PASTE_NAME(name, bits)
#define KERNEL_NAME(name) EXPAND_NAME(name, DINN_BITS)

#ifdef __CUDACC__
#define KERNEL(name, kind, ...)                                                                    \
    extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)                                    \
        KERNEL_NAME(name)(const __grid_constant__ kind##_arguments job) {                          \
        __VA_ARGS__;                                                                               \
    }
#define SEVERAL_AT_ONCE _Pragma("unroll 4")
#else
#define SEVERAL_AT_ONCE
#endif

#define FUSES(absolute_error) true
#define GLOBAL
#define SHARED
#define PER_BLOCK __shared__
#define ALIGNED __align__
#define BARRIER __syncthreads
#define THREAD(axis) threadIdx.axis
#define THREADS(axis) blockDim.axis
#define BLOCK(axis) blockIdx.axis
#define BLOCKS(axis) gridDim.axis
#if DINN_BITS == 32
#define HAS_BFLOAT16
#endif

#define LANES 1
FORMULA real read_lanes(const scalar *from, size_t stride, size_t lanes) { return *from; }
FORMULA void write_lanes(scalar *to, size_t stride, size_t lanes, real x) { *to = x; }

#include "gpu/kernels/kernels.h"
