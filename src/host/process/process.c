#include "process/process.h"

#include <omp.h>

#include "base/util.h"
#include "process/openblas.h"

enum { BLOCK_NUMBERS = 1 << 22 };

dinn_status process_create(dinn_model *model, size_t points, bool inducing) {
    arena *memory = &model->memory;
    gaussian_process *g;
    TAKE(memory, g, 1);
    *g = (gaussian_process){.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(arena_defer(memory, arena_release, &g->memory));
    TRY(points_take(&g->points, memory, points, model->input.count));
    TRY(points_take(&g->weights, memory, points, model->output.count));
    TAKE(memory, g->bandwidths, model->input.count);
    if (inducing)
        TAKE(memory, g->inner, points * points);
    model->process = g;
    model->precision = DINN_FLOAT64;
    return DINN_OK;
}

// It would take hundreds of megabytes in a file, and takes under a second here.
static dinn_status find_factor(gaussian_process *g, kernel k) {
    size_t count = g->points.count;
    double *factor;
    if (g->factor)
        return DINN_OK;
    TAKE(&g->memory, factor, count * count);
    kernel_fill_square(factor, k, g->points,
                       g->inner ? INDUCING_JITTER : g->noise_variance / g->signal_variance);
    if (!cholesky(factor, count))
        return BAD_INPUT(
            "the model's noise variance is too small for its kernel matrix to be factorised");
    g->factor = factor;
    return DINN_OK;
}

// With v = L^-1 r, the share of the signal's variance that is left is 1 - |v|^2, and with inducing
// points also |inner^-1 v|^2.
static void find_deviations(double *out, double *r, const gaussian_process *g, size_t rows) {
    size_t count = g->points.count, targets = g->weights.columns;
    triangle_solve(r, g->factor, false, count, rows);
    for (size_t row = 0; row < rows; row++)
        out[row * targets] = fmax(1 - dot_product(r + row * count, r + row * count, count), 0);
    if (g->inner)
        triangle_solve(r, g->inner, false, count, rows);
    for (size_t row = 0; row < rows; row++) {
        double share = out[row * targets] +
                       (g->inner ? dot_product(r + row * count, r + row * count, count) : 0);
        for (size_t t = 0; t < targets; t++)
            out[row * targets + t] = sqrt(g->signal_variance * share + g->noise_variance);
    }
}

dinn_status process_moments(double *means, double *deviations, gaussian_process *g, point_set x,
                            int threads) {
    SCRATCH(memory);
    size_t count = g->points.count, targets = g->weights.columns,
           most = size_min(divide_up(BLOCK_NUMBERS, count), x.count);
    double *sharpness, *r;
    TAKE(&memory, sharpness, x.columns);
    RESERVE(&memory, r, most * count);
    for (size_t c = 0; c < x.columns; c++)
        sharpness[c] = 1 / (g->bandwidths[c] * g->bandwidths[c]);
    kernel k = {sharpness, threads};
    if (deviations) {
        TRY(openblas_load(threads));
        pthread_mutex_lock(&g->lock);
        dinn_status status = find_factor(g, k);
        pthread_mutex_unlock(&g->lock);
        TRY(status);
    }
    for (size_t first = 0; first < x.count; first += most) {
        size_t rows = size_min(most, x.count - first);
        kernel_fill(r, k, g->points, points_slice(x, first, rows));
#pragma omp parallel for num_threads(threads)
        for (size_t at = 0; at < rows * targets; at++)
            means[first * targets + at] = dot_product(
                r + at / targets * count, g->weights.values + at % targets * count, count);
        if (deviations)
            find_deviations(deviations + first * targets, r, g, rows);
    }
    return DINN_OK;
}
