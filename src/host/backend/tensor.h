// A strided view of device memory. Views are cheap values; they own nothing.
#ifndef DINN_BACKEND_TENSOR_H
#define DINN_BACKEND_TENSOR_H

#ifdef DINN_OPENCL_C // which has no headers, and perhaps no double
typedef enum { DINN_FLOAT32, DINN_FLOAT64 } dinn_precision;
typedef global struct device_buffer device_buffer;
#else
#include "dinn.h"
typedef struct device_buffer device_buffer;
#endif

typedef enum {
    FORM_REAL, // one plane
    FORM_ENDS, // lower and upper planes
    FORM_BALL, // midpoint and radius planes
} tensor_form;

enum { BATCH, ROW, COLUMN, AXES };

// Element (b, r, c) is at offset + b * stride[BATCH] + r * stride[ROW] + c * stride[COLUMN], and
// its second number `plane` further on, all counted in numbers. A stride of 0 repeats an element.
typedef struct {
    device_buffer *buffer;
    size_t offset, plane;
    size_t shape[AXES], stride[AXES];
    dinn_precision precision;
    tensor_form form;
} tensor;

static inline size_t precision_bytes(dinn_precision precision) {
    return precision == DINN_FLOAT32 ? 4 : 8;
}

static inline int precision_bits(dinn_precision precision) {
    return 8 * (int)precision_bytes(precision);
}

static inline size_t tensor_planes(tensor t) { return t.form == FORM_REAL ? 1 : 2; }

static inline size_t tensor_count(tensor t) {
    return t.shape[BATCH] * t.shape[ROW] * t.shape[COLUMN];
}

static inline size_t tensor_position(const tensor *t, size_t batch, size_t row, size_t column) {
    return t->offset + batch * t->stride[BATCH] + row * t->stride[ROW] + column * t->stride[COLUMN];
}

// The position of the element that is number `index` in row-major order.
static inline size_t tensor_locate(const tensor *t, size_t index) {
    size_t line = index / t->shape[COLUMN];
    return tensor_position(t, line / t->shape[ROW], line % t->shape[ROW], index % t->shape[COLUMN]);
}

// Whether row-major order is memory order, with no gaps.
static inline bool tensor_is_dense(const tensor *t) {
    size_t expected = 1;
    for (int axis = COLUMN; axis >= BATCH; axis--) {
        if (t->shape[axis] > 1 && t->stride[axis] != expected)
            return false;
        expected *= t->shape[axis];
    }
    return true;
}

static inline tensor tensor_slice(tensor t, int axis, size_t first, size_t count) {
    t.offset += first * t.stride[axis];
    t.shape[axis] = count;
    return t;
}

static inline tensor tensor_first_rows(tensor t, size_t rows) {
    return tensor_slice(t, ROW, 0, rows);
}

static inline tensor tensor_transposed(tensor t) {
    tensor flipped = t;
    flipped.shape[ROW] = t.shape[COLUMN];
    flipped.shape[COLUMN] = t.shape[ROW];
    flipped.stride[ROW] = t.stride[COLUMN];
    flipped.stride[COLUMN] = t.stride[ROW];
    return flipped;
}

// The rows x columns matrix that starts at element `first` of a dense tensor.
static inline tensor tensor_matrix(tensor t, size_t first, size_t rows, size_t columns) {
    return (tensor){t.buffer,        t.offset + first, t.plane, {1, rows, columns},
                    {0, columns, 1}, t.precision,      t.form};
}

// A dense matrix's rows, in so many equal batches.
static inline tensor tensor_batched(tensor t, size_t batches) {
    t.shape[BATCH] = batches;
    t.shape[ROW] /= batches;
    t.stride[BATCH] = t.shape[ROW] * t.stride[ROW];
    return t;
}

// Repeats `t` along its axes of length 1, to the shape of `like`.
static inline tensor tensor_broadcast(tensor t, tensor like) {
    for (int axis = 0; axis < AXES; axis++) {
        if (t.shape[axis] == 1) {
            t.shape[axis] = like.shape[axis];
            t.stride[axis] = 0;
        }
    }
    return t;
}

// One plane, as a real tensor.
static inline tensor tensor_plane(tensor t, size_t which) {
    t.offset += which * t.plane;
    t.plane = 0;
    t.form = FORM_REAL;
    return t;
}

#endif
