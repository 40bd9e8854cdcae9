// Titsias's variational bound, for n rows, m inducing points and T targets, with g the ratio and s
// the signal's variance:
//
//   L L^T = Rmm + jitter     A = L^-1 Rmn     B = I + A A^T / g     c = B^-1 A y / g     w = L^-T c
//   value = -(nT/2) log(2 pi s g) - (T/2) log|B| - (y.y - c.Ay) / (2 s g) - T (n - tr A A^T) / (2g)
//
// With M = T (I - B^-1) - c c^T / s, its derivatives are
//
//   by Rmn:  (L^-T M A + w y^T / s) / g
//   by Rmm:  L^-T (M - T A A^T / g) L^-1 / 2
#include "base/util.h"
#include "process/likelihood.h"
#include "process/openblas.h"
#include "process/process.h"

enum { BLOCK_ROWS = 2048 };

dinn_status inducing_choose(point_set chosen, kernel k, point_set candidates) {
    SCRATCH(memory);
    double *matrix;
    size_t *order;
    TAKE(&memory, matrix, candidates.count * candidates.count);
    TAKE(&memory, order, candidates.count);
    kernel_fill_square(matrix, k, candidates, 0);
    TRY(cholesky_pivots(order, matrix, candidates.count));
    for (size_t c = 0; c < chosen.columns; c++) {
        for (size_t i = 0; i < chosen.count; i++)
            chosen.values[c * chosen.stride + i] =
                candidates.values[c * candidates.stride + order[i]];
    }
    return DINN_OK;
}

dinn_status inducing_open(inducing_sums *s, arena *memory, point_set points, size_t targets) {
    *s = (inducing_sums){points, targets};
    double **squares[] = {&s->factor, &s->moments, &s->inner};
    for (size_t i = 0; i < COUNT_OF(squares); i++)
        TAKE(memory, *squares[i], points.count * points.count);
    TAKE(memory, s->projected, points.count * targets);
    TAKE(memory, s->solved, points.count * targets);
    return DINN_OK;
}

bool inducing_begin(inducing_sums *s, kernel k) {
    s->rows = 0;
    s->squares = 0;
    kernel_fill_square(s->factor, k, s->points, INDUCING_JITTER);
    return cholesky(s->factor, s->points.count);
}

void inducing_add(inducing_sums *s, kernel k, point_set x, point_set y, double *room) {
    size_t m = s->points.count;
    kernel_fill(room, k, s->points, x);
    triangle_solve(room, s->factor, false, m, x.count);
    add_square(s->moments, s->rows > 0, 1, room, m, x.count);
    add_product(s->projected, s->rows > 0, 1, room, y.values, false, y.stride, m, x.count,
                s->targets);
    for (size_t t = 0; t < s->targets; t++)
        s->squares += dot_product(y.values + t * y.stride, y.values + t * y.stride, y.count);
    s->rows += x.count;
}

static double trace(const double *a, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i * (n + 1)];
    return sum;
}

void inducing_conclude(likelihood *l, double enough, covariance c, const inducing_sums *s) {
    size_t m = s->points.count, count = m * s->targets;
    double n = (double)s->rows, targets = (double)s->targets, g = c.ratio;
    for (size_t at = 0; at < m * m; at++)
        s->inner[at] = s->moments[at] / g + (at % (m + 1) == 0);
    l->value = -INFINITY;
    if (!cholesky(s->inner, m))
        return;
    for (size_t at = 0; at < count; at++)
        s->solved[at] = s->projected[at] / g;
    triangle_solve(s->solved, s->inner, false, m, s->targets);
    triangle_solve(s->solved, s->inner, true, m, s->targets);
    double squares = fmax(s->squares - dot_product(s->solved, s->projected, count), 0) / g,
           unexplained = targets * (n - trace(s->moments, m)) / (2 * g);
    likelihood_set(l, c, s->rows * s->targets, squares,
                   targets / 2 * (n * log(g) + cholesky_log_determinant(s->inner, m)) +
                       unexplained);
    if (!(l->value >= enough))
        return;
    // All of it but the part in B^-1.
    l->ratio_slope =
        l->signal_slope - dot_product(s->solved, s->solved, count) / (2 * l->signal) + unexplained;
    memcpy(l->weights, s->solved, count * sizeof *s->solved);
    triangle_solve(l->weights, s->factor, true, m, s->targets);
}

// `a` is A.
static dinn_status add_slopes(likelihood *l, covariance c, const inducing_sums *s, point_set x,
                              point_set y, const double *a) {
    SCRATCH(memory);
    size_t m = s->points.count;
    double targets = (double)s->targets, g = c.ratio, *matrix, *other, *block;
    RESERVE(&memory, matrix, m * m);
    RESERVE(&memory, other, m * m);
    RESERVE(&memory, block, m * size_min(BLOCK_ROWS, x.count));
    memcpy(matrix, s->inner, m * m * sizeof *matrix);
    cholesky_invert(matrix, m);
    l->ratio_slope += targets / 2 * ((double)m - trace(matrix, m));
    add_square(matrix, -targets, -1 / l->signal, s->solved, m, s->targets);
    for (size_t at = 0; at < m * m; at++) {
        matrix[at] += at % (m + 1) ? 0 : targets;
        other[at] = matrix[at] - targets * s->moments[at] / g;
    }
    mirror(matrix, m);
    mirror(other, m);

    triangle_solve(matrix, s->factor, true, m, m);
    for (size_t first = 0; first < x.count; first += BLOCK_ROWS) {
        size_t rows = size_min(BLOCK_ROWS, x.count - first);
        add_product(block, 0, 1 / g, matrix, a + first * m, false, m, m, m, rows);
        add_product(block, 1, 1 / (g * l->signal), l->weights, y.values + first, true, y.stride, m,
                    s->targets, rows);
        TRY(kernel_add_slopes(l->slopes, block, c.k, s->points, points_slice(x, first, rows),
                              false));
    }

    triangle_solve(other, s->factor, true, m, m);
    for (size_t at = 0; at < m * m; at++)
        matrix[at] = other[at % m * m + at / m];
    triangle_solve(matrix, s->factor, true, m, m);
    return kernel_add_slopes(l->slopes, matrix, c.k, s->points, s->points, true);
}

dinn_status inducing_likelihood(likelihood *l, double enough, covariance c, inducing_sums *s,
                                point_set x, point_set y, double *room) {
    l->value = -INFINITY;
    if (!inducing_begin(s, c.k))
        return DINN_OK;
    inducing_add(s, c.k, x, y, room);
    inducing_conclude(l, enough, c, s);
    if (!(l->value >= enough) || isinf(l->value) || !l->slopes)
        return DINN_OK;
    memset(l->slopes, 0, x.columns * sizeof *l->slopes);
    return add_slopes(l, c, s, x, y, room);
}
