#include "opencl/on_host.h"

// The buffers of one operation, each mapped once.
typedef struct {
    opencl_device *d;
    size_t count;
    struct {
        device_buffer *buffer, *mapped;
    } loans[MAP_MOST_OUTPUTS + MAP_MOST_INPUTS + 1];
} borrowing;

// Points `t` at the host's view of its buffer. Results must be borrowed before operands.
static void borrow(borrowing *b, tensor *t, bool written) {
    opencl_device *d = b->d;
    size_t i = 0;
    while (i < b->count && b->loans[i].buffer != t->buffer)
        i++;
    if (!t->buffer || *d->gpu.failure)
        return;
    if (i == b->count) {
        cl_int result;
        b->loans[i].buffer = t->buffer;
        b->loans[i].mapped = d->cl.clEnqueueMapBuffer(
            d->queue, (cl_mem)t->buffer, CL_TRUE, CL_MAP_READ | (written ? CL_MAP_WRITE : 0), 0,
            opencl_buffer_bytes(d, t->buffer), 0, nullptr, nullptr, &result);
        b->count += opencl_check(d, "clEnqueueMapBuffer", result);
    }
    t->buffer = b->loans[i].mapped;
}

static void give_back(borrowing *b) {
    for (size_t i = 0; i < b->count; i++)
        opencl_check(b->d, "clEnqueueUnmapMemObject",
                     b->d->cl.clEnqueueUnmapMemObject(b->d->queue, (cl_mem)b->loans[i].buffer,
                                                      b->loans[i].mapped, 0, nullptr, nullptr));
}

#define BORROWING(b) [[gnu::cleanup(give_back)]] borrowing b = {opencl_of(backend)}
#define ON_HOST(b, operation, ...)                                                                 \
    if (!*(b).d->gpu.failure)                                                                      \
    (b).d->host->ops->operation((b).d->host, __VA_ARGS__)

void product_on_host(dinn_backend *backend, const product_call *call) {
    BORROWING(b);
    product_call own = *call;
    borrow(&b, &own.out, true);
    borrow(&b, &own.a, false);
    borrow(&b, &own.b, false);
    borrow(&b, &own.addend, false);
    ON_HOST(b, product, &own);
}

void map_on_host(dinn_backend *backend, const map_call *call) {
    BORROWING(b);
    map_call own = *call;
    map_signature s = map_signatures[call->id];
    for (int i = 0; i < s.outputs; i++)
        borrow(&b, &own.out[i], true);
    for (int i = 0; i < s.inputs; i++)
        borrow(&b, &own.in[i], false);
    if (s.constants)
        borrow(&b, &own.constants, false);
    ON_HOST(b, map, &own);
}

void reduce_on_host(dinn_backend *backend, tensor out, tensor in, int axis, map_id combine) {
    BORROWING(b);
    borrow(&b, &out, true);
    borrow(&b, &in, false);
    ON_HOST(b, reduce, out, in, axis, combine);
}

void scatter_on_host(dinn_backend *backend, tensor out, tensor source, tensor index) {
    BORROWING(b);
    borrow(&b, &out, true);
    borrow(&b, &source, false);
    borrow(&b, &index, false);
    ON_HOST(b, scatter, out, source, index);
}
