// An open OpenCL device: its context, its one queue, its kernels and its memory.
#ifndef DINN_OPENCL_DEVICE_H
#define DINN_OPENCL_DEVICE_H

#include "gpu/gpu.h"
#include "opencl/libraries.h"

typedef struct {
    gpu gpu;
    loader_library cl;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    cl_kernel kernels[2][KERNEL_COUNT]; // by precision; each is made when it is first launched
    bool has_float64;
    size_t largest_buffer, bytes_in_use;
    size_t launches;
    cl_event milestone; // of a launch that the host may not run far ahead of
    struct clblast *blas;
    dinn_backend *host; // does the float64 arithmetic, if the device cannot
} opencl_device;

static inline opencl_device *opencl_of(const dinn_backend *backend) { return backend->state; }

// Sets backend->absent if there is no loader or no device.
dinn_status opencl_device_open(opencl_device *d, int number);
void opencl_device_close(opencl_device *d);

// A property of the device; 0 or empty if it has none.
cl_ulong device_number(const opencl_device *d, cl_device_info which);
typedef struct {
    char text[256];
} device_text;
device_text device_words(const opencl_device *d, cl_device_info which);

// Keeps the first failure.
bool opencl_check(opencl_device *d, const char *what, cl_int result);

// Calls OpenCL unless something has failed. True on success.
#define OPENCL(d, function, ...)                                                                   \
    (!*(d)->gpu.failure && opencl_check(d, #function, (d)->cl.function(__VA_ARGS__)))

// As gpu_ops has it.
void opencl_launch(gpu *g, const launch *job);

// The seam's operations on memory. A buffer is a cl_mem.
device_buffer *opencl_allocate(dinn_backend *backend, size_t bytes);
// The same, but not zeroed.
device_buffer *opencl_reserve(opencl_device *d, size_t bytes);
size_t opencl_buffer_bytes(opencl_device *d, device_buffer *buffer);
void opencl_release(dinn_backend *backend, device_buffer *buffer);
size_t opencl_available(dinn_backend *backend);
void opencl_upload(dinn_backend *backend, device_buffer *to, const void *from, size_t bytes);
void opencl_download(dinn_backend *backend, void *to, device_buffer *from, size_t bytes);
dinn_status opencl_finish(dinn_backend *backend);

#endif
