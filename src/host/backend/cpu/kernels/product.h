// The parts of a matrix product. pack.c turns blocks of the factors into planes that the inner
// loops stream, tiles.c or sparse.c multiplies those, and product.c holds the loops over blocks and
// threads.
#ifndef DINN_CPU_PRODUCT_H
#define DINN_CPU_PRODUCT_H

#include "backend/cpu/cpu.h"
#include "backend/cpu/kernels/vector.h"
#include "base/util.h"
#include "interval/fp_mode.h"

#include "backend/forms.h"
#include "formulas/product.h"

#if defined(DINN_ISA_avx512) && DINN_BITS == 32
#define HAS_BFLOAT16 1
#else
#define HAS_BFLOAT16 0
#endif

// A tile of the result fills the registers: TILE_ROWS x TILE_VECTORS accumulators.
enum {
    TILE_ROWS = 6,
    TILE_VECTORS = VECTOR_BYTES == 64 ? 4 : 2,
    TILE_COLUMNS = TILE_VECTORS * LANES,
    STRIP_COLUMNS = 256, // the most columns that one thread packs at a time
};

typedef enum {
    SCHEME_REAL,     // one plane: the numbers
    SCHEME_EXACT,    // lower and upper ends
    SCHEME_FAST,     // the `mid`, `first` and `second` of formulas/product.h
    SCHEME_BFLOAT16, // `mid`, then `first` and `second` rounded up and paired in 32 bits
} scheme;

static inline size_t scheme_planes(scheme s) {
    return s == SCHEME_REAL ? 1 : s == SCHEME_FAST ? 3 : 2;
}

// Element (row, column) of plane p is at
//     p * plane + row * row_stride + column / TILE_COLUMNS * panel + column % TILE_COLUMNS.
// A left factor has whole rows, and a right one panels of TILE_COLUMNS columns.
typedef struct {
    scalar *numbers;
    size_t plane, row_stride, panel;
} packed;

// A strip holds TILE_ROWS rows of sums, STRIP_COLUMNS apart, in two planes: real; lower and upper;
// or midpoint and radius. Where the columns are few, further tiles of rows stand beside the first.
enum { STRIP_PLANE = TILE_ROWS * STRIP_COLUMNS };
typedef scalar strip_sums[2 * STRIP_PLANE];

static inline size_t strip_rows(size_t columns) {
    return STRIP_COLUMNS / round_up(columns, LANES) * TILE_ROWS;
}

// Needs FP_UPWARD. Lanes past the last column are filled with harmless numbers.
void KERNEL(pack)
(packed to, const tensor *from, scheme s, bool left, const fast_terms *terms);

// Multiplies a strip's worth of packed rows by `columns` packed columns over `depth` terms. Needs
// FP_UPWARD for SCHEME_EXACT, and otherwise rounding to nearest.
void KERNEL(multiply)
(scalar *strip, packed left, packed right, scheme s, size_t rows, size_t depth, size_t columns);

// Passing over zeros takes a load for each multiplication. It has been timed with AVX2 alone.
#define SKIPS_ZEROS (VECTOR_BYTES == 32)

// A bit for each of SET_TERMS terms of a row: whether it is not zero.
typedef uint64_t term_set;
enum { SET_TERMS = 64, SPARSE_VECTORS = 12, SPARSE_COLUMNS = SPARSE_VECTORS * LANES };

// Fills the sets of each row in turn. False if multiply_sparse would be no faster.
bool KERNEL(find_terms)
(term_set *sets, packed left, scheme s, size_t rows, size_t depth);
bool KERNEL(is_finite)
(const scalar *numbers, size_t count);
// As `multiply` does for SPARSE_COLUMNS columns, packed in whole rows, into as many strips as the
// rows fill.
void KERNEL(multiply_sparse)
(strip_sums *strips, packed left, const term_set *sets, packed right, scheme s, size_t rows,
 size_t depth);

#endif
