#include "opencl/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64, VECTOR_BYTES = 64 };
// Devices are numbered in this order.
enum { CARD, INTEGRATED_GPU, OTHER, KINDS };

bool opencl_check(opencl_device *d, const char *what, cl_int result) {
    if (result == CL_SUCCESS)
        return true;
    bool lacking = result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_RESOURCES ||
                   result == CL_OUT_OF_HOST_MEMORY;
    char why[64];
    snprintf(why, sizeof why, "%serror %d", lacking ? "out of memory or resources, " : "", result);
    return gpu_fail(&d->gpu, what, why);
}

// A shorter number fills the low bytes, since every supported host is little-endian.
cl_ulong device_number(const opencl_device *d, cl_device_info which) {
    cl_ulong number = 0;
    d->cl.clGetDeviceInfo(d->id, which, sizeof number, &number, nullptr);
    return number;
}

device_text device_words(const opencl_device *d, cl_device_info which) {
    device_text words = {""};
    d->cl.clGetDeviceInfo(d->id, which, sizeof words.text - 1, words.text, nullptr);
    return words;
}

static int kind_of(const opencl_device *d) {
    if (!(device_number(d, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU))
        return OTHER;
    return device_number(d, CL_DEVICE_HOST_UNIFIED_MEMORY) ? INTEGRATED_GPU : CARD;
}

// A platform that fails to list its devices has none.
static dinn_status list_devices(opencl_device *d, cl_device_id *all, int *count) {
    if (load_loader(&d->cl) != DINN_OK)
        return FAIL(DINN_FAILED,
                    "no loader for OpenCL; install ocl-icd-libopencl1 and a driver (%s)",
                    dinn_last_error());
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (d->cl.clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS ||
        platform_count == 0)
        return FAIL(DINN_FAILED, "no platform for OpenCL; install your card's OpenCL driver, which "
                                 "registers itself in /etc/OpenCL/vendors");
    for (size_t p = 0; p < size_min(platform_count, MOST_PLATFORMS); p++) {
        cl_uint found = 0, room = (cl_uint)(MOST_DEVICES - *count);
        if (d->cl.clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, room, all + *count, &found) ==
            CL_SUCCESS)
            *count += (int)size_min(found, room);
    }
    return *count ? DINN_OK : FAIL(DINN_FAILED, "no device for OpenCL: its drivers show none");
}

static void choose_device(opencl_device *d, const cl_device_id *all, int count, int number) {
    for (int kind = CARD; kind < KINDS; kind++) {
        for (int i = 0; i < count; i++) {
            d->id = all[i];
            if (kind_of(d) == kind && number-- == 0)
                return;
        }
    }
}

// What the kernels' proofs and arguments need, or NULL.
static const char *what_it_lacks(const opencl_device *d) {
    const cl_ulong needed = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    // The text is "OpenCL C", the version, and then anything.
    if (strcmp(device_words(d, CL_DEVICE_OPENCL_C_VERSION).text, "OpenCL C 1.2") < 0 ||
        !device_number(d, CL_DEVICE_COMPILER_AVAILABLE))
        return "a compiler for OpenCL C 1.2";
    if (strcmp(device_words(d, CL_DEVICE_PROFILE).text, "FULL_PROFILE") != 0 ||
        (device_number(d, CL_DEVICE_SINGLE_FP_CONFIG) & needed) != needed)
        return "the arithmetic of OpenCL's full profile";
    if (device_number(d, CL_DEVICE_ADDRESS_BITS) != 64 ||
        !device_number(d, CL_DEVICE_ENDIAN_LITTLE))
        return "little-endian addresses of 64 bits";
    if (!d->gpu.vector_bytes && device_number(d, CL_DEVICE_MAX_WORK_GROUP_SIZE) < BLOCK_THREADS)
        return "work-groups of 256";
    return nullptr;
}

static dinn_status identify(opencl_device *d) {
    gpu *g = &d->gpu;
    d->has_float64 = device_number(d, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    snprintf(g->name, sizeof g->name, "%.200s%s", device_words(d, CL_DEVICE_NAME).text,
             d->has_float64 ? "" : ", with float64 on the host");
    g->multiprocessors = size_max(device_number(d, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    g->memory = device_number(d, CL_DEVICE_GLOBAL_MEM_SIZE);
    g->vector_bytes = device_number(d, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU ? VECTOR_BYTES : 0;
    d->largest_buffer = device_number(d, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    const char *lacking = what_it_lacks(d);
    return lacking ? FAIL(DINN_FAILED, "%s lacks %s", g->name, lacking) : DINN_OK;
}

dinn_status opencl_device_open(opencl_device *d, int number) {
    dinn_backend *backend = d->gpu.backend;
    cl_device_id all[MOST_DEVICES];
    backend->absent = true;
    TRY(list_devices(d, all, &backend->info.devices));
    if (number < 0 || number >= backend->info.devices)
        return BAD_INPUT("there is no OpenCL device %d; the drivers show %d, numbered from 0",
                         number, backend->info.devices);
    choose_device(d, all, backend->info.devices, number);
    backend->info.by_name_only = kind_of(d) == OTHER;
    if (backend->unasked && backend->info.by_name_only)
        return FAIL(DINN_FAILED, "OpenCL shows no GPU");
    backend->absent = false;
    TRY(identify(d));
    cl_int result;
    d->context = d->cl.clCreateContext(nullptr, 1, &d->id, nullptr, nullptr, &result);
    if (opencl_check(d, "clCreateContext", result)) {
        d->queue = d->cl.clCreateCommandQueue(d->context, d->id, 0, &result);
        opencl_check(d, "clCreateCommandQueue", result);
    }
    return gpu_status(&d->gpu);
}

void opencl_device_close(opencl_device *d) {
    if (d->queue) {
        d->cl.clFinish(d->queue);
        d->cl.clReleaseCommandQueue(d->queue);
    }
    if (d->milestone)
        d->cl.clReleaseEvent(d->milestone);
    for (size_t p = 0; p < COUNT_OF(d->kernels); p++) {
        for (size_t i = 0; i < KERNEL_COUNT; i++) {
            if (d->kernels[p][i])
                d->cl.clReleaseKernel(d->kernels[p][i]);
        }
    }
    if (d->context)
        d->cl.clReleaseContext(d->context);
}
