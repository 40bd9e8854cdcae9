// The OpenCL loader and CLBlast. They are loaded when needed, so the program starts without them.
#ifndef DINN_OPENCL_LIBRARIES_H
#define DINN_OPENCL_LIBRARIES_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <clblast_c.h>

#include "base/library.h"

#define LOADER_FUNCTIONS(F)                                                                        \
    F(clGetPlatformIDs)                                                                            \
    F(clGetDeviceIDs)                                                                              \
    F(clGetDeviceInfo)                                                                             \
    F(clCreateContext)                                                                             \
    F(clReleaseContext)                                                                            \
    F(clCreateCommandQueue)                                                                        \
    F(clReleaseCommandQueue)                                                                       \
    F(clCreateBuffer)                                                                              \
    F(clGetMemObjectInfo)                                                                          \
    F(clReleaseMemObject)                                                                          \
    F(clCreateProgramWithSource)                                                                   \
    F(clCreateProgramWithBinary)                                                                   \
    F(clBuildProgram)                                                                              \
    F(clGetProgramBuildInfo)                                                                       \
    F(clGetProgramInfo)                                                                            \
    F(clReleaseProgram)                                                                            \
    F(clCreateKernel)                                                                              \
    F(clSetKernelArg)                                                                              \
    F(clReleaseKernel)                                                                             \
    F(clEnqueueNDRangeKernel)                                                                      \
    F(clEnqueueFillBuffer)                                                                         \
    F(clEnqueueReadBuffer)                                                                         \
    F(clEnqueueWriteBuffer)                                                                        \
    F(clEnqueueMapBuffer)                                                                          \
    F(clEnqueueUnmapMemObject)                                                                     \
    F(clWaitForEvents)                                                                             \
    F(clReleaseEvent)                                                                              \
    F(clFlush)                                                                                     \
    F(clFinish)

#define CLBLAST_FUNCTIONS(F)                                                                       \
    F(CLBlastSgemmWithTempBuffer)                                                                  \
    F(CLBlastDgemmWithTempBuffer)                                                                  \
    F(CLBlastSGemmTempBufferSize)                                                                  \
    F(CLBlastDGemmTempBufferSize)                                                                  \
    F(CLBlastClearCache)

typedef struct {
    LOADER_FUNCTIONS(POINTER_TO)
} loader_library;

typedef struct {
    CLBLAST_FUNCTIONS(POINTER_TO)
} clblast_library;

dinn_status load_loader(loader_library *to);
dinn_status load_clblast(clblast_library *to);

#endif
