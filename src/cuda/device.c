#include "cuda/device.h"

#include <stdio.h>

enum { OLDEST_ARCHITECTURE = 75, VERSIONS_PER_MAJOR = 1000 };

// The compiled kernels of each precision, from image.c.
extern const unsigned char cuda_image_32[], cuda_image_64[];

static const char *explain(const cuda_device *d, CUresult result) {
    const char *text = nullptr;
    d->driver.cuGetErrorString(result, &text);
    return text ? text : "an error that the driver cannot name";
}

bool device_check(cuda_device *d, const char *what, CUresult result) {
    return result == CUDA_SUCCESS || gpu_fail(&d->gpu, what, explain(d, result));
}

cuda_device *device_enter(cuda_device *d) {
    return device_check(d, "cuCtxPushCurrent", d->driver.cuCtxPushCurrent(d->context)) ? d
                                                                                       : nullptr;
}

void device_leave(cuda_device *const *entered) {
    CUcontext left;
    if (*entered)
        (*entered)->driver.cuCtxPopCurrent(&left);
}

// A driver that is there but cannot serve this build is a fault, to be told of, and not an absence.
static dinn_status count_cards(cuda_device *d, int *count) {
    bool *absent = &d->gpu.backend->absent;
    *absent = load_driver(&d->driver) != DINN_OK;
    if (*absent && d->driver.cuInit) {
        *absent = false;
        return FAIL(DINN_FAILED, "no driver new enough for CUDA: %s", dinn_last_error());
    }
    if (*absent)
        return FAIL(DINN_FAILED, "no driver for CUDA: %s", dinn_last_error());
    CUresult result = d->driver.cuInit(0);
    if (result == CUDA_SUCCESS)
        result = d->driver.cuDeviceGetCount(count);
    *absent = true;
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return FAIL(DINN_FAILED, "no driver for CUDA: libcuda.so.1 is only the toolkit's stub");
    if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_SUCCESS && *count == 0))
        return FAIL(DINN_FAILED, "no device for CUDA: the driver shows no GPU");
    *absent = false;
    int version = 0, needed = CUDA_VERSION / VERSIONS_PER_MAJOR;
    if (device_check(d, "cuInit", result) && DRIVER(d, cuDriverGetVersion, &version) &&
        version / VERSIONS_PER_MAJOR < needed)
        return FAIL(DINN_FAILED, "no driver new enough for CUDA %d: this one is for CUDA %d",
                    needed, version / VERSIONS_PER_MAJOR);
    return gpu_status(&d->gpu);
}

static int attribute(cuda_device *d, CUdevice_attribute which) {
    int value = 0;
    return DRIVER(d, cuDeviceGetAttribute, &value, which, d->card) ? value : 0;
}

static dinn_status identify(cuda_device *d, int number) {
    if (DRIVER(d, cuDeviceGet, &d->card, number) &&
        DRIVER(d, cuDeviceGetName, d->gpu.name, (int)sizeof d->gpu.name, d->card) &&
        DRIVER(d, cuDeviceTotalMem, &d->gpu.memory, d->card)) {
        d->gpu.multiprocessors = (size_t)attribute(d, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        d->architecture = 10 * attribute(d, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                          attribute(d, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    }
    TRY(gpu_status(&d->gpu));
    if (d->architecture < OLDEST_ARCHITECTURE)
        return FAIL(DINN_FAILED, "%s is sm_%d, and the kernels need sm_%d or later", d->gpu.name,
                    d->architecture, OLDEST_ARCHITECTURE);
    return DINN_OK;
}

static void load_kernels(cuda_device *d, dinn_precision precision, const void *image) {
    bool loaded = DRIVER(d, cuModuleLoadData, &d->modules[precision], image);
    for (size_t i = 0; loaded && i < KERNEL_COUNT; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s_%d", kernel_names[i], precision_bits(precision));
        loaded =
            DRIVER(d, cuModuleGetFunction, &d->kernels[precision][i], d->modules[precision], name);
    }
}

dinn_status device_open(gpu *g, const dinn_backend_options *options) {
    cuda_device *d = device_of(g->backend);
    int number = options->device, *count = &d->gpu.backend->info.devices;
    TRY(count_cards(d, count));
    if (number < 0 || number >= *count)
        return BAD_INPUT("there is no CUDA device %d; the driver shows %d, numbered from 0", number,
                         *count);
    TRY(identify(d, number));
    if (!DRIVER(d, cuDevicePrimaryCtxRetain, &d->context, d->card))
        return gpu_status(&d->gpu);
    ON_DEVICE(d);
    if (DRIVER(d, cuStreamCreate, &d->stream, CU_STREAM_NON_BLOCKING)) {
        load_kernels(d, DINN_FLOAT32, cuda_image_32);
        load_kernels(d, DINN_FLOAT64, cuda_image_64);
    }
    return gpu_status(&d->gpu);
}

static void unload(cuda_device *d) {
    ON_DEVICE(d);
    device_keep_spares(d, 0);
    if (d->stream) {
        d->driver.cuStreamSynchronize(d->stream);
        d->driver.cuStreamDestroy(d->stream);
    }
    for (size_t i = 0; i < COUNT_OF(d->modules) && d->modules[i]; i++)
        d->driver.cuModuleUnload(d->modules[i]);
}

void device_close(cuda_device *d) {
    if (d->context) {
        unload(d);
        d->driver.cuDevicePrimaryCtxRelease(d->card);
    }
}
