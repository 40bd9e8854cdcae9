// The parts of a matrix product. pack.c turns blocks of the factors into planes that the inner
// loops stream, tiles.c multiplies those, and product.c holds the loops over blocks and threads.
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

// Needs FP_UPWARD. Lanes past the last column are filled with harmless numbers.
void KERNEL(pack)
(packed to, const tensor *from, scheme s, bool left, const fast_terms *terms);

// Multiplies a strip's worth of packed rows by `columns` packed columns over `depth` terms. Needs
// FP_UPWARD for SCHEME_EXACT, and otherwise rounding to nearest.
void KERNEL(multiply)
(scalar *strip, packed left, packed right, scheme s, size_t rows, size_t depth, size_t columns);

#endif
