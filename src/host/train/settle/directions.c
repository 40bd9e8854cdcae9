// No guarantee depends on the directions being eigenvectors. Power iteration finds the few that are
// wanted, and unlike a threaded library gives the same bits at any thread count.
#include "train/settle/directions.h"

#include <string.h>

#include "base/random.h"
#include "base/util.h"
#include "interval/format.h"

enum { PASS_ROWS = 512, ITERATIONS = 100, MOST_CHOSEN = 8 };
constexpr double CARRIED_SHARE = 0.9;
// A direction with less of the leading one's eigenvalue than this is rounding noise.
constexpr double LEAST_EIGENVALUE = 1e-9;

typedef struct {
    network net;
    tape t;
    tensor features, extended, sums;
} moment_pass;

static dinn_status add_moments(void *context, examples page, size_t unused) {
    const moment_pass *m = context;
    const dinn_model *model = m->net.model;
    dinn_backend *backend = m->net.backend;
    for (size_t first = 0; first < page.rows; first += PASS_ROWS) {
        size_t count = size_min(PASS_ROWS, page.rows - first);
        tensor x = tensor_first_rows(m->features, count), h = tensor_first_rows(m->extended, count);
        TRY(fill_scaled(x, backend, &model->input, page.features + first * model->input.count));
        network_forward(&m->net, &m->t, x);
        RUN_MAP(backend, MAP_COPY, {tensor_slice(h, COLUMN, 0, h.shape[COLUMN] - 1)},
                {tape_input(&m->net, &m->t, model->layer_count - 1, x)});
        RUN_PRODUCT(backend, m->sums, tensor_transposed(h), h, m->sums);
    }
    return DINN_OK;
}

// Sums, which are length x length.
static dinn_status second_moments(span *moments, tensor_pool *pool, const training_run *run,
                                  size_t length) {
    const dinn_model *model = run->model;
    size_t most = size_min(run->training.count, PASS_ROWS);
    moment_pass m;
    TRY(network_open(&m.net, pool, model, DINN_FLOAT64, FORM_REAL, DINN_PRODUCT_FAST));
    TRY(tape_open(&m.t, pool, &m.net, most));
    m.features = pool_matrix(pool, DINN_FLOAT64, FORM_REAL, most, model->input.count);
    m.extended = pool_matrix(pool, DINN_FLOAT64, FORM_REAL, most, length);
    m.sums = pool_matrix(pool, DINN_FLOAT64, FORM_REAL, length, length);
    tensor one = pool_intervals(pool, DINN_FLOAT64, 1, 1, &(span){1, 1});
    TRY(pool->status);
    RUN_MAP(run->backend, MAP_COPY, {m.extended}, {tensor_broadcast(one, m.extended)});
    TRY(row_set_visit(run->training, WITH_FEATURES, add_moments, &m));
    return pool_read(pool, moments, m.sums);
}

// Leaves vector `which` as `from` without the earlier vectors, at length 1. Returns the length it
// had.
static double orthonormalise(directions *d, size_t which, double *from) {
    for (int round = 0; round < 2; round++) {
        for (const double *v = d->vectors; v < d->vectors + which * d->length; v += d->length) {
            double along = dot_product(from, v, d->length);
            for (size_t i = 0; i < d->length; i++)
                from[i] -= along * v[i];
        }
    }
    double size = sqrt(dot_product(from, from, d->length));
    for (size_t i = 0; i < d->length; i++)
        d->vectors[which * d->length + i] = from[i] / size;
    return size;
}

// Whether the directions so far hold enough of each output's mean square.
static bool carry_outputs(const directions *d, const dinn_model *model, const double *moments,
                          double *weights) {
    const layer *last = &model->layers[model->layer_count - 1];
    size_t n = d->length;
    for (size_t t = 0; t < last->outputs; t++) {
        double whole = 0, carried = 0;
        memcpy(weights, model->parameters + last->weights + t * last->inputs,
               last->inputs * sizeof *weights);
        weights[n - 1] = model->parameters[last->biases + t];
        for (size_t i = 0; i < n; i++)
            whole += weights[i] * dot_product(moments + i * n, weights, n);
        for (size_t j = 0; j < d->count; j++)
            carried += d->eigenvalues[j] * pow(dot_product(d->vectors + j * n, weights, n), 2);
        if (carried < CARRIED_SHARE * whole)
            return false;
    }
    return true;
}

dinn_status find_directions(directions *d, tensor_pool *pool, const training_run *run,
                            size_t wanted) {
    const dinn_model *model = run->model;
    size_t n = d->length = model->layers[model->layer_count - 1].inputs + 1,
           most = size_min(wanted ? wanted : MOST_CHOSEN, n);
    span *sums;
    double *moments, *next;
    TAKE(&pool->host, sums, n * n);
    TAKE(&pool->host, moments, n * n);
    TAKE(&pool->host, next, n);
    TAKE(&pool->host, d->vectors, most * n);
    TAKE(&pool->host, d->eigenvalues, most);
    TRY(second_moments(sums, pool, run, n));
    for (size_t i = 0; i < n * n; i++)
        moments[i] = sums[i].lower / (double)run->training.count;
    for (d->count = 0; d->count < most; d->count++) {
        if (!wanted && d->count > 0 && carry_outputs(d, model, moments, next))
            break;
        double *v = d->vectors + d->count * n, *eigenvalue = &d->eigenvalues[d->count];
        for (size_t i = 0; i < n; i++)
            v[i] = random_normal(d->count, i);
        for (int round = 0; round < ITERATIONS; round++) {
            for (size_t i = 0; i < n; i++)
                next[i] = dot_product(moments + i * n, v, n);
            *eigenvalue = orthonormalise(d, d->count, next);
        }
        if (!(*eigenvalue > LEAST_EIGENVALUE * d->eigenvalues[0]) || !isfinite(*eigenvalue))
            break;
    }
    for (size_t i = 0; i < d->count * n; i++)
        d->vectors[i] = narrowed(d->vectors[i], model->precision);
    const dinn_team *team = &run->options.team;
    TRY(team_agree(team, &d->count, sizeof d->count));
    TRY(team_agree(team, d->eigenvalues, d->count * sizeof *d->eigenvalues));
    return team_agree(team, d->vectors, d->count * n * sizeof *d->vectors);
}
