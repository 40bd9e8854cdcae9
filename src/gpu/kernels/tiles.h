// Large products that rest on IEEE 754 alone: tiles of both factors pass through shared memory.
#ifndef DINN_GPU_TILES_H
#define DINN_GPU_TILES_H

#include "gpu/kernels/sums.h"

enum {
    TILE_DEPTH = DEEPEST_TILE * 32 / DINN_BITS,
    THREADS_ABREAST = TILE_SIDE / THREAD_SIDE,
};

// The padding spreads a line's terms over the banks, and keeps a thread's numbers aligned.
typedef struct {
    ALIGNED(16) scalar planes[3][TILE_DEPTH][TILE_SIDE + THREAD_SIDE];
} tile;

// A line is a row of the left factor or a column of the right one. Neighbouring threads read
// neighbouring numbers, and what lies beyond the factor counts as zero.
FORMULA void fill_tile(SHARED tile *to, scheme s, bool left, const tensor *from, place corner,
                       size_t first_term, fast_terms terms) {
    int line_axis = left ? ROW : COLUMN, term_axis = left ? COLUMN : ROW;
    bool by_terms = from->stride[term_axis] == 1;
    UNROLLED for (unsigned round = 0; round < TILE_SIDE * TILE_DEPTH / BLOCK_THREADS; round++) {
        unsigned i = round * BLOCK_THREADS + THREAD(x);
        unsigned line = by_terms ? i / TILE_DEPTH : i % TILE_SIDE;
        unsigned term = by_terms ? i % TILE_DEPTH : i / TILE_SIDE;
        size_t at = (left ? corner.row : corner.column) + line, depth = first_term + term;
        place p = left ? place_of(corner.batch, at, depth) : place_of(corner.batch, depth, at);
        fast_factors f = no_factors();
        if (at < from->shape[line_axis] && depth < from->shape[term_axis])
            f = factors_at(s, left, from, spot_of(from, p), terms);
        to->planes[0][term][line] = f.mid;
        if (s != SCHEME_REAL)
            to->planes[1][term][line] = f.first;
        if (s == SCHEME_FAST)
            to->planes[2][term][line] = f.second;
    }
}

FORMULA fast_factors tile_factors(SHARED const tile *t, unsigned term, unsigned line) {
    fast_factors f = {t->planes[0][term][line], t->planes[1][term][line], t->planes[2][term][line]};
    return f;
}

#define FOR_EACH_OWN(i) UNROLLED for (unsigned i = 0; i < THREAD_SIDE * THREAD_SIDE; i++)

FORMULA void multiply_tile(const product_arguments *job, scheme s, place corner, SHARED tile *left,
                           SHARED tile *right) {
    fast_terms terms = unpack_terms(&job->terms);
    const size_t *shape = job->after.out.shape;
    unsigned row = THREAD(x) / THREADS_ABREAST * THREAD_SIDE;
    unsigned column = THREAD(x) % THREADS_ABREAST * THREAD_SIDE;
    bool active = corner.row + row < shape[ROW] && corner.column + column < shape[COLUMN];
    partial_sum sums[THREAD_SIDE * THREAD_SIDE];
    FOR_EACH_OWN (i)
        sums[i] = empty_sum();

    size_t k = job->fold.terms;
    for (size_t start = 0; start < k; start += job->block) {
        size_t count = k - start < job->block ? k - start : job->block;
        for (size_t first = start; first < start + count; first += TILE_DEPTH) {
            fill_tile(left, s, true, &job->a, corner, first, terms);
            fill_tile(right, s, false, &job->b, corner, first, terms);
            BARRIER();
            SEVERAL_AT_ONCE for (unsigned term = 0; active && term < TILE_DEPTH; term++) {
                FOR_EACH_OWN (i)
                    add_term(s, &sums[i], tile_factors(left, term, row + i / THREAD_SIDE),
                             tile_factors(right, term, column + i % THREAD_SIDE));
            }
            BARRIER();
        }
        FOR_EACH_OWN (i)
            end_block(s, &sums[i], terms, (int)count);
    }

    FOR_EACH_OWN (i) {
        place p = place_of(corner.batch, corner.row + row + i / THREAD_SIDE,
                           corner.column + column + i % THREAD_SIDE);
        if (p.row < shape[ROW] && p.column < shape[COLUMN])
            write_sum(&job->after, p, sums[i].total, s == SCHEME_REAL);
    }
}

// The grid is one line with a block for each tile. No map follows.
FORMULA void multiply_by_tiles(const product_arguments *job, scheme s, SHARED tile *both) {
    const size_t *shape = job->after.out.shape;
    unsigned across = (unsigned)((shape[COLUMN] + TILE_SIDE - 1) / TILE_SIDE);
    unsigned down = (unsigned)((shape[ROW] + TILE_SIDE - 1) / TILE_SIDE);
    size_t row = BLOCK(x) / across % down, column = BLOCK(x) % across;
    multiply_tile(job, s, place_of(BLOCK(x) / across / down, row * TILE_SIDE, column * TILE_SIDE),
                  &both[0], &both[1]);
}

KERNEL(tiles_real, product, PER_BLOCK tile both[2]; multiply_by_tiles(&job, SCHEME_REAL, both))
KERNEL(tiles_exact, product, PER_BLOCK tile both[2]; multiply_by_tiles(&job, SCHEME_EXACT, both))
KERNEL(tiles_fast, product, PER_BLOCK tile both[2]; multiply_by_tiles(&job, SCHEME_FAST, both))

#endif
