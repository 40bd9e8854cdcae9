#include "train/stage.h"

#include <stdio.h>
#include <string.h>

#include "audit/audit.h"
#include "base/random.h"
#include "base/util.h"
#include "train/resume/checkpoint.h"

constexpr double REPORT_SECONDS = 0.1;
// A run is blowing up once its loss is this many times its best, and not small either.
constexpr double LOSS_GROWTH = 4.0;
enum { SPOT_CHECK_ELEMENTS = 1 << 10 };

// A copy of the parameters as they were after an epoch.
typedef struct {
    tensor parameters;
    size_t epoch;
    reading reading;
} snapshot;

typedef struct {
    const training_run *run;
    const stage_settings *settings;
    tensor_pool pool;
    stepper stepper;
    watch watch;
    audit audit;             // with validate_every
    snapshot best, previous; // `previous` only with a width limit
    const snapshot *kept;    // NULL for the current parameters
    dinn_progress progress;
    double start;
    char ending[MESSAGE_SIZE / 2]; // empty while the stage goes on
    bool failed;
} stage;

static void report(stage *s, bool epoch_done) {
    s->progress.epoch_done = epoch_done;
    s->progress.seconds = seconds_now() - s->start;
    if (s->run->options.callback)
        s->run->options.callback(&s->progress, s->run->options.context);
}

static void carry_snapshot(carrier *c, stage *s, snapshot *shot, const char *name) {
    reading *r = &shot->reading;
    double figures[] = {r->relative_loss, r->score.interval_mse.upper, r->score.mean_width};
    if (!shot->parameters.buffer)
        return;
    carry_tensor(c, h5_member(name, "parameters").text, &s->pool, shot->parameters);
    carry_count(c, h5_member(name, "epoch").text, &shot->epoch, s->settings->epochs);
    carry_numbers(c, h5_member(name, "scores").text, figures, COUNT_OF(figures));
    r->relative_loss = figures[0];
    r->score.interval_mse.upper = figures[1];
    r->score.mean_width = figures[2];
}

// The checkpoint's model has the weights of this moment.
static void carry_stage(carrier *c, void *state) {
    stage *s = state;
    stepper_carry(c, &s->stepper);
    carry_snapshot(c, s, &s->best, "best");
    carry_snapshot(c, s, &s->previous, "previous");
    if (c->saving && c->file->status == DINN_OK) {
        tensor w = s->stepper.net.parameters;
        c->parameters = arena_take(c->file->memory, 2 * tensor_count(w), sizeof(double));
        c->file->status =
            c->parameters ? pool_read_balls(&s->pool, c->parameters, w) : OUT_OF_MEMORY();
    }
}

// A step that is checked gives the same bits as one that is not.
static dinn_status take_step(stage *s) {
    dinn_progress *p = &s->progress;
    size_t every = s->run->recipe->validate_every, step = p->step++;
    if (!every || step % every)
        return stepper_step(&s->stepper);
    TRY(stepper_step_through(&s->stepper, &s->audit.front));
    TRY(s->audit.status);
    p->validated_steps++;
    p->validated_cases = findings_cases(&s->audit.found);
    if (!*s->audit.found.first_failure)
        return DINN_OK;
    return FAIL(DINN_FAILED, "backend %s (%s) failed validation in step %zu of stage %zu: %s",
                s->pool.backend->info.name, s->pool.backend->info.variant, p->step, p->stage,
                s->audit.found.first_failure);
}

static dinn_status run_epoch(stage *s, double rate, span *loss, bool *frozen) {
    double start = seconds_now(), reported = start;
    TRY(stepper_begin_epoch(&s->stepper, rate));
    size_t steps = s->stepper.steps - s->stepper.step;
    for (size_t step = 0; step < steps; step++) {
        TRY(checkpoint_before_step(s->run, carry_stage, s));
        TRY(take_step(s));
        if (seconds_now() - reported > REPORT_SECONDS) {
            report(s, false);
            reported = seconds_now();
        }
    }
    TRY(stepper_end_epoch(&s->stepper, loss, frozen));
    s->progress.step_milliseconds = 1e3 * (seconds_now() - start) / (double)steps;
    return DINN_OK;
}

static void record(stage *s, double rate, span loss, reading now) {
    training_record *r = &s->run->model->record;
    span mse = now.score.interval_mse;
    double width = s->settings->kind != STAGE_ENCLOSE ? NAN : now.score.mean_width;
    double row[HISTORY_COLUMNS] = {[HISTORY_STAGE] = (double)s->progress.stage,
                                   [HISTORY_EPOCH] = (double)s->progress.epoch,
                                   [HISTORY_RATE] = rate,
                                   [HISTORY_LOSS_LOWER] = loss.lower,
                                   [HISTORY_LOSS_UPPER] = loss.upper,
                                   [HISTORY_MSE_LOWER] = mse.lower,
                                   [HISTORY_MSE_UPPER] = mse.upper,
                                   [HISTORY_MEAN_WIDTH] = width};
    for (size_t c = 0; c < HISTORY_COLUMNS; c++)
        r->history[c][r->epochs] = row[c];
    r->epochs++;
    s->progress.mse = mse;
    s->progress.mean_width = width;
}

static void take_snapshot(snapshot *shot, const stage *s, reading now) {
    RUN_MAP(s->pool.backend, MAP_COPY, {shot->parameters}, {s->stepper.net.parameters});
    shot->epoch = s->progress.epoch;
    shot->reading = now;
}

#define END_STAGE(s, ...) snprintf((s)->ending, sizeof(s)->ending, __VA_ARGS__)

// Ordinary training may stumble and recover, so it gets more room than intervals, which never
// narrow.
static bool ends_in_blow_up(stage *s, reading now, bool frozen) {
    const reading *best = &s->best.reading;
    const char *rows = s->run->held_out ? "held-out" : "training";
    size_t epoch = s->progress.epoch;
    bool point = s->settings->kind != STAGE_ENCLOSE;
    if (!point && epoch == 0 && !(now.relative_width <= USELESS_WIDTH))
        END_STAGE(s,
                  "cannot start: the mean width on the %s rows is already %.3g, over %g standard "
                  "deviations of a target; use smaller weights (model.init_scale, l1 in the warm "
                  "start) or a smaller weight_radius",
                  rows, now.score.mean_width, USELESS_WIDTH);
    else if (frozen || !isfinite(now.relative_loss))
        END_STAGE(s, "blew" UP_IN_EPOCH "%zu: the loss ran away, past %g", epoch, FREEZING_LOSS);
    else if (now.relative_loss > fmax(LOSS_GROWTH * best->relative_loss, point ? 1 : 0.25))
        END_STAGE(
            s, "began to blow" UP_IN_EPOCH "%zu: the %sMSE on the %s rows grew from %.3g to %.3g",
            epoch, point ? "" : "upper ", rows, best->score.interval_mse.upper,
            now.score.interval_mse.upper);
    else if (!point && now.relative_width > USELESS_WIDTH)
        END_STAGE(s,
                  "began to blow" UP_IN_EPOCH
                  "%zu: the mean width on the %s rows grew from %.3g to "
                  "%.3g, over %g standard deviations of a target",
                  epoch, rows, best->score.mean_width, now.score.mean_width, USELESS_WIDTH);
    return *s->ending != '\0';
}

static void judge(stage *s, reading now, bool frozen) {
    const stage_settings *settings = s->settings;
    size_t epoch = s->progress.epoch;
    bool too_wide = now.score.mean_width > settings->max_width;
    if (epoch == 0 || (!too_wide && !frozen && now.relative_loss < s->best.reading.relative_loss))
        take_snapshot(&s->best, s, now);
    s->kept = settings->patience ? &s->best : nullptr;

    if (too_wide && epoch > 0) {
        END_STAGE(s, "stopped in epoch %zu: the mean width %.4g passed stop.max_width", epoch,
                  now.score.mean_width);
        s->kept = settings->patience ? &s->best : &s->previous;
    } else if (ends_in_blow_up(s, now, frozen)) {
        s->failed = true;
        s->kept = &s->best;
    } else if (too_wide) {
        END_STAGE(s, "cannot start: the mean width %.4g is already above stop.max_width",
                  now.score.mean_width);
        s->failed = true;
    } else if (settings->patience && epoch - s->best.epoch >= settings->patience) {
        END_STAGE(s, "stopped in epoch %zu: the held-out loss has not improved for %zu epochs",
                  epoch, settings->patience);
    } else if (epoch == settings->epochs) {
        END_STAGE(s, epoch == 1 ? "ran its %zu epoch" : "ran all %zu epochs", epoch);
    } else if (s->previous.parameters.buffer) {
        take_snapshot(&s->previous, s, now);
    }
}

static dinn_status open_stage(stage *s) {
    const training_run *run = s->run;
    uint64_t stream =
        random_bits(random_bits(run->recipe->seed, RANDOM_BATCHES), s->progress.stage);
    TRY(stepper_open(&s->stepper, &s->pool, run_task(run, s->settings, run->training, stream)));
    TRY(watch_open(&s->watch, &s->pool, &s->stepper.net, run->watched, run->watched.count,
                   &run->options.team));
    tensor w = s->stepper.net.parameters;
    s->best.parameters = pool_matrix(&s->pool, w.precision, w.form, 1, tensor_count(w));
    if (isfinite(s->settings->max_width))
        s->previous.parameters = pool_matrix(&s->pool, w.precision, w.form, 1, tensor_count(w));
    s->progress.steps = s->settings->epochs * s->stepper.steps;
    s->start = seconds_now();
    return s->pool.status;
}

static dinn_status finish_stage(stage *s) {
    dinn_model *model = s->run->model;
    dinn_progress *p = &s->progress;
    TRY(pool_read_balls(&s->pool, model->parameters,
                        s->kept ? s->kept->parameters : s->stepper.net.parameters));
    size_t epoch = s->kept ? s->kept->epoch : p->epoch;
    const char *kept = "";
    if (epoch != p->epoch)
        KEEP(kept, arena_print(&s->pool.host, "; kept the model of epoch %zu%s", epoch,
                               epoch ? "" : ", before the first step"));
    KEEP(p->ending,
         arena_print(&model->memory, "stage %zu (%s) %s%s", p->stage, p->kind, s->ending, kept));
    model->record.outcome = p->ending;
    report(s, true);
    if (!s->failed)
        return DINN_OK;
    const char *advice =
        p->epoch == 0 ? ""
        : s->settings->kind != STAGE_ENCLOSE
            ? ". Try a lower rate, or fewer epochs"
            : ". Try a lower rate, fewer epochs, a larger eps, or a warm start with small weights";
    return FAIL(DINN_BLEW_UP, "%s%s", p->ending, advice);
}

// By the first step every shape has been probed, or will be before its use, and a backend can only
// turn to safer arithmetic. A stage rests on each backend that it has run on, in any rank.
static dinn_status record_backend(const training_run *run, bool resumed) {
    dinn_backend_info info = run->backend->info;
    training_record *r = &run->model->record;
    const char *own;
    const char *basis =
        dinn_backend_basis(run->backend, run->recipe->precision, run->recipe->product);
    bool probed = strcmp(basis, "probed") == 0 || (resumed && strcmp(r->basis, "probed") == 0);
    TRY(team_any(&run->options.team, &probed));
    r->basis = probed ? "probed" : basis;
    KEEP(own, arena_print(&run->model->memory, "%s (%s)", info.name, info.variant));
    if (!resumed)
        r->backend = own;
    else if (!strstr(r->backend, own))
        KEEP(r->backend, arena_print(&run->model->memory, "%s, %s", r->backend, own));
    return DINN_OK;
}

// A checkpoint is made within an epoch, so the history ends with the judgement before it.
static dinn_status take_up(stage *s) {
    const training_record *r = &s->run->model->record;
    dinn_progress *p = &s->progress;
    if (r->epochs <= s->stepper.epoch)
        return BAD_INPUT("%s: its history is cut short", s->run->options.checkpoint);
    size_t last = r->epochs - 1;
    p->epoch = s->stepper.epoch;
    p->step = p->epoch * s->stepper.steps + s->stepper.step;
    p->earlier_steps = p->step;
    p->mse = (span){r->history[HISTORY_MSE_LOWER][last], r->history[HISTORY_MSE_UPPER][last]};
    p->mean_width = r->history[HISTORY_MEAN_WIDTH][last];
    return record_backend(s->run, true);
}

static dinn_status extend_history(dinn_model *model, size_t more) {
    training_record *r = &model->record;
    for (size_t c = 0; c < HISTORY_COLUMNS; c++) {
        const double *old = r->history[c];
        TAKE(&model->memory, r->history[c], r->epochs + more);
        if (old)
            memcpy(r->history[c], old, r->epochs * sizeof *old);
    }
    return DINN_OK;
}

static dinn_status review(stage *s, double rate, span loss, bool frozen) {
    reading now;
    TRY(watch_read(&now, &s->watch));
    record(s, rate, loss, now);
    judge(s, now, frozen);
    if (!*s->ending)
        report(s, true);
    return DINN_OK;
}

static dinn_status run_epochs(stage *s) {
    TRY(extend_history(s->run->model, s->settings->epochs + 1));
    TRY(open_stage(s));
    if (s->run->recipe->validate_every)
        TRY(audit_open(&s->audit, s->run->backend, SPOT_CHECK_ELEMENTS));
    bool resumed, frozen;
    span loss = {NAN, NAN};
    TRY(checkpoint_restore(&resumed, s->run, carry_stage, s));
    TRY(resumed ? take_up(s) : review(s, NAN, loss, false));
    if (!resumed)
        TRY(record_backend(s->run, false));
    while (!*s->ending) {
        double rate = scheduled_rate(s->settings, s->progress.epoch);
        TRY(run_epoch(s, rate, &loss, &frozen));
        s->progress.epoch++;
        TRY(review(s, rate, loss, frozen));
    }
    return finish_stage(s);
}

dinn_status stage_run(const training_run *run, size_t index, const stage_settings *settings) {
    stage s = {.run = run, .settings = settings, .pool = {.backend = run->backend}};
    s.progress = (dinn_progress){.stage = index + 1,
                                 .stages = run->recipe->stage_count,
                                 .kind = stage_names[settings->kind],
                                 .optimizer = optimizer_names[settings->optimizer],
                                 .epochs = settings->epochs,
                                 .held_out = run->held_out};
    dinn_status status = run_epochs(&s);
    audit_close(&s.audit);
    pool_free(&s.pool);
    return status;
}

dinn_status stage_rehearse(const training_run *run, const stage_settings *settings) {
    stage s = {.run = run, .settings = settings, .pool = {.backend = run->backend}};
    reading unused;
    dinn_status status = open_stage(&s);
    if (status == DINN_OK)
        status = watch_read(&unused, &s.watch);
    if (status == DINN_OK)
        status = stepper_begin_epoch(&s.stepper, settings->rate);
    pool_free(&s.pool);
    return status;
}
