// Converts a block of a factor to the planes of its scheme, transposing on the way if need be.
#include "backend/cpu/kernels/product.h"

// The upper halves of two non-negative float32 numbers, each rounded up. Infinity stays as it is.
FORMULA real bfloat16_pair(real first, real second) {
    unsigned_bits low = ((unsigned_bits)first + 0xffff) >> 16;
    unsigned_bits high = ((unsigned_bits)second + 0xffff) & 0xffff0000U;
    return (real)(low | high);
}

typedef struct {
    fast_terms terms;
    packed to;
    scheme s;
    tensor_form form;
    bool left;
} packer;

FORMULA void pack_vector(const packer *p, scalar *to, interval planes) {
    if (p->s == SCHEME_REAL) {
        store_whole(to, planes.lo);
    } else if (p->s == SCHEME_EXACT) {
        interval x = planes_as_interval(planes, p->form);
        store_whole(to, x.lo);
        store_whole(to + p->to.plane, x.hi);
    } else {
        ball x = planes_as_ball(planes, p->form);
        fast_factors f = p->left ? fast_left(x, p->terms) : fast_right(x, p->terms);
        if (SKIPS_ZEROS && p->left) // an exact zero needs no lift
            f.second = choose(at_most(f.first, lit(0)) & at_most(x.rad, lit(0)), lit(0), f.second);
        store_whole(to, f.mid);
        if (p->s == SCHEME_BFLOAT16) {
            store_whole(to + p->to.plane, bfloat16_pair(f.first, f.second));
        } else {
            store_whole(to + p->to.plane, f.first);
            store_whole(to + 2 * p->to.plane, f.second);
        }
    }
}

FORMULA scalar *packed_at(packed p, size_t row, size_t column) {
    return p.numbers + row * p.row_stride + column / TILE_COLUMNS * p.panel + column % TILE_COLUMNS;
}

// A block's lines are too short, or read too many at once, for the processor to foresee them.
enum { ROWS_AHEAD = 8 };

FORMULA void prefetch(const packer *p, const scalar *at, size_t plane) {
    __builtin_prefetch(at, 0, 2);
    if (p->s != SCHEME_REAL)
        __builtin_prefetch(at + plane, 0, 2);
}

FORMULA void pack_lanes(const packer *p, const tensor *from, const scalar *at, size_t stride,
                        size_t lanes, scalar *to) {
    interval planes = interval_point(load_lanes(at, stride, lanes));
    if (p->s != SCHEME_REAL)
        planes.hi = load_lanes(at + from->plane, stride, lanes);
    prefetch(p, at + ROWS_AHEAD * from->stride[ROW], from->plane);
    pack_vector(p, to, planes);
}

FORMULA void pack_rows(const packer *p, tensor from, size_t stride) {
    for (size_t row = 0; row < from.shape[ROW]; row++) {
        const scalar *at = (const scalar *)from.buffer + tensor_position(&from, 0, row, 0);
        scalar *to = packed_at(p->to, row, 0);
        size_t left = from.shape[COLUMN];
        for (; left >= TILE_COLUMNS; left -= TILE_COLUMNS, to += p->to.panel) {
            UNROLLED for (size_t c = 0; c < TILE_COLUMNS; c += LANES, at += LANES * stride) {
                pack_lanes(p, &from, at, stride, LANES, to + c);
            }
        }
        for (size_t c = 0; c < left; c += LANES, at += LANES * stride)
            pack_lanes(p, &from, at, stride, size_min(LANES, left - c), to + c);
    }
}

// Reads a square of `rows` x `columns` numbers whose columns are contiguous, and gives its rows.
OPAQUE static void load_square(real square[LANES], const scalar *from, size_t stride, size_t rows,
                               size_t columns) {
    real lines[LANES];
    if (rows == LANES && columns == LANES) {
        UNROLLED for (size_t i = 0; i < LANES; i++) { lines[i] = load_whole(from + i * stride); }
    } else {
        UNROLLED for (size_t i = 0; i < LANES; i++) {
            lines[i] = i < columns ? load_lanes(from + i * stride, 1, rows) : lit(0);
        }
    }
    transpose(lines);
    UNROLLED for (size_t i = 0; i < LANES; i++) { square[i] = lines[i]; }
}

FORMULA void pack_squares(const packer *p, tensor from) {
    for (size_t column = 0; column < from.shape[COLUMN]; column += LANES) {
        size_t columns = size_min(LANES, from.shape[COLUMN] - column);
        for (size_t row = 0; row < from.shape[ROW]; row += LANES) {
            size_t rows = size_min(LANES, from.shape[ROW] - row);
            const scalar *at = (const scalar *)from.buffer + tensor_position(&from, 0, row, column);
            real first[LANES], second[LANES];
            load_square(first, at, from.stride[COLUMN], rows, columns);
            if (p->s != SCHEME_REAL)
                load_square(second, at + from.plane, from.stride[COLUMN], rows, columns);
            for (size_t i = 0; i < rows; i++) {
                prefetch(p, at + (i + LANES) * from.stride[COLUMN], from.plane);
                interval planes = interval_of(first[i], p->s == SCHEME_REAL ? first[i] : second[i]);
                pack_vector(p, packed_at(p->to, row + i, column), planes);
            }
        }
    }
}

FORMULA void pack_as(packer p, const tensor *from) {
    if (from->stride[COLUMN] == 1 || from->shape[COLUMN] == 1)
        pack_rows(&p, *from, 1);
    else if (from->stride[ROW] == 1)
        pack_squares(&p, *from);
    else
        pack_rows(&p, *from, from->stride[COLUMN]);
}

// Each call below is compiled into loops of its own. Training spends its time in the first three.
void KERNEL(pack)
(packed to, const tensor *from, scheme s, bool left, const fast_terms *terms) {
    const scheme tuned = HAS_BFLOAT16 ? SCHEME_BFLOAT16 : SCHEME_FAST;
    if (s == SCHEME_REAL)
        pack_as((packer){*terms, to, SCHEME_REAL, FORM_REAL, left}, from);
    else if (s == tuned && from->form == FORM_ENDS && left)
        pack_as((packer){*terms, to, tuned, FORM_ENDS, true}, from);
    else if (s == tuned && from->form == FORM_ENDS)
        pack_as((packer){*terms, to, tuned, FORM_ENDS, false}, from);
    else
        pack_as((packer){*terms, to, s, from->form, left}, from);
}
