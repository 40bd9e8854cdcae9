// How a kernel finds its elements, and reads and writes them.
#ifndef DINN_GPU_ACCESS_H
#define DINN_GPU_ACCESS_H

#include "gpu/kernels/arguments.h"

#include "backend/forms.h"

// The first of `lanes` elements in a row.
typedef struct {
    size_t batch, row, column, lanes;
} place;

FORMULA place place_of(size_t batch, size_t row, size_t column) {
    place p = {batch, row, column, 1};
    return p;
}

FORMULA size_t lanes_from(size_t column, size_t columns) {
    return LANES == 1 || columns - column >= LANES ? LANES : columns - column;
}

#define FIRST_OF_GRID(axis) ((size_t)BLOCK(axis) * THREADS(axis) + THREAD(axis))
#define STEP_OF_GRID(axis) ((size_t)BLOCKS(axis) * THREADS(axis))

// A card's neighbouring threads take neighbouring columns. A processor's each take one stretch.
#if LANES == 1
#define FOR_EACH_COLUMN(p, columns)                                                                \
    for (p.column = FIRST_OF_GRID(x); p.column < (columns); p.column += STEP_OF_GRID(x))
#else
#define FOR_EACH_COLUMN(p, columns)                                                                \
    for (size_t stretch = ((columns) + LANES * BLOCKS(x) - 1) / (LANES * BLOCKS(x)) * LANES,       \
                end = min((columns), (p.column = BLOCK(x) * stretch) + stretch);                   \
         p.lanes = lanes_from(p.column, columns), p.column < end; p.column += LANES)
#endif

// The grid's x, y and z go over columns, rows and batches.
#define FOR_EACH_PLACE(p, shape)                                                                   \
    for (place p = place_of(BLOCK(z), 0, 0); p.batch < (shape)[BATCH]; p.batch += BLOCKS(z))       \
        for (p.row = FIRST_OF_GRID(y); p.row < (shape)[ROW]; p.row += STEP_OF_GRID(y))             \
            FOR_EACH_COLUMN (p, (shape)[COLUMN])

FORMULA size_t position(const tensor *t, place p) {
    return t->offset + p.batch * t->stride[BATCH] + p.row * t->stride[ROW] +
           p.column * t->stride[COLUMN];
}

// Where the lanes of an element's first plane are.
typedef struct {
    GLOBAL scalar *first;
    size_t stride, lanes;
} spot;

FORMULA spot spot_of(const tensor *t, place p) {
    spot at = {(GLOBAL scalar *)t->buffer + position(t, p), t->stride[COLUMN], p.lanes};
    return at;
}

// One element, in every lane.
FORMULA spot repeated(spot at) {
    spot same = {at.first, 0, LANES};
    return same;
}

FORMULA spot moved(spot at, size_t by) {
    at.first += by;
    return at;
}

FORMULA real read_at(spot at) { return read_lanes(at.first, at.stride, at.lanes); }
FORMULA void write_at(spot at, real x) { write_lanes(at.first, at.stride, at.lanes, x); }

// Plain arithmetic knows at compile time that it has one plane.
FORMULA interval planes_at(const tensor *t, spot at, bool plain) {
    return plain ? interval_point(read_at(at))
                 : interval_of(read_at(at), read_at(moved(at, t->plane)));
}

FORMULA interval load(const tensor *t, spot at, bool plain) {
    interval planes = planes_at(t, at, plain);
    return plain ? planes : planes_as_interval(planes, t->form);
}

FORMULA void store(const tensor *t, place p, interval x, bool plain) {
    spot at = spot_of(t, p);
    if (!plain && t->form != FORM_REAL) {
        x = interval_as_planes(x, t->form);
        write_at(moved(at, t->plane), x.hi);
    }
    write_at(at, x.lo);
}

#endif
