// The driver and cuBLAS. They are loaded when needed, so the program starts without them.
#ifndef DINN_CUDA_LIBRARIES_H
#define DINN_CUDA_LIBRARIES_H

#include <cublas_v2.h>
#include <cuda.h>

#include "base/library.h"

// The headers turn most of these names into those of their current versions.
#define DRIVER_FUNCTIONS(F)                                                                        \
    F(cuInit)                                                                                      \
    F(cuDriverGetVersion)                                                                          \
    F(cuGetErrorString)                                                                            \
    F(cuDeviceGetCount)                                                                            \
    F(cuDeviceGet)                                                                                 \
    F(cuDeviceGetName)                                                                             \
    F(cuDeviceGetAttribute)                                                                        \
    F(cuDeviceTotalMem)                                                                            \
    F(cuDevicePrimaryCtxRetain)                                                                    \
    F(cuDevicePrimaryCtxRelease)                                                                   \
    F(cuCtxPushCurrent)                                                                            \
    F(cuCtxPopCurrent)                                                                             \
    F(cuModuleLoadData)                                                                            \
    F(cuModuleGetFunction)                                                                         \
    F(cuModuleUnload)                                                                              \
    F(cuMemGetInfo)                                                                                \
    F(cuMemAlloc)                                                                                  \
    F(cuMemFree)                                                                                   \
    F(cuMemsetD8Async)                                                                             \
    F(cuMemcpyHtoDAsync)                                                                           \
    F(cuMemcpyDtoHAsync)                                                                           \
    F(cuStreamCreate)                                                                              \
    F(cuStreamSynchronize)                                                                         \
    F(cuStreamDestroy)                                                                             \
    F(cuLaunchKernel)                                                                              \
    F(cuStreamBeginCapture)                                                                        \
    F(cuStreamGetCaptureInfo_v3)                                                                   \
    F(cuStreamUpdateCaptureDependencies_v2)                                                        \
    F(cuStreamEndCapture)                                                                          \
    F(cuGraphInstantiateWithFlags)                                                                 \
    F(cuGraphDestroy)                                                                              \
    F(cuGraphLaunch)                                                                               \
    F(cuGraphExecDestroy)

#define BLAS_FUNCTIONS(F)                                                                          \
    F(cublasCreate)                                                                                \
    F(cublasDestroy)                                                                               \
    F(cublasGetStatusString)                                                                       \
    F(cublasSetStream)                                                                             \
    F(cublasSetMathMode)                                                                           \
    F(cublasSetWorkspace)                                                                          \
    F(cublasGemmStridedBatchedEx)

typedef struct {
    DRIVER_FUNCTIONS(POINTER_TO)
} driver_library;

typedef struct {
    BLAS_FUNCTIONS(POINTER_TO)
} blas_library;

// A library stays loaded until the process ends. A failure's message is the loader's.
dinn_status load_driver(driver_library *to);
dinn_status load_blas(blas_library *to);

#endif
