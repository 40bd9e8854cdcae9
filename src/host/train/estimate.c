// What a run would cost, from a little of each of its parts on the real network, rows and backend.
#include <stdlib.h>

#include "base/machine.h"
#include "base/util.h"
#include "train/band/calibrate.h"
#include "train/gaussian/fit.h"
#include "train/memory.h"
#include "train/resume/checkpoint.h"
#include "train/rows.h"
#include "train/settle/settle.h"
#include "train/summary.h"
#include "train/train.h"
#include "train/tuning.h"

constexpr double TIMED_SECONDS = 0.2;
// A trained model has more directions to settle than a random one, or fewer.
constexpr double SETTLE_DOUBT = 2.0;
// A checkpoint takes the parameters and one more tensor through the host, each as two float64
// planes.
enum { FIRST_ROWS = 128, ROW_GROWTH = 4, CHECKPOINT_BYTES = 32 };

// Does a part of the run with this many rows.
typedef dinn_status rehearsal(const training_run *run, size_t index, size_t rows);

// Tries ever more rows until that takes long enough to go on in a straight line.
static dinn_status extrapolate(double *seconds, rehearsal *rehearse, const training_run *run,
                               size_t index, size_t all) {
    double before = 0;
    for (size_t rows = size_min(FIRST_ROWS, all), fewer = 0;;
         fewer = rows, rows = size_min(ROW_GROWTH * rows, all)) {
        double start = seconds_now();
        TRY(rehearse(run, index, rows));
        double taken = seconds_now() - start;
        bool enough = rows == all || (fewer && taken - before > TIMED_SECONDS);
        TRY(team_agree(&run->options.team, &enough, sizeof enough));
        *seconds = taken + (taken - before) / (double)(rows - fewer) * (double)(all - rows);
        if (enough)
            return DINN_OK;
        before = taken;
    }
}

static dinn_status first_rows(row_set *set, arena *memory, size_t rows) {
    row_marks marks;
    TAKE(memory, marks, marks_words(set->count));
    for (size_t row = 0; row < size_min(rows, set->count); row++)
        marks_set(marks, row);
    return row_set_pick(set, memory, *set, marks, true);
}

// Settles, calibrates or, past the last stage, sums up. It changes a copy of the model.
static dinn_status rehearse_ending(const training_run *run, size_t index, size_t rows) {
    SCRATCH(memory);
    dinn_model model = *run->model;
    keeper kept = {0};
    training_run small = *run;
    model.memory = (arena){0};
    small.model = &model;
    small.keeper = &kept;
    TRY(first_rows(&small.training, &memory, rows));
    TRY(first_rows(&small.watched, &memory, rows));
    TRY(first_rows(&small.calibration, &memory, rows));
    dinn_status status = index == run->recipe->stage_count ? summarise(&small, false)
                         : run->recipe->stages[index].kind == STAGE_SETTLE
                             ? settle(&small, index)
                             : calibrate(&small, index);
    model_drop_band(&model);
    arena_free(&model.memory);
    return status;
}

static dinn_status rehearse_watch(const training_run *run, size_t index, size_t rows) {
    SCRATCH_POOL(pool, run->backend);
    bool encloses = run->recipe->stages[index].kind == STAGE_ENCLOSE;
    network net;
    watch w;
    reading unused;
    TRY(network_open(&net, &pool, run->model, run->model->precision,
                     encloses ? FORM_ENDS : FORM_REAL, run->recipe->product));
    TRY(watch_open(&w, &pool, &net, run->watched, rows, &run->options.team));
    return watch_read(&unused, &w);
}

typedef struct {
    double opening, step; // seconds; a step has its share of beginning its window
} step_times;

// The rate is so low that the weights stay as they are. The first round of steps warms the backend
// up.
static dinn_status time_steps(step_times *times, const training_run *run, stage_settings stage) {
    SCRATCH_POOL(pool, run->backend);
    double start = seconds_now(), taken = 0;
    stepper s;
    stage.l2 = 0;
    TRY(stepper_open(&s, &pool, run_task(run, &stage, run->training, 0)));
    // In the place of the stage's copy of its best parameters.
    pool_matrix(&pool, s.net.parameters.precision, s.net.parameters.form, 1,
                tensor_count(s.net.parameters));
    TRY(pool.status);
    times->opening = seconds_now() - start;
    for (size_t count = 1;; count *= 2) {
        start = seconds_now();
        for (size_t i = 0; i < count; i++) {
            if (s.step == 0)
                TRY(stepper_begin_epoch(&s, 1e-30));
            TRY(stepper_step(&s));
        }
        TRY(pool.backend->ops->finish(pool.backend));
        taken = seconds_now() - start;
        times->step = taken / (double)count;
        // Rows that stream are timed over whole windows, if those are not too long.
        bool enough =
            count > 1 && taken > TIMED_SECONDS &&
            (!s.feed.streams || count >= 2 * s.window_steps || taken > 10 * TIMED_SECONDS);
        TRY(team_agree(&run->options.team, &enough, sizeof enough));
        if (enough)
            return DINN_OK;
    }
}

static dinn_status estimate_steps(dinn_cost *cost, dinn_estimate *e, const training_run *run,
                                  size_t index) {
    stage_settings own = settings_before_tuning(run, index), plain = own;
    stage_work work = work_of_stage(run, index);
    step_times own_times, plain_times = {0};
    double watching;
    size_t bytes;
    plain.width_weight = isnan(own.width_weight) ? 0 : own.width_weight;
    own.width_weight = isnan(own.width_weight) ? 1 : own.width_weight;
    TRY(time_steps(&own_times, run, own));
    if (work.plain_steps.upper > 0)
        TRY(time_steps(&plain_times, run, plain));
    TRY(extrapolate(&watching, rehearse_watch, run, index, run->watched.count));
    TRY(stage_bytes(&bytes, run, index, own.batch));
    e->device_bytes = run->backend->ops->on_host ? 0 : size_max(e->device_bytes, bytes);
    cost->step_milliseconds = 1e3 * own_times.step;
    cost->seconds =
        (span){own_times.opening + work.own_steps.lower * own_times.step +
                   work.plain_steps.lower * plain_times.step + (work.epochs.lower + 1) * watching,
               own_times.opening + work.own_steps.upper * own_times.step +
                   work.plain_steps.upper * plain_times.step + (work.epochs.upper + 1) * watching};
    return DINN_OK;
}

static dinn_status estimate_part(dinn_estimate *e, const training_run *run, size_t index) {
    dinn_cost *cost = &e->costs[e->count++];
    bool is_stage = index < run->recipe->stage_count;
    stage_kind kind = is_stage ? run->recipe->stages[index].kind : STAGE_CALIBRATE;
    *cost = (dinn_cost){is_stage ? stage_names[kind] : "summary", NAN};
    if (takes_steps(kind))
        return estimate_steps(cost, e, run, index);
    if (kind == STAGE_FIT)
        return fit_estimate(&cost->seconds, &e->host_bytes, run);
    size_t measured =
        run->held_out || run->calibration.count == 0 ? run->watched.count : run->calibration.count;
    size_t rows = !is_stage              ? size_min(measured, SUMMARY_ROWS)
                  : kind == STAGE_SETTLE ? run->training.count
                                         : size_max(run_sample_rows(run), run->calibration.count);
    double seconds, doubt = kind == STAGE_SETTLE ? SETTLE_DOUBT : 1;
    TRY(extrapolate(&seconds, rehearse_ending, run, index, rows));
    cost->seconds = (span){seconds / doubt, seconds * doubt};
    return DINN_OK;
}

static dinn_status fill(dinn_estimate *e, training_run *run, const dinn_data *data) {
    SCRATCH(memory);
    double start = seconds_now();
    bool saves = run->options.checkpoint;
    run->options = (dinn_train_options){.team = run->options.team};
    TRY(run_set_up(run, &memory, data));
    *e = (dinn_estimate){run->model->parameter_count, run->training.count,
                         !row_store_is_in_memory(&data->store), .count = 1};
    e->costs[0] = (dinn_cost){"set-up", NAN, span_point(seconds_now() - start)};
    bool has_radii = false;
    for (size_t i = 0; i < run->recipe->stage_count; i++) {
        stage_kind kind = run->recipe->stages[i].kind;
        has_radii = has_radii || kind == STAGE_ENCLOSE || kind == STAGE_SETTLE;
        TRY(estimate_part(e, run, i));
    }
    if (has_radii) // the summary then also bounds their part of the width
        run->model->parameters[2 * e->parameters - 1] = 1;
    TRY(estimate_part(e, run, run->recipe->stage_count));
    e->host_bytes = size_max(e->host_bytes, machine_memory_used()) +
                    (saves ? CHECKPOINT_BYTES * e->parameters : 0);
    return DINN_OK;
}

dinn_status estimate_run(dinn_estimate **estimate, training_run *run, const dinn_data *data) {
    dinn_estimate *e;
    KEEP(e, malloc(sizeof *e + (run->recipe->stage_count + 2) * sizeof *e->costs));
    dinn_status status = fill(e, run, data);
    if (status == DINN_OK)
        *estimate = e;
    else
        free(e);
    return status;
}
