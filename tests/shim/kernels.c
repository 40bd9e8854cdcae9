// Compiles the real kernels as C, once for each precision.
#include "intrinsics.h"
#include "shim.h"

#define REINTERPRET(from, to, x)                                                                   \
    ((union {                                                                                      \
        from given;                                                                                \
        to wanted;                                                                                 \
    }){x})                                                                                         \
        .wanted

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
#define __device__
#define __forceinline__ inline
#define __shared__ static
#define __align__(bytes) alignas(bytes)
#define __syncthreads shim_barrier
#define __float_as_uint(x) REINTERPRET(float, unsigned, x)
#define __uint_as_float(x) REINTERPRET(unsigned, float, x)
#define __double_as_longlong(x) REINTERPRET(double, long long, x)
#define __longlong_as_double(x) REINTERPRET(long long, double, x)
// NOLINTEND(bugprone-reserved-identifier)

#define KERNEL(name, kind, ...)                                                                    \
    static void run_##name(const void *given) {                                                    \
        const kind##_arguments job = *(const kind##_arguments *)given;                             \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
    const struct CUfunc_st KERNEL_NAME(name) = {run_##name, sizeof(kind##_arguments)};

#include "cuda/kernels.cu" // NOLINT(bugprone-suspicious-include)
