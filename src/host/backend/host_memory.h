// The operations that move numbers about, for backends whose buffers are the host's own memory.
#ifndef DINN_BACKEND_HOST_MEMORY_H
#define DINN_BACKEND_HOST_MEMORY_H

#include <stdint.h>

#include "backend/backend.h"

device_buffer *host_allocate(dinn_backend *backend, size_t bytes);
void host_release(dinn_backend *backend, device_buffer *buffer);
void host_upload(dinn_backend *backend, device_buffer *to, const void *from, size_t bytes);
void host_download(dinn_backend *backend, void *to, device_buffer *from, size_t bytes);
dinn_status host_finish(dinn_backend *backend);
void host_convert(dinn_backend *backend, tensor out, tensor in);
void host_gather(dinn_backend *backend, tensor out, tensor source, tensor index);
void host_scatter(dinn_backend *backend, tensor out, tensor source, tensor index);

// A row's number, or SIZE_MAX for one that is negative.
static inline size_t host_index(const tensor *index, size_t i) {
    size_t at = tensor_position(index, 0, 0, i);
    double row = index->precision == DINN_FLOAT32 ? ((const float *)index->buffer)[at]
                                                  : ((const double *)index->buffer)[at];
    return row >= 0 ? (size_t)(ptrdiff_t)row : SIZE_MAX;
}

#define HOST_MEMORY_OPS                                                                            \
    .on_host = true, .allocate = host_allocate, .release = host_release, .upload = host_upload,    \
    .download = host_download, .finish = host_finish, .convert = host_convert

// Aligned for vectors and not cleared; free() releases it.
void *host_aligned(size_t bytes);

#endif
