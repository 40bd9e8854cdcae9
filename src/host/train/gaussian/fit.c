// The rows that a fit takes, and the process that it leaves. climb.c finds the hyperparameters.
#include "train/gaussian/fit.h"

#include "base/machine.h"
#include "base/random.h"
#include "base/util.h"
#include "process/openblas.h"
#include "process/process.h"
#include "train/gaussian/climb.h"

enum {
    MOST_EXACT_ROWS = 6000, // by default
    DEFAULT_INDUCING_POINTS = 1000,
    // With inducing points: the most rows that decide the hyperparameters, and that are summed at a
    // time.
    MOST_DECIDING_ROWS = 20000,
    SUMMED_ROWS = 4096,
    // With more features x targets, the likelihood's information costs more than it saves.
    MOST_INFORMED_COLUMNS = 256,
    TIMED_ROWS = 1000,
};

static size_t deciding_rows(const training_run *run) {
    size_t rows = run->training.count,
           most = size_max(MOST_DECIDING_ROWS, 4 * run->model->process->points.count);
    return run->model->process->inner ? piece_length(rows, most) : rows;
}

static double bytes_for(size_t points, size_t rows, bool inducing) {
    double m = (double)points, candidates = (double)climb_candidates(points, rows);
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
    TRY(openblas_load(backend_host_threads(run->backend)));
    return process_create(run->model, points, inducing);
}

static dinn_status add_page(void *context, examples page, size_t first) {
    fitter *f = context;
    const dinn_model *model = f->run->model;
    SCRATCH(memory);
    point_set x, y;
    TRY(points_from_rows(&x, &memory, page.features, page.rows, model->input.count, &model->input,
                         nullptr));
    TRY(points_from_rows(&y, &memory, page.targets, page.rows, model->output.count, &model->output,
                         nullptr));
    for (size_t row = 0, most = size_min(SUMMED_ROWS, f->x.count); row < page.rows; row += most) {
        size_t count = size_min(most, page.rows - row);
        TRY(climb_check_goes_on(f));
        inducing_add(&f->sums, (kernel){f->c.sharpness, f->c.threads}, points_slice(x, row, count),
                     points_slice(y, row, count), f->room);
    }
    return DINN_OK;
}

// In the end every row is summed.
static dinn_status fit_with_inducing_points(ascent *a, fitter *f) {
    gaussian_process *g = f->run->model->process;
    size_t m = g->points.count;
    TRY(inducing_open(&f->sums, &f->memory, g->points, f->y.columns));
    TRY(climb_with_inducing_points(a, f));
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
                         backend_host_threads(run->backend)));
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
    if (f->c.count && model->input.count * model->output.count <= MOST_INFORMED_COLUMNS)
        TAKE(&f->memory, f->tried.information, (model->input.count + 2) * (model->input.count + 2));
    f->best = f->tried;
    return DINN_OK;
}

static dinn_status fit(fitter *f) {
    gaussian_process *g = f->run->model->process;
    const process_settings *given = &f->run->recipe->model.process;
    ascent a = {0};
    TRY(open_fitter(f));
    TRY(g->inner ? fit_with_inducing_points(&a, f) : climb_exactly(&a, f));
    if (!g->inner)
        memcpy(g->points.values, f->x.values, f->x.count * f->x.columns * sizeof(double));
    memcpy(g->weights.values, f->best.weights,
           g->weights.count * g->weights.columns * sizeof(double));
    for (size_t c = 0; c < f->x.columns; c++)
        g->bandwidths[c] = coordinates_bandwidth(&f->c, a.at, c);
    g->signal_variance = f->best.signal;
    g->noise_variance = isnan(given->noise_variance)
                            ? f->best.signal * coordinates_covariance(&f->c, a.at).ratio
                            : given->noise_variance;
    g->log_likelihood = f->best.value;
    return run_conclude(f->run, f->index,
                        "fitted %zu rows %s; the log marginal likelihood is %s%.10g",
                        f->run->training.count, g->inner ? "through inducing points" : "exactly",
                        g->inner ? "at least " : "", g->log_likelihood);
}

static void close_fitter(fitter *f) { arena_free(&f->memory); }

dinn_status fit_process(const training_run *run, size_t index) {
    [[gnu::cleanup(close_fitter)]] fitter f = {run, index};
    run->model->record.backend = "OpenBLAS";
    run->model->record.basis = "ieee754";
    return fit(&f);
}

// An exact evaluation takes n^3 operations, and one with inducing points about 4 n m^2 + 4 m^3.
dinn_status fit_estimate(span *seconds, size_t *bytes, const training_run *run) {
    gaussian_process *g = run->model->process;
    [[gnu::cleanup(close_fitter)]] fitter f = {run};
    ascent a;
    double m = (double)g->points.count, n = (double)deciding_rows(run), unused;
    TRY(open_fitter(&f));
    f.rows = size_min(f.x.count, TIMED_ROWS);
    TRY(ascent_open(&a, &f.memory, f.c.count));
    double start = seconds_now();
    coordinates_start(a.at, &f.c, 1, 0.1);
    TRY(climb_height(&unused, &a, a.at, -INFINITY, &f));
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
    return DINN_OK;
}
