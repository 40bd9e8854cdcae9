// The device's memory, and copies between it and the host's.
#include "opencl/device.h"

// OpenCL does not tell how much is free, and may fail only when a buffer is first used.
device_buffer *opencl_reserve(opencl_device *d, size_t bytes) {
    if (*d->gpu.failure || bytes > d->largest_buffer || bytes > d->gpu.memory - d->bytes_in_use)
        return nullptr;
    cl_mem buffer = d->cl.clCreateBuffer(d->context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
    d->bytes_in_use += buffer ? bytes : 0;
    return (device_buffer *)buffer;
}

device_buffer *opencl_allocate(dinn_backend *backend, size_t bytes) {
    opencl_device *d = opencl_of(backend);
    device_buffer *buffer = opencl_reserve(d, bytes);
    const cl_uint zero = 0;
    if (buffer)
        (void)OPENCL(d, clEnqueueFillBuffer, d->queue, (cl_mem)buffer, &zero, sizeof zero, 0, bytes,
                     0, nullptr, nullptr);
    return buffer;
}

size_t opencl_buffer_bytes(opencl_device *d, device_buffer *buffer) {
    size_t bytes = 0;
    d->cl.clGetMemObjectInfo((cl_mem)buffer, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
    return bytes;
}

// OpenCL keeps it until the commands that use it have run.
void opencl_release(dinn_backend *backend, device_buffer *buffer) {
    opencl_device *d = opencl_of(backend);
    if (buffer) {
        d->bytes_in_use -= opencl_buffer_bytes(d, buffer);
        d->cl.clReleaseMemObject((cl_mem)buffer);
    }
}

size_t opencl_available(dinn_backend *backend) {
    opencl_device *d = opencl_of(backend);
    return gpu_spare_memory(&d->gpu, d->gpu.memory - d->bytes_in_use);
}

void opencl_upload(dinn_backend *backend, device_buffer *to, const void *from, size_t bytes) {
    opencl_device *d = opencl_of(backend);
    (void)OPENCL(d, clEnqueueWriteBuffer, d->queue, (cl_mem)to, CL_FALSE, 0, bytes, from, 0,
                 nullptr, nullptr);
}

void opencl_download(dinn_backend *backend, void *to, device_buffer *from, size_t bytes) {
    opencl_device *d = opencl_of(backend);
    (void)OPENCL(d, clEnqueueReadBuffer, d->queue, (cl_mem)from, CL_FALSE, 0, bytes, to, 0, nullptr,
                 nullptr);
}

// Waits even after a failure, since copies that are queued use the caller's memory.
dinn_status opencl_finish(dinn_backend *backend) {
    opencl_device *d = opencl_of(backend);
    opencl_check(d, "clFinish", d->cl.clFinish(d->queue));
    return gpu_status(&d->gpu);
}
