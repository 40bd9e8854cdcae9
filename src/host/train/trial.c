#include "train/trial.h"

#include "base/errand.h"
#include "base/random.h"
#include "base/util.h"
#include "bounds/methods.h"
#include "train/resume/checkpoint.h"
#include "train/unwatched.h"

enum { MOST_MEASURED_ROWS = 8192, MOST_BOUNDED_ROWS = 64, NOTES = 3 };

// A run that blows up has an infinite loss.
static dinn_status measure_loss(double *loss, const stepper *step, row_set rows) {
    watch w;
    reading now;
    network net = step->net;
    // Real weights are endpoints that are equal.
    net.parameters.form = step->stage->fits_ranges ? FORM_ENDS : FORM_REAL;
    TRY(watch_open(&w, step->pool, &net, rows, size_min(rows.count, MOST_MEASURED_ROWS),
                   step->courier.team));
    TRY(watch_read(&now, &w));
    *loss = isfinite(now.relative_error) ? now.relative_error : INFINITY;
    return DINN_OK;
}

// By the default method, on a sample of the rows.
static dinn_status measure_width(double *width, tensor_pool *pool, const network *net,
                                 row_set all) {
    dinn_model model = *net->model;
    arena *memory = &pool->host;
    TAKE(memory, model.parameters, 2 * model.parameter_count);
    TRY(pool_read_balls(pool, model.parameters, net->parameters));
    predictor p = {pool->backend, &model, {model.precision}};
    size_t targets = model.output.count;

    examples rows;
    span *bounds;
    TRY(row_set_sample(&rows, memory, all, MOST_BOUNDED_ROWS));
    TAKE(memory, bounds, rows.rows * targets);
    TRY(enclose_rows((enclosures){bounds}, &p, rows.features, rows.rows));
    for (size_t t = 0; t < targets; t++) {
        double sum = 0;
        for (size_t at = t; at < rows.rows * targets; at += targets)
            sum += span_width(bounds[at]) - span_width(rows.targets[at]);
        *width = fmax(*width, sum / (double)rows.rows / fabs(model.output.scale[t]));
    }
    return DINN_OK;
}

typedef struct {
    training_run run;
    const trial_fold *fold;
    size_t number;
    bool with_width;
    losses found;
    volatile int abandoned; // of one that runs beside the first
    errand *errand;
} attempt;

static dinn_status measure_fold(attempt *a) {
    const training_run *run = &a->run;
    const trial_fold *fold = a->fold;
    SCRATCH_POOL(pool, run->backend);
    uint64_t stream = random_bits(random_bits(run->recipe->seed, RANDOM_FOLDS), a->number);
    stepper step;
    TRY(stepper_open(&step, &pool, run_task(run, &fold->settings, fold->training, stream)));
    TRY(run_unwatched(run, &step));
    TRY(measure_loss(&a->found.validation, &step, fold->validation));
    TRY(measure_loss(&a->found.training, &step, fold->training));
    a->found.width = isfinite(a->found.training) ? 0 : INFINITY;
    return a->with_width && a->found.width == 0
               ? measure_width(&a->found.width, &pool, &step.net, fold->validation)
               : DINN_OK;
}

// It is in no checkpoint until it has ended, and nobody hears of it.
static dinn_status measure_aside(void *context) {
    attempt *a = context;
    keeper none = {0};
    a->run.keeper = &none;
    a->run.options = (dinn_train_options){0};
    TRY(backend_open_copy(&a->run.backend, a->run.backend, &a->abandoned));
    dinn_status status = measure_fold(a);
    dinn_backend_close(a->run.backend);
    return status;
}

// The steps of a small network leave all cores but one idle.
static size_t folds_at_once(const training_run *run) {
    bool shares = run->backend->ops->on_host && team_size(&run->options.team) == 1 &&
                  run->model->weight_count < SMALL_NETWORK;
    return shares ? size_max((size_t)run->backend->info.threads, 1) : 1;
}

static dinn_status measure_together(attempt *attempts, size_t count) {
    SCRATCH(memory);
    for (size_t i = 1; i < count; i++)
        TRY(errand_open(&attempts[i].errand, &memory, measure_aside, &attempts[i]));
    for (size_t i = 1; i < count; i++)
        errand_start(attempts[i].errand);
    dinn_status status = measure_fold(attempts);
    for (size_t i = 1; i < count; i++) {
        if (status == DINN_OK)
            status = errand_wait(attempts[i].errand);
        attempts[i].abandoned = 1;
    }
    return status;
}

static void add_share(losses *mean, const double own[NOTES], size_t count) {
    mean->validation += own[0] / (double)count;
    mean->training += own[1] / (double)count;
    mean->width += own[2] / (double)count;
}

dinn_status trial_run(losses *found, const training_run *run, const trial_fold *folds, size_t count,
                      bool with_width) {
    size_t done = 0;
    *found = (losses){0};
    for (double kept[NOTES]; done < count && checkpoint_recall(run, kept, NOTES); done++)
        add_share(found, kept, count);
    while (done < count) {
        attempt attempts[FOLDS];
        size_t together = size_min(folds_at_once(run), count - done);
        for (size_t i = 0; i < together; i++)
            attempts[i] = (attempt){*run, &folds[done + i], done + i, with_width};
        TRY(measure_together(attempts, together));
        for (const attempt *a = attempts; a < attempts + together; a++, done++) {
            double own[NOTES] = {a->found.validation, a->found.training, a->found.width};
            TRY(team_agree(&run->options.team, own, sizeof own));
            TRY(checkpoint_note(run, own, NOTES));
            add_share(found, own, count);
        }
    }
    return DINN_OK;
}
