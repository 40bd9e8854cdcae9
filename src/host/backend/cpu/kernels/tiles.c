// The inner loops of the products. Every element is summed in order of its terms, whatever the
// tile.
#include "backend/cpu/kernels/product.h"

typedef real multiply_add(real a, real b, real sum);

typedef struct {
    scalar *sums; // rows are STRIP_COLUMNS apart
    const scalar *left, *right;
    size_t left_stride, right_stride, rows, depth, vectors;
    size_t sums_step; // from one tile of rows to the next
    bool accumulate;
} tile;

// `rows` and `vectors` are constants at every call, so that `sums` lives in registers.
FORMULA void multiply_tile(const tile *t, multiply_add *step, size_t rows, size_t vectors) {
    real sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (size_t r = 0; r < rows; r++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[r][v] =
                t->accumulate ? load_whole(t->sums + r * STRIP_COLUMNS + v * LANES) : lit(0);
        }
    }
    const scalar *left = t->left, *right = t->right, *end = left + t->depth;
    size_t stride = t->left_stride, right_stride = t->right_stride;
    for (; left < end; left++, right += right_stride) {
        real b[TILE_VECTORS];
        UNROLLED for (size_t v = 0; v < vectors; v++) { b[v] = load_whole(right + v * LANES); }
        UNROLLED for (size_t r = 0; r < rows; r++) {
            real a = lit(left[r * stride]);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[r][v] = step(a, b[v], sums[r][v]);
            }
        }
    }
    scalar *out = t->sums;
    UNROLLED for (size_t r = 0; r < rows; r++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            store_whole(out + r * STRIP_COLUMNS + v * LANES, sums[r][v]);
        }
    }
}

// The last rows are rounded up to an even number; the left factor has room for the one extra.
FORMULA void multiply_rows(tile t, multiply_add *step, size_t vectors) {
    for (; t.rows > 4; t.rows -= size_min(TILE_ROWS, t.rows)) {
        multiply_tile(&t, step, TILE_ROWS, vectors);
        t.left += TILE_ROWS * t.left_stride;
        t.sums += t.sums_step;
    }
    if (t.rows > 2)
        multiply_tile(&t, step, 4, vectors);
    else if (t.rows > 0)
        multiply_tile(&t, step, 2, vectors);
}

FORMULA void multiply_any(const tile *t, multiply_add *step) {
    if (t->vectors == TILE_VECTORS)
        multiply_rows(*t, step, TILE_VECTORS);
    else if (TILE_VECTORS > 3 && t->vectors == 3)
        multiply_rows(*t, step, 3);
    else if (TILE_VECTORS > 2 && t->vectors == 2)
        multiply_rows(*t, step, 2);
    else
        multiply_rows(*t, step, 1);
}

OPAQUE static void real_tile(const tile *t) { multiply_any(t, fused); }

#if HAS_BFLOAT16
#define BFLOAT16_CODE __attribute__((target("avx512bf16")))

// sum + a.first * b.first + a.second * b.second
BFLOAT16_CODE FORMULA real paired(real a, real b, real sum) {
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

BFLOAT16_CODE OPAQUE static void bfloat16_tile(const tile *t) { multiply_any(t, paired); }
#endif

OPAQUE static void exact_tile(const tile *t, size_t left_plane, size_t right_plane) {
    for (size_t v = 0; v < t->vectors; v++) {
        for (size_t r = 0; r < t->rows; r++) {
            const scalar *a = t->left + r * t->left_stride, *b = t->right + v * LANES;
            interval sum = interval_point(lit(0));
            for (size_t i = 0; i < t->depth; i++, a++, b += TILE_COLUMNS) {
                interval x = interval_of(lit(a[0]), lit(a[left_plane]));
                interval y = interval_of(load_whole(b), load_whole(b + right_plane));
                sum = interval_add(sum, interval_mul(x, y));
            }
            scalar *out =
                t->sums + r / TILE_ROWS * t->sums_step + r % TILE_ROWS * STRIP_COLUMNS + v * LANES;
            store_whole(out, sum.lo);
            store_whole(out + STRIP_PLANE, sum.hi);
        }
    }
}

void KERNEL(multiply)
(scalar *strip, packed left, packed right, scheme s, size_t rows, size_t depth, size_t columns) {
    size_t passes = s == SCHEME_EXACT ? 1 : scheme_planes(s);
    for (size_t p = 0; p < passes; p++) {
        scalar *sums = strip + size_min(p, 1) * STRIP_PLANE;
        for (size_t column = 0; column < columns; column += TILE_COLUMNS) {
            tile t = {
                .sums = sums + column,
                .left = left.numbers + p * left.plane,
                .right = right.numbers + p * right.plane + column / TILE_COLUMNS * right.panel,
                .left_stride = left.row_stride,
                .right_stride = right.row_stride,
                .rows = rows,
                .depth = depth,
                .vectors = size_min(TILE_VECTORS, divide_up(columns - column, LANES)),
                .sums_step = round_up(columns, LANES),
                .accumulate = p == 2,
            };
            if (s == SCHEME_EXACT)
                exact_tile(&t, left.plane, right.plane);

#if HAS_BFLOAT16
            else if (s == SCHEME_BFLOAT16 && p == 1)
                bfloat16_tile(&t);
#endif
            else
                real_tile(&t);
        }
    }
}
