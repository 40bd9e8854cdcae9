// With K = R + ratio * I and the weights w = K^-1 y, the derivative of the value by K is (w w^T /
// signal - targets * K^-1) / 2.
#include "base/util.h"
#include "process/likelihood.h"
#include "process/openblas.h"

// With v = (a derivative of K) * w, an element is v^T K^-1 v' / (2 signal). It is the mean of the
// observed and the expected curvature, less terms that vanish on average, and takes no n^3
// operations.
static dinn_status find_information(likelihood *l, covariance c, point_set x, point_set y,
                                    const double *factor) {
    SCRATCH(memory);
    size_t n = x.count, count = x.columns + 2;
    double *v;
    TAKE(&memory, v, n * count);
    memset(l->information, 0, count * count * sizeof *l->information);
    for (size_t t = 0; t < y.columns; t++) {
        const double *w = l->weights + t * n;
        kernel_apply_slopes(v, c.k, x, w);
        for (size_t i = 0; i < n; i++) {
            v[x.columns * n + i] = c.ratio * w[i];
            v[(x.columns + 1) * n + i] = y.values[t * y.stride + i];
        }
        triangle_solve(v, factor, false, n, count);
        for (size_t at = 0; at < count * count; at++)
            l->information[at] +=
                dot_product(v + at / count * n, v + at % count * n, n) / (2 * l->signal);
    }
    return DINN_OK;
}

dinn_status exact_likelihood(likelihood *l, double enough, covariance c, point_set x, point_set y,
                             double *room) {
    SCRATCH(memory);
    size_t n = x.count, targets = y.columns;
    double *w;
    TAKE(&memory, w, n * targets);
    l->value = -INFINITY;
    kernel_fill_square(room, c.k, x, c.ratio);
    if (!cholesky(room, n))
        return DINN_OK;
    for (size_t t = 0; t < targets; t++)
        memcpy(w + t * n, y.values + t * y.stride, n * sizeof *w);
    triangle_solve(w, room, false, n, targets);
    likelihood_set(l, c, n * targets, dot_product(w, w, n * targets),
                   (double)targets / 2 * cholesky_log_determinant(room, n));
    if (!(l->value >= enough))
        return DINN_OK;
    triangle_solve(w, room, true, n, targets);
    memcpy(l->weights, w, n * targets * sizeof *w);
    if (!l->slopes)
        return DINN_OK;

    if (l->information)
        TRY(find_information(l, c, x, y, room));
    cholesky_invert(room, n);
    add_square(room, -(double)targets, 1 / l->signal, w, n, targets);
    l->ratio_slope = 0;
    for (size_t i = 0; i < n; i++)
        l->ratio_slope += c.ratio / 2 * room[i * (n + 1)];
    memset(l->slopes, 0, x.columns * sizeof *l->slopes);
    return kernel_add_slopes(l->slopes, room, c.k, x, x, true);
}
