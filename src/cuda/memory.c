// The card's memory, and copies between it and the host's.
#include <stdlib.h>

#include "cuda/device.h"

// Each copy stages its numbers in a buffer of its own, and freeing one waits for the whole card. So
// small ones are kept for the next request of their size, which the stream's order makes safe.
enum { MOST_SPARES = 64, LARGEST_SPARE = 1 << 20 };

typedef struct allocation {
    struct allocation *next;
    CUdeviceptr address;
    size_t bytes;
} allocation;

// Takes from a list the first that has this address or size, or gives NULL.
static allocation *unlink_first(allocation **list, CUdeviceptr address, size_t bytes) {
    while (*list && (*list)->address != address && (*list)->bytes != bytes)
        list = &(*list)->next;
    allocation *found = *list;
    if (found)
        *list = found->next;
    return found;
}

static void link_first(allocation **list, allocation *a) {
    a->next = *list;
    *list = a;
}

static void free_allocation(cuda_device *d, allocation *a) {
    device_check(d, "cuStreamSynchronize", d->driver.cuStreamSynchronize(d->stream));
    device_check(d, "cuMemFree", d->driver.cuMemFree(a->address));
    free(a);
}

void device_keep_spares(cuda_device *d, size_t most) {
    allocation **rest = &d->spares;
    for (size_t i = 0; *rest && i < most; i++)
        rest = &(*rest)->next;
    while (*rest)
        free_allocation(d, unlink_first(rest, (*rest)->address, 0));
}

// Running out is no failure of the device, but for the caller to report.
static allocation *new_allocation(cuda_device *d, size_t bytes) {
    allocation *a = calloc(1, sizeof *a);
    if (!a)
        return nullptr;
    a->bytes = bytes;
    CUresult result = d->driver.cuMemAlloc(&a->address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        device_keep_spares(d, 0);
        result = d->driver.cuMemAlloc(&a->address, bytes);
    }
    if (result != CUDA_ERROR_OUT_OF_MEMORY && device_check(d, "cuMemAlloc", result))
        return a;
    free(a);
    return nullptr;
}

device_buffer *cuda_allocate(dinn_backend *backend, size_t bytes) {
    cuda_device *d = device_of(backend);
    ON_DEVICE(d);
    allocation *a = unlink_first(&d->spares, 0, bytes);
    if (!a && !(a = new_allocation(d, bytes)))
        return nullptr;
    link_first(&d->in_use, a);
    (void)DRIVER(d, cuMemsetD8Async, a->address, 0, bytes, d->stream);
    return (device_buffer *)a->address; // NOLINT(performance-no-int-to-ptr)
}

void cuda_release(dinn_backend *backend, device_buffer *buffer) {
    cuda_device *d = device_of(backend);
    ON_DEVICE(d);
    allocation *a = unlink_first(&d->in_use, (CUdeviceptr)buffer, 0);
    if (a && a->bytes > LARGEST_SPARE)
        free_allocation(d, a);
    else if (a)
        link_first(&d->spares, a);
    device_keep_spares(d, MOST_SPARES);
}

size_t cuda_available(dinn_backend *backend) {
    cuda_device *d = device_of(backend);
    ON_DEVICE(d);
    device_keep_spares(d, 0);
    size_t left = 0, total;
    return DRIVER(d, cuMemGetInfo, &left, &total) ? gpu_spare_memory(&d->gpu, left) : 0;
}

void cuda_upload(dinn_backend *backend, device_buffer *to, const void *from, size_t bytes) {
    cuda_device *d = device_of(backend);
    ON_DEVICE(d);
    (void)DRIVER(d, cuMemcpyHtoDAsync, (CUdeviceptr)to, from, bytes, d->stream);
}

void cuda_download(dinn_backend *backend, void *to, device_buffer *from, size_t bytes) {
    cuda_device *d = device_of(backend);
    ON_DEVICE(d);
    (void)DRIVER(d, cuMemcpyDtoHAsync, to, (CUdeviceptr)from, bytes, d->stream);
}

dinn_status cuda_finish(dinn_backend *backend) {
    cuda_device *d = device_of(backend);
    ON_DEVICE(d);
    (void)DRIVER(d, cuStreamSynchronize, d->stream);
    return gpu_status(&d->gpu);
}
