#include "backend/host_memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/util.h"
#include "interval/fp_mode.h"

enum { HUGE_PAGE = 2 << 20, SHORT_ROW = 16 };

// Huge pages spare large matrices their misses in the address cache. The advice may be ignored.
void *host_aligned(size_t bytes) {
    size_t alignment = bytes >= HUGE_PAGE / 2 ? HUGE_PAGE : CACHE_LINE;
    void *memory = aligned_alloc(alignment, round_up(bytes, alignment));
    if (memory && alignment == HUGE_PAGE)
        madvise(memory, round_up(bytes, alignment), MADV_HUGEPAGE);
    return memory;
}

device_buffer *host_allocate(dinn_backend *backend, size_t bytes) {
    void *memory = host_aligned(bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void host_release(dinn_backend *backend, device_buffer *buffer) { free(buffer); }

void host_upload(dinn_backend *backend, device_buffer *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
}

void host_download(dinn_backend *backend, void *to, device_buffer *from, size_t bytes) {
    memcpy(to, from, bytes);
}

dinn_status host_finish(dinn_backend *backend) { return DINN_OK; }

static double read_number(const tensor *t, size_t position) {
    return t->precision == DINN_FLOAT32 ? ((const float *)t->buffer)[position]
                                        : ((const double *)t->buffer)[position];
}

static void write_number(const tensor *t, size_t position, double value) {
    if (t->precision == DINN_FLOAT32)
        ((float *)t->buffer)[position] = (float)value;
    else
        ((double *)t->buffer)[position] = value;
}

// Rounds sign * x in the current mode and multiplies by the sign again, so that upward mode and a
// sign of -1 round down. The signs are volatile lest the compiler cancel them.
OPAQUE static void convert_plane(const tensor *out, const tensor *in, double sign) {
    volatile double signs[2] = {sign, sign};
    double before = signs[0], after = signs[1];
    bool narrows = out->precision == DINN_FLOAT32;
    for (size_t line = 0; line < out->shape[BATCH] * out->shape[ROW]; line++) {
        size_t batch = line / out->shape[ROW], row = line % out->shape[ROW];
        size_t to = tensor_position(out, batch, row, 0), from = tensor_position(in, batch, row, 0);
        for (size_t column = 0; column < out->shape[COLUMN]; column++) {
            double x = read_number(in, from + column * in->stride[COLUMN]);
            write_number(out, to + column * out->stride[COLUMN],
                         narrows ? after * (float)(before * x) : x);
        }
    }
}

void host_convert(dinn_backend *backend, tensor out, tensor in) {
    fp_state state = fp_mode_set(out.form == FORM_ENDS ? FP_UPWARD : FP_NEAREST);
    for (size_t p = 0; p < tensor_planes(out); p++) {
        tensor to = tensor_plane(out, p), from = tensor_plane(in, p);
        convert_plane(&to, &from, p == 0 ? -1 : 1);
    }
    fp_mode_restore(state);
}

static double index_at(const tensor *index, size_t i) {
    return read_number(index, tensor_position(index, 0, 0, i));
}

// A loop copies a short row faster than a call would.
static inline void gather_as(size_t size, tensor out, tensor source, tensor index) {
    for (size_t i = 0; i < out.shape[ROW]; i++) {
        static const double zero;
        double row = index_at(&index, i);
        char *to = (char *)out.buffer + tensor_position(&out, 0, i, 0) * size;
        const char *from = (const char *)&zero;
        size_t stride = 0, plane = 0;
        if (row >= 0) {
            from = (const char *)source.buffer +
                   tensor_position(&source, 0, (size_t)(ptrdiff_t)row, 0) * size;
            stride = source.stride[COLUMN] * size;
            plane = source.plane * size;
        }
        if (out.shape[COLUMN] > SHORT_ROW && out.stride[COLUMN] == 1 && stride == size) {
            for (size_t p = 0; p < tensor_planes(out); p++)
                memcpy(to + p * out.plane * size, from + p * plane, out.shape[COLUMN] * size);
            continue;
        }
        for (size_t c = 0; c < out.shape[COLUMN];
             c++, to += out.stride[COLUMN] * size, from += stride) {
            memcpy(to, from, size);
            memcpy(to + out.plane * size, from + plane, size);
        }
    }
}

void host_gather(dinn_backend *backend, tensor out, tensor source, tensor index) {
    if (out.precision == DINN_FLOAT32)
        gather_as(sizeof(float), out, source, index);
    else
        gather_as(sizeof(double), out, source, index);
}

void host_scatter(dinn_backend *backend, tensor out, tensor source, tensor index) {
    map_id add = out.form == FORM_REAL ? MAP_PLAIN_ADD : MAP_ADD;
    for (size_t i = 0; i < source.shape[ROW]; i++) {
        double row = index_at(&index, i);
        if (row < 0)
            continue;
        tensor sum = tensor_slice(out, ROW, (size_t)row, 1);
        RUN_MAP(backend, add, {sum}, {sum, tensor_slice(source, ROW, i, 1)});
    }
}
