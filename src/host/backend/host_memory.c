#include "backend/host_memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/util.h"
#include "interval/fp_mode.h"

enum { HUGE_PAGE = 2 << 20, SHORT_ROW = 16, CONVERTED_RUN = 512 };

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
    return memory ? memset(memory, 0, bytes) : nullptr;
}

void host_release(dinn_backend *backend, device_buffer *buffer) { free(buffer); }

void host_upload(dinn_backend *backend, device_buffer *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
}

void host_download(dinn_backend *backend, void *to, device_buffer *from, size_t bytes) {
    memcpy(to, from, bytes);
}

dinn_status host_finish(dinn_backend *backend) { return DINN_OK; }

// One plane of a row. With `before` and `after` of -1, upward rounding narrows downward.
typedef struct {
    size_t to, from, to_stride, from_stride;
    double before;
    float after;
} plane_copy;

#define COPY_APART(to_type, from_type, value, to_stride, from_stride)                              \
    _Pragma("omp simd") for (size_t i = 0; i < count; i++) {                                       \
        from_type x = ((const from_type *)in->buffer)[c.from + i * (from_stride)];                 \
        ((to_type *)out->buffer)[c.to + i * (to_stride)] = (to_type)(value);                       \
    }

// The compiler vectorises the usual strides: those of a plane, and of an array of intervals.
#define COPY_PLANE(...)                                                                            \
    if (c.to_stride == 1 && c.from_stride == 1)                                                    \
        COPY_APART(__VA_ARGS__, 1, 1)                                                              \
    else if (c.to_stride == 1 && c.from_stride == 2)                                               \
        COPY_APART(__VA_ARGS__, 1, 2)                                                              \
    else                                                                                           \
        COPY_APART(__VA_ARGS__, c.to_stride, c.from_stride)

// NOLINTBEGIN(bugprone-branch-clone): the strides differ
static inline void copy_plane(const tensor *out, const tensor *in, plane_copy c, size_t count) {
    if (out->precision == DINN_FLOAT64 && in->precision == DINN_FLOAT64) {
        COPY_PLANE(double, double, x)
    } else if (out->precision == DINN_FLOAT64) {
        COPY_PLANE(double, float, x)
    } else if (in->precision == DINN_FLOAT64) {
        COPY_PLANE(float, double, c.after *(float)(c.before * x))
    } else {
        COPY_PLANE(float, float, x)
    }
}
// NOLINTEND(bugprone-branch-clone)

// The signs are volatile lest the compiler cancel them. Planes take turns in short runs, as they
// may share cache lines.
OPAQUE static void convert_rows(const tensor *out, const tensor *in) {
    volatile double signs[2][2] = {{-1, -1}, {1, 1}};
    for (size_t line = 0; line < out->shape[BATCH] * out->shape[ROW]; line++) {
        size_t batch = line / out->shape[ROW], row = line % out->shape[ROW];
        for (size_t first = 0; first < out->shape[COLUMN]; first += CONVERTED_RUN) {
            for (size_t p = 0; p < tensor_planes(*out); p++)
                copy_plane(out, in,
                           (plane_copy){tensor_position(out, batch, row, first) + p * out->plane,
                                        tensor_position(in, batch, row, first) + p * in->plane,
                                        out->stride[COLUMN], in->stride[COLUMN], signs[p][0],
                                        (float)signs[p][1]},
                           size_min(CONVERTED_RUN, out->shape[COLUMN] - first));
        }
    }
}

// Whether its rows follow each other at the stride of its columns.
static bool is_one_run(const tensor *t) {
    return t->shape[BATCH] == 1 && t->stride[ROW] == t->shape[COLUMN] * t->stride[COLUMN];
}

void host_convert(dinn_backend *backend, tensor out, tensor in) {
    if (is_one_run(&out) && is_one_run(&in)) {
        out.shape[COLUMN] = in.shape[COLUMN] = tensor_count(out);
        out.shape[ROW] = in.shape[ROW] = 1;
    }
    fp_state state = fp_mode_set(out.form == FORM_ENDS ? FP_UPWARD : FP_NEAREST);
    convert_rows(&out, &in);
    fp_mode_restore(state);
}

// A loop copies a short row faster than a call would.
static inline void gather_as(size_t size, tensor out, tensor source, tensor index) {
    for (size_t i = 0; i < out.shape[ROW]; i++) {
        static const double zero;
        size_t row = host_index(&index, i);
        char *to = (char *)out.buffer + tensor_position(&out, 0, i, 0) * size;
        const char *from = (const char *)&zero;
        size_t stride = 0, plane = 0;
        if (row != SIZE_MAX) {
            from = (const char *)source.buffer + tensor_position(&source, 0, row, 0) * size;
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
    map_id add = addition_of(out);
    for (size_t i = 0; i < source.shape[ROW]; i++) {
        size_t row = host_index(&index, i);
        if (row == SIZE_MAX)
            continue;
        tensor sum = tensor_slice(out, ROW, row, 1);
        RUN_MAP(backend, add, {sum}, {sum, tensor_slice(source, ROW, i, 1)});
    }
}
