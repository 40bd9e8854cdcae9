// The inner loop for a left factor that is largely zeros, as a ReLU's values and gradients are. It
// takes a row at a time and passes over them. The other terms are summed in the order that tiles.c
// has, so with a finite right factor the sums are the same, but for the sign of a zero.
#include "backend/cpu/kernels/product.h"

#if SKIPS_ZEROS

// Each term needs a load here, so passing over fewer than this share would gain nothing.
constexpr double LEAST_ZEROS = 0.35;

// The middle plane of three is the size of the first, so it need not be read.
bool KERNEL(find_terms)
(term_set *sets, packed left, scheme s, size_t rows, size_t depth) {
    size_t count = 0, last = (scheme_planes(s) - 1) * left.plane;
    for (size_t row = 0; row < rows; row++, left.numbers += left.row_stride) {
        for (size_t first = 0; first < depth; first += SET_TERMS) {
            term_set set = 0;
            size_t length = size_min(SET_TERMS, depth - first);
            for (size_t i = 0; i < length; i += LANES) {
                const scalar *at = left.numbers + first + i;
                size_t lanes = size_min(LANES, length - i);
                mask counts =
                    (load_lanes(at, 1, lanes) != 0) | (load_lanes(at + last, 1, lanes) != 0);
                set |= (term_set)X86(movemask)((real)counts) << i;
            }
            count += (size_t)__builtin_popcountll(*sets++ = set);
        }
        // A factor with few zeros in its first rows is not worth reading on.
        if (row == TILE_ROWS && (double)count > (1 - LEAST_ZEROS / 2) * (double)((row + 1) * depth))
            return false;
    }
    return (double)count <= (1 - LEAST_ZEROS) * (double)(rows * depth);
}

bool KERNEL(is_finite)
(const scalar *numbers, size_t count) {
    mask all = ~(mask){};
    for (size_t i = 0; i < count; i += LANES)
        all &= below(absolute(load_whole(numbers + i)), lit(INFINITY));
    return X86(movemask)((real)all) == (1 << LANES) - 1;
}

OPAQUE static void add_terms(scalar *out, bool accumulate, term_set set, const scalar *left,
                             const scalar *right) {
    real sums[SPARSE_VECTORS];
    UNROLLED for (size_t v = 0; v < SPARSE_VECTORS; v++) {
        sums[v] = accumulate ? load_whole(out + v * LANES) : lit(0);
    }
    for (; set; set &= set - 1) {
        size_t term = (size_t)__builtin_ctzll(set);
        real a = lit(left[term]);
        const scalar *b = right + term * SPARSE_COLUMNS;
        __asm__("" : "+r"(b)); // or the compiler keeps a pointer for each vector
        UNROLLED for (size_t v = 0; v < SPARSE_VECTORS; v++) {
            sums[v] = fused(a, load_whole(b + v * LANES), sums[v]);
        }
    }
    UNROLLED for (size_t v = 0; v < SPARSE_VECTORS; v++) { store_whole(out + v * LANES, sums[v]); }
}

// The part of the right factor that one set of terms picks from stays in the first-level cache.
void KERNEL(multiply_sparse)
(strip_sums *strips, packed left, const term_set *sets, packed right, scheme s, size_t rows,
 size_t depth) {
    size_t sets_in_row = divide_up(depth, SET_TERMS), height = strip_rows(SPARSE_COLUMNS);
    for (size_t p = 0; p < scheme_planes(s); p++) {
        for (size_t first = 0; first < depth; first += SET_TERMS) {
            for (size_t row = 0; row < rows; row++) {
                size_t place =
                    row % TILE_ROWS * STRIP_COLUMNS + row % height / TILE_ROWS * SPARSE_COLUMNS;
                add_terms(strips[row / height] + size_min(p, 1) * STRIP_PLANE + place,
                          first || p == 2, sets[row * sets_in_row + first / SET_TERMS],
                          left.numbers + p * left.plane + row * left.row_stride + first,
                          right.numbers + p * right.plane + first * SPARSE_COLUMNS);
            }
        }
    }
}

#endif
