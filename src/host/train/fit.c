// An evaluation costs the cube of the rows, so the hyperparameters are first found on a few
// hundred, from several starts, and then on twice as many again and again. Few evaluations are left
// for all the rows.
#include "train/fit.h"

#include "base/machine.h"
#include "base/random.h"
#include "base/util.h"
#include "process/ascent.h"
#include "process/coordinates.h"
#include "process/openblas.h"
#include "process/process.h"

enum {
    MOST_EXACT_ROWS = 6000, // by default
    DEFAULT_INDUCING_POINTS = 1000,
    MOST_FIRST_ROWS = 700,
    // With inducing points: the most rows that are fitted exactly on the way, that decide the
    // hyperparameters, and that are summed at a time.
    MOST_ROWS_ON_THE_WAY = 2000,
    MOST_DECIDING_ROWS = 20000,
    SUMMED_ROWS = 4096,
    LEAST_CANDIDATES = 3000,
    TIMED_ROWS = 1000,
};
// In the log likelihood.
#define ROUGH 0.02
#define FINE 1e-6
#define CANNOT_FACTORISE()                                                                         \
    BAD_INPUT("the kernel matrix cannot be factorised; raise model.noise_variance")

typedef struct {
    const training_run *run;
    size_t index, evaluations;
    arena memory;
    coordinates c;
    point_set x, y; // shuffled, with the rows that repeat another last
    size_t distinct;
    size_t rows; // the first so many count
    inducing_sums sums;
    bool induces; // by now
    double *room;
    likelihood tried, best;
} fitter;

static size_t deciding_rows(const training_run *run) {
    size_t rows = run->training.count,
           most = size_max(MOST_DECIDING_ROWS, 4 * run->model->process->points.count);
    return run->model->process->inner ? divide_up(rows, divide_up(rows, most)) : rows;
}

static size_t candidates_for(size_t points, size_t rows) {
    return size_min(size_max(2 * points, LEAST_CANDIDATES), rows);
}

static double bytes_for(size_t points, size_t rows, bool inducing) {
    double m = (double)points, candidates = (double)candidates_for(points, rows);
    return sizeof(double) *
           (inducing
                ? m * (6 * m + (double)size_min(rows, size_max(MOST_DECIDING_ROWS, 4 * points))) +
                      candidates * candidates
                : m * m);
}

dinn_status fit_set_up(const training_run *run) {
    size_t rows = run->training.count, asked = run->recipe->model.process.inducing_points;
    size_t points = asked != AUTOMATIC_COUNT ? asked
                    : rows > MOST_EXACT_ROWS ? DEFAULT_INDUCING_POINTS
                                             : 0;
    bool inducing = points > 0;
    points = inducing ? size_min(points, rows) : rows;
    if (team_size(&run->options.team) > 1)
        return BAD_INPUT("a Gaussian process is fitted by one process; start it without a "
                         "launcher, or with --no-mpi");
    if (bytes_for(points, rows, inducing) > (double)machine_memory())
        return BAD_INPUT("model.inducing_points: a Gaussian process of %zu points needs %.0f MiB, "
                         "and this process may have %.0f; use fewer points",
                         points, mebibytes(bytes_for(points, rows, inducing)),
                         mebibytes((double)machine_memory()));
    TRY(openblas_load(process_threads(run->backend)));
    return process_create(run->model, points, inducing);
}

static dinn_status check_goes_on(const fitter *f) {
    const dinn_train_options *o = &f->run->options;
    return !o->should_stop || !o->should_stop(o->context)
               ? DINN_OK
               : FAIL(DINN_STOPPED,
                      "stopped in stage %zu; a Gaussian process's fit has no checkpoint",
                      f->index + 1);
}

static dinn_status evaluate(double *value, double *gradient, const double *at, double enough,
                            void *context) {
    fitter *f = context;
    covariance c = coordinates_covariance(&f->c, at);
    point_set x = points_slice(f->x, 0, f->rows), y = points_slice(f->y, 0, f->rows);
    TRY(check_goes_on(f));
    TRY(f->induces ? inducing_likelihood(&f->tried, enough, c, &f->sums, x, y, f->room)
                   : exact_likelihood(&f->tried, enough, c, x, y, f->room));
    f->evaluations++;
    *value = isfinite(f->tried.value) ? f->tried.value : -INFINITY;
    if (isfinite(*value) && *value >= enough) {
        f->best = f->tried;
        coordinates_gradient(gradient, &f->c, at, &f->best);
    }
    return DINN_OK;
}

// Leaves the best in `a`.
static dinn_status try_starts(ascent *a, fitter *f) {
    static const double starts[][2] = {{1, 0.1}, {0.3, 0.1}, {4, 1e-3}, {0.05, 0.1}};
    a->value = -INFINITY;
    for (size_t i = 0; i < (f->c.bandwidths ? COUNT_OF(starts) : 1); i++) {
        ascent own;
        TRY(ascent_open(&own, &f->memory, f->c.count));
        coordinates_start(own.at, &f->c, starts[i][0], starts[i][1]);
        TRY(ascend(&own, evaluate, f, ROUGH));
        if (i == 0 || own.value > a->value + ROUGH)
            *a = own;
    }
    return DINN_OK;
}

// More rows may need more noise before their matrix can be factorised.
static dinn_status go_on(ascent *a, fitter *f, size_t rows, double tolerance) {
    ascent_rescale(a, (double)rows / (double)f->rows);

    f->rows = rows;
    f->evaluations = 0;
    TRY(ascend(a, evaluate, f, tolerance));
    for (int i = 0; i < 10 && isinf(a->value) && f->c.count > f->c.bandwidths; i++) {
        a->at[f->c.bandwidths] = fabs(a->at[f->c.bandwidths]) + 1;
        TRY(ascend(a, evaluate, f, tolerance));
    }
    for (int i = 0; i < 2 && isfinite(a->value) && coordinates_stir(a->at, &f->c, a->gradient); i++)
        TRY(ascend(a, evaluate, f, tolerance));
    if (isinf(a->value))
        return CANNOT_FACTORISE();
    run_remark(f->run, f->index, "on %zu rows%s: log likelihood %.6g a row, after %zu evaluations",
               rows, f->induces ? " with inducing points" : "", a->value / (double)rows,
               f->evaluations);
    return DINN_OK;
}

// Up to `most` rows, exactly. The last round has this tolerance.
static dinn_status climb(ascent *a, fitter *f, size_t most, double tolerance) {
    size_t halvings = 0;
    while (f->c.count && divide_up(most, (size_t)1 << halvings) > MOST_FIRST_ROWS)
        halvings++;
    f->rows = divide_up(most, (size_t)1 << halvings);
    TRY(f->c.count ? try_starts(a, f) : ascent_open(a, &f->memory, 0));
    for (size_t left = halvings; left-- > 1;)
        TRY(go_on(a, f, divide_up(most, (size_t)1 << left), ROUGH));
    return go_on(a, f, most, tolerance);
}

static double noise_variance(const fitter *f, const ascent *a) {
    return f->best.signal * coordinates_covariance(&f->c, a->at).ratio;
}

// A row that repeats another makes the likelihood grow without end as the noise goes to 0, where
// the model predicts nothing but its own rows. So the distinct rows find the peak, and the repeats
// may move it, but not there.
static dinn_status fit_exactly(ascent *a, fitter *f) {
    size_t all = f->x.count, bytes = f->c.count * sizeof *a->at;
    if (f->distinct == all || f->c.count == 0)
        return climb(a, f, all, FINE);
    double *before;
    TAKE(&f->memory, before, f->c.count);
    TRY(climb(a, f, f->distinct, ROUGH));
    memcpy(before, a->at, bytes);
    double distinct_noise = noise_variance(f, a);
    TRY(go_on(a, f, all, FINE));
    if (noise_variance(f, a) >= distinct_noise / 10)
        return DINN_OK;
    run_remark(f->run, f->index,
               "keeps the hyperparameters of the distinct rows: the %zu repeats would explain the "
               "noise away",
               all - f->distinct);
    memcpy(a->at, before, bytes);
    TRY(evaluate(&a->value, a->gradient, a->at, -INFINITY, f));
    return isfinite(a->value) ? DINN_OK : CANNOT_FACTORISE();
}

static dinn_status add_page(void *context, examples page, size_t first) {
    fitter *f = context;
    const dinn_model *model = f->run->model;
    SCRATCH(memory);
    point_set x, y;
    TRY(points_from_rows(&x, &memory, page.features, page.rows, model->input.count, &model->input,
                         NULL));
    TRY(points_from_rows(&y, &memory, page.targets, page.rows, model->output.count, &model->output,
                         NULL));
    for (size_t row = 0, most = size_min(SUMMED_ROWS, f->x.count); row < page.rows; row += most) {
        size_t count = size_min(most, page.rows - row);
        TRY(check_goes_on(f));
        inducing_add(&f->sums, (kernel){f->c.sharpness, f->c.threads}, points_slice(x, row, count),
                     points_slice(y, row, count), f->room);
    }
    return DINN_OK;
}

// The points are chosen again once the bandwidths have been fitted to them. In the end every row is
// summed.
static dinn_status fit_with_inducing_points(ascent *a, fitter *f) {
    gaussian_process *g = f->run->model->process;
    size_t m = g->points.count, all = f->distinct;
    point_set candidates = points_slice(f->x, 0, candidates_for(m, size_max(all, m)));
    TRY(f->c.count
            ? climb(a, f,
                    size_min(all, size_min(MOST_ROWS_ON_THE_WAY, size_max(2 * m, MOST_FIRST_ROWS))),
                    ROUGH)
            : ascent_open(a, &f->memory, 0));
    TRY(inducing_open(&f->sums, &f->memory, g->points, f->y.columns));
    f->induces = true;
    for (size_t round = 0; round < (f->c.count ? 2 : 1); round++) {
        TRY(inducing_choose(g->points, coordinates_covariance(&f->c, a->at).k, candidates));
        if (f->c.count)
            TRY(go_on(a, f, round ? all : size_max(all / 4, f->rows), round ? ROUGH : 10 * ROUGH));
    }
    covariance c = coordinates_covariance(&f->c, a->at);
    f->best.value = -INFINITY;
    if (inducing_begin(&f->sums, c.k)) {
        TRY(row_set_visit(f->run->training, WITH_VALUES, add_page, f));
        inducing_conclude(&f->best, -INFINITY, c, &f->sums);
    }
    memcpy(g->inner, f->sums.inner, m * m * sizeof *g->inner);
    return isfinite(f->best.value) ? DINN_OK : CANNOT_FACTORISE();
}

// By a hash of their numbers.
static dinn_status put_repeats_last(size_t *order, size_t *distinct, examples rows,
                                    const dinn_model *model) {
    SCRATCH(memory);
    size_t inputs = model->input.count, outputs = model->output.count, slots = 2 * rows.rows;
    uint64_t *seen;
    TAKE(&memory, seen, slots);
    for (size_t i = 0; i < rows.rows; i++) {
        size_t row = order[i];
        uint64_t hash =
            hash_bytes(hash_bytes(0, rows.features + row * inputs, inputs * sizeof(span)),
                       rows.targets + row * outputs, outputs * sizeof(span));
        size_t slot = hash % slots;
        while (seen[slot] && seen[slot] != hash)
            slot = (slot + 1) % slots;
        if (seen[slot])
            continue;
        seen[slot] = hash;
        order[i] = order[*distinct];
        order[(*distinct)++] = row;
    }
    return DINN_OK;
}

static dinn_status open_fitter(fitter *f) {
    const training_run *run = f->run;
    const dinn_model *model = run->model;
    const gaussian_process *g = model->process;
    SCRATCH(scratch);
    examples rows;
    size_t *order;
    TRY(coordinates_open(&f->c, &f->memory, &run->recipe->model.process, model->input.count,
                         process_threads(run->backend)));
    TRY(row_set_sample(&rows, &scratch, run->training, deciding_rows(run)));
    TAKE(&scratch, order, rows.rows);
    random_permutation(order, rows.rows, random_bits(run->recipe->seed, RANDOM_BATCHES));
    TRY(put_repeats_last(order, &f->distinct, rows, model));
    TRY(points_from_rows(&f->x, &f->memory, rows.features, rows.rows, model->input.count,
                         &model->input, order));
    TRY(points_from_rows(&f->y, &f->memory, rows.targets, rows.rows, model->output.count,
                         &model->output, order));
    size_t on_the_way = size_min(rows.rows, MOST_ROWS_ON_THE_WAY);
    TAKE(&f->memory, f->room, size_max(g->points.count * rows.rows, on_the_way * on_the_way));
    TAKE(&f->memory, f->tried.weights, rows.rows * model->output.count);
    if (f->c.count)
        TAKE(&f->memory, f->tried.slopes, model->input.count);
    f->best = f->tried;
    return DINN_OK;
}

static dinn_status fit(fitter *f) {
    gaussian_process *g = f->run->model->process;
    const process_settings *given = &f->run->recipe->model.process;
    ascent a = {0};
    TRY(open_fitter(f));
    TRY(g->inner ? fit_with_inducing_points(&a, f) : fit_exactly(&a, f));
    if (!g->inner)
        memcpy(g->points.values, f->x.values, f->x.count * f->x.columns * sizeof(double));
    memcpy(g->weights.values, f->best.weights,
           g->weights.count * g->weights.columns * sizeof(double));
    for (size_t c = 0; c < f->x.columns; c++)
        g->bandwidths[c] = coordinates_bandwidth(&f->c, a.at, c);
    g->signal_variance = f->best.signal;
    g->noise_variance =
        isnan(given->noise_variance) ? noise_variance(f, &a) : given->noise_variance;
    g->log_likelihood = f->best.value;
    return run_conclude(f->run, f->index,
                        "fitted %zu rows %s; the log marginal likelihood is %s%.10g",
                        f->run->training.count, g->inner ? "through inducing points" : "exactly",
                        g->inner ? "at least " : "", g->log_likelihood);
}

dinn_status fit_process(const training_run *run, size_t index) {
    fitter f = {run, index};
    run->model->record.backend = "OpenBLAS";
    run->model->record.basis = "ieee754";
    dinn_status status = fit(&f);
    arena_free(&f.memory);
    return status;
}

// An exact evaluation takes n^3 operations, and one with inducing points about 4 n m^2 + 4 m^3.
dinn_status fit_estimate(span *seconds, size_t *bytes, const training_run *run) {
    gaussian_process *g = run->model->process;
    fitter f = {run};
    ascent a;
    double m = (double)g->points.count, n = (double)deciding_rows(run), unused;
    dinn_status status = open_fitter(&f);
    f.rows = size_min(f.x.count, TIMED_ROWS);
    if (status == DINN_OK)
        status = ascent_open(&a, &f.memory, f.c.count);
    double start = seconds_now();
    if (status == DINN_OK) {
        coordinates_start(a.at, &f.c, 1, 0.1);
        status = evaluate(&unused, a.gradient, a.at, -INFINITY, &f);
    }
    double each = (seconds_now() - start) / pow((double)f.rows, 3),
           last = g->inner ? 2 * each * (double)run->training.count * m * m : 0;
    double evaluation = each * (g->inner ? 4 * m * m * (n + m) : m * m * m),
           first = each * pow(fmin(n, MOST_FIRST_ROWS), 3) * 100;
    *seconds = f.c.count ? (span){(3 * evaluation + last) / 2, 30 * evaluation + first + last}
                         : (span){evaluation / 3, evaluation + last};
    *bytes = (size_t)bytes_for(g->points.count, run->training.count, g->inner);
    g->signal_variance = g->noise_variance = 1;
    for (size_t c = 0; c < f.x.columns; c++) {
        g->bandwidths[c] = 1;
        memcpy(g->points.values + c * g->points.count, f.x.values + c * f.x.stride,
               g->points.count * sizeof(double));
    }
    for (size_t i = 0; g->inner && i < g->points.count; i++)
        g->inner[i * (g->points.count + 1)] = 1;
    arena_free(&f.memory);
    return status;
}
