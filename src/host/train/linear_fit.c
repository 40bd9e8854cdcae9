// Conjugate gradients on the normal equations, in the network's units, without forming them.
#include "train/linear_fit.h"

#include "base/util.h"

enum { MOST_ROUNDS = 100 };
constexpr double RIDGE = 1e-8;

// A row's features with a 1 appended, and then its target.
static void read_row(double *x, const dinn_model *model, size_t target, examples e, size_t row) {
    size_t n = model->input.count;
    for (size_t i = 0; i < n; i++)
        x[i] =
            (span_middle(e.features[row * n + i]) - model->input.shift[i]) / model->input.scale[i];
    x[n] = 1;
    x[n + 1] =
        (span_middle(e.targets[row * model->output.count + target]) - model->output.shift[target]) /
        model->output.scale[target];
}

// out = the mean of x * (x . v), where v has `length` elements and out has n.
static void apply_moments(double *out, const double *rows, size_t count, size_t n, const double *v,
                          size_t length) {
    for (size_t i = 0; i < n; i++)
        out[i] = RIDGE * v[i];
    for (const double *x = rows; x < rows + count * (n + 1); x += n + 1) {
        double along = dot_product(x, v, length) / (double)count;
#pragma omp simd
        for (size_t i = 0; i < n; i++)
            out[i] += along * x[i];
    }
}

dinn_status linear_fit_error(double *rmse, arena *memory, const dinn_model *model, size_t target,
                             examples training, examples test) {
    size_t n = model->input.count + 1, count = training.rows;
    double *rows, *weights, *residual, *way, *moved;
    TAKE(memory, rows, count * (n + 1));
    TAKE(memory, weights, 4 * (n + 1));
    residual = weights + n + 1;
    way = residual + n + 1;
    moved = way + n + 1;
    for (size_t i = 0; i < count; i++)
        read_row(rows + i * (n + 1), model, target, training, i);
    weights[n] = 1;
    apply_moments(residual, rows, count, n, weights, n + 1);
    double size = dot_product(residual, residual, n), before = INFINITY;
    for (size_t round = 0; round < MOST_ROUNDS && size > 1e-20; round++) {
        for (size_t i = 0; i < n; i++)
            way[i] = residual[i] + size / before * way[i];
        apply_moments(moved, rows, count, n, way, n);
        double step = size / dot_product(way, moved, n);
        for (size_t i = 0; i < n; i++) {
            weights[i] += step * way[i];
            residual[i] -= step * moved[i];
        }
        before = size;
        size = dot_product(residual, residual, n);
    }
    double squares = 0;
    weights[n] = -1;
    for (size_t row = 0; row < test.rows; row++) {
        read_row(rows, model, target, test, row);
        squares += pow(dot_product(rows, weights, n + 1), 2);
    }
    *rmse = sqrt(squares / (double)test.rows) * fabs(model->output.scale[target]);
    return DINN_OK;
}
