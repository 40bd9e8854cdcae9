#include "process/kernel.h"

#include "base/util.h"

enum { RUN = 256, PAIRS_FOR_THREADS = 1 << 16 };
// Beyond this the kernel is below 2^-70, and would only lead to subnormal numbers.
constexpr double FAR = 49.0;

dinn_status points_take(point_set *set, arena *memory, size_t count, size_t columns) {
    *set = (point_set){count, columns, count};
    TAKE(memory, set->values, count * columns);
    return DINN_OK;
}

dinn_status points_from_rows(point_set *set, arena *memory, const span *rows, size_t count,
                             size_t columns, const scaling *s, const size_t *order) {
    TRY(points_take(set, memory, count, columns));
    for (size_t i = 0; i < count; i++) {
        for (size_t c = 0; c < columns; c++) {
            double x = span_middle(rows[(order ? order[i] : i) * columns + c]);
            set->values[c * count + i] = s ? (x - s->shift[c]) / s->scale[c] : x;
        }
    }
    return DINN_OK;
}

// Of each point of `a` with one of `b`.
static void fill_run(double *restrict out, const double *sharpness, point_set a, point_set b,
                     size_t point) {
    memset(out, 0, a.count * sizeof *out);
    for (size_t c = 0; c < a.columns; c++) {
        const double *own = a.values + c * a.stride, other = b.values[c * b.stride + point],
                     factor = sharpness[c];
#pragma omp simd
        for (size_t i = 0; i < a.count; i++)
            out[i] += factor * (own[i] - other) * (own[i] - other);
    }
    for (size_t i = 0; i < a.count; i++)
        out[i] = out[i] > FAR ? 0 : exp(-out[i]);
}

static void fill(double *out, kernel k, point_set a, point_set b, bool square) {
#pragma omp parallel for schedule(dynamic, 8)                                                      \
    num_threads(k.threads) if (a.count * b.count > PAIRS_FOR_THREADS)
    for (size_t j = 0; j < b.count; j++) {
        for (size_t first = square ? j : 0; first < a.count; first += RUN)
            fill_run(out + j * a.count + first, k.sharpness,
                     points_slice(a, first, size_min(RUN, a.count - first)), b, j);
    }
}

void kernel_fill(double *out, kernel k, point_set a, point_set b) { fill(out, k, a, b, false); }

void kernel_fill_square(double *out, kernel k, point_set a, double extra) {
    fill(out, k, a, a, true);
    for (size_t i = 0; i < a.count; i++)
        out[i * (a.count + 1)] += extra;
}

// The slopes are `stride` apart.
static void add_run_slopes(double *slopes, size_t stride, const double *weights,
                           const double *sharpness, point_set a, point_set b, size_t point) {
    double terms[RUN];
    fill_run(terms, sharpness, a, b, point);
    for (size_t i = 0; i < a.count; i++)
        terms[i] *= weights[i];
    for (size_t c = 0; c < a.columns; c++) {
        const double *own = a.values + c * a.stride, other = b.values[c * b.stride + point];
        double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
        for (size_t i = 0; i < a.count; i++)
            sum += terms[i] * (own[i] - other) * (own[i] - other);
        slopes[c * stride] -= sum;
    }
}

dinn_status kernel_add_slopes(double *slopes, const double *weights, kernel k, point_set a,
                              point_set b, bool square) {
    SCRATCH(memory);
    double *parts; // by point of b, so that the order of the sum does not depend on the threads
    TAKE(&memory, parts, b.count * a.columns);
#pragma omp parallel for schedule(dynamic, 8)                                                      \
    num_threads(k.threads) if (a.count * b.count > PAIRS_FOR_THREADS)
    for (size_t j = 0; j < b.count; j++) {
        for (size_t first = square ? j : 0; first < a.count; first += RUN)
            add_run_slopes(parts + j * a.columns, 1, weights + j * a.count + first, k.sharpness,
                           points_slice(a, first, size_min(RUN, a.count - first)), b, j);
    }
    for (size_t at = 0; at < b.count * a.columns; at++)
        slopes[at % a.columns] += parts[at];
    return DINN_OK;
}

void kernel_apply_slopes(double *out, kernel k, point_set a, const double *w) {
    memset(out, 0, a.count * a.columns * sizeof *out);
#pragma omp parallel for schedule(dynamic, 8)                                                      \
    num_threads(k.threads) if (a.count * a.count > PAIRS_FOR_THREADS)
    for (size_t j = 0; j < a.count; j++) {
        for (size_t first = 0; first < a.count; first += RUN)
            add_run_slopes(out + j, a.count, w + first, k.sharpness,
                           points_slice(a, first, size_min(RUN, a.count - first)), a, j);
    }
}
