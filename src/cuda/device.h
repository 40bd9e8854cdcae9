// An open card: its context, its one stream, its kernels and its memory.
#ifndef DINN_CUDA_DEVICE_H
#define DINN_CUDA_DEVICE_H

#include "cuda/libraries.h"
#include "gpu/gpu.h"

typedef struct {
    gpu gpu;
    driver_library driver;
    CUdevice card;
    CUcontext context;
    CUstream stream;
    CUmodule modules[2]; // by precision
    CUfunction kernels[2][KERNEL_COUNT];
    int architecture; // as in sm_90
    struct allocation *in_use, *spares;
    struct blas *blas;
    struct command_list *noting; // where commands go in place of the stream, or NULL
} cuda_device;

static inline cuda_device *device_of(const dinn_backend *backend) { return backend->state; }

// Sets backend->absent if there is no driver or no card.
dinn_status device_open(gpu *g, const dinn_backend_options *options);
void device_close(cuda_device *d);

// Keeps the first failure.
bool device_check(cuda_device *d, const char *what, CUresult result);

// Calls the driver unless something has failed. True on success.
#define DRIVER(d, function, ...)                                                                   \
    (!*(d)->gpu.failure && device_check(d, #function, (d)->driver.function(__VA_ARGS__)))

// Makes the card's context the thread's until the scope ends; the caller's own then comes back.
#define ON_DEVICE(d)                                                                               \
    [[gnu::cleanup(device_leave), maybe_unused]] cuda_device *entered = device_enter(d)
cuda_device *device_enter(cuda_device *d);
void device_leave(cuda_device *const *entered);

// Frees all but this many of the buffers that were released last. Needs the context.
void device_keep_spares(cuda_device *d, size_t most);

// The seam's operations on memory. A buffer is its address on the device.
device_buffer *cuda_allocate(dinn_backend *backend, size_t bytes);
void cuda_release(dinn_backend *backend, device_buffer *buffer);
size_t cuda_available(dinn_backend *backend);
void cuda_upload(dinn_backend *backend, device_buffer *to, const void *from, size_t bytes);
void cuda_download(dinn_backend *backend, void *to, device_buffer *from, size_t bytes);
dinn_status cuda_finish(dinn_backend *backend);

#endif
