// A fold is a whole run of training on data that lacks the fold's rows. So its normalisation, its
// choices, its stopping and its calibration cannot depend on them.
#include <stdarg.h>

#include "backend/backend.h"
#include "base/machine.h"
#include "base/random.h"
#include "base/util.h"
#include "interval/scope.h"
#include "study/assessment.h"
#include "study/folds.h"
#include "study/portrait.h"
#include "study/study.h"
#include "train/rows.h"
#include "train/train.h"

// A generous count of a run's bytes.
enum { BYTES_PER_WEIGHT = 512, BYTES_PER_RUN = 256 << 20 };

typedef struct {
    arena memory;
    dinn_status status;
    char message[MESSAGE_SIZE];
    assessment found;
    json_t *summary, *portrait;
} fold;

typedef struct {
    const study *s;
    dinn_recipe recipe; // as each fold has it
    fold_plan plan;
    fold *folds;
    bool gives_up, given_up;
} cross_validation;

void study_remark(const study *s, const char *format, ...) {
    char line[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
#pragma omp critical(study_remark)
    if (s->options.remark)
        s->options.remark(line, s->options.context);
}

static dinn_status check_rows_are_new(const training_run *run, const dinn_data *data,
                                      row_set tested) {
    recipe_name from = run->recipe->model.from;
    size_t seen = 0;
    if (run->model)
        TRY(count_seen_rows(&seen, run->model, data, tested));
    return !seen ? DINN_OK
                 : BAD_INPUT("%s: %s was trained on rows of this data, or on their groups, so no "
                             "fold would be new to it",
                             from.place, from.text);
}

static bool lacks_band(const cross_validation *cv, const json_t *summary) {
    return cv->recipe.stages[cv->recipe.stage_count - 1].kind == STAGE_CALIBRATE &&
           !json_object_get(summary, "band");
}

static dinn_status train_and_score(fold *f, training_run *run, const cross_validation *cv,
                                   size_t index, dinn_backend *scoring) {
    const study *s = cv->s;
    double start = seconds_now();
    dinn_data rest = *s->data;
    row_set tested;
    TRY(folds_rows(&rest.rows, &tested, &f->memory, &cv->plan, index));
    rest.digest = random_bits(rest.digest, index);
    TRY(check_rows_are_new(run, s->data, tested));
    run->is_fold = true;
    dinn_status trained = train(run, &rest);
    if (trained != DINN_BLEW_UP)
        TRY(trained);

    predictor p = {scoring, run->model, {run->model->precision, .method = s->options.method}};
    TRY(assessment_open(&f->found, &f->memory, s->data, &s->options));
    TRY(assessment_add(&f->found, &p, tested));
    KEEP(f->summary, json_pack("{sI sI sb sf}", "fold", (json_int_t)index + 1, "training_rows",
                               (json_int_t)rest.rows.count, "blew_up", trained == DINN_BLEW_UP,
                               "seconds", seconds_now() - start));
    portray_claims(f->summary, run->model);
    TRY(assessment_write_scores(f->summary, &f->found));
    KEEP(f->portrait, json_object());
    if (index == 0) {
        portray_curve(f->portrait, run->model, run->recipe);
        TRY(portray_layers(f->portrait, &p, tested));
    }
    bool tells = trained == DINN_BLEW_UP || lacks_band(cv, f->summary);
    study_remark(s, "fold %zu/%zu: MSE %.4g on %zu rows (%.1f s)%s%s", index + 1, cv->plan.count,
                 MEMBER(json_object_get(f->summary, "scores"), "midpoint_mse"), tested.count,
                 seconds_now() - start, tells ? "; " : "", tells ? run->model->record.outcome : "");
    return trained;
}

static dinn_status run_fold(const cross_validation *cv, size_t index, dinn_backend *backend,
                            dinn_backend *scoring) {
    training_run run;
    TRY(run_open(&run, backend, &cv->recipe, cv->s->data, nullptr));
    dinn_status status = train_and_score(&cv->folds[index], &run, cv, index, scoring);
    dinn_model_free(run.model);
    return status;
}

static dinn_status run_fold_on_copies(const cross_validation *cv, size_t index) {
    LIBRARY_SCOPE;
    dinn_backend *backend = nullptr, *scoring = nullptr;
    dinn_status status = backend_open_copy(&backend, cv->s->backend, cv->s->backend->cancel);
    if (status == DINN_OK)
        status = backend_open_copy(&scoring, cv->s->options.scoring, cv->s->backend->cancel);
    if (status == DINN_OK)
        status = run_fold(cv, index, backend, scoring);
    dinn_backend_close(scoring);
    dinn_backend_close(backend);
    return status;
}

static void attempt(cross_validation *cv, size_t index, bool side_by_side) {
    fold *f = &cv->folds[index];
    if (__atomic_load_n(&cv->given_up, __ATOMIC_RELAXED))
        return;
    f->status = side_by_side ? run_fold_on_copies(cv, index)
                             : run_fold(cv, index, cv->s->backend, cv->s->options.scoring);
    snprintf(f->message, sizeof f->message, "%s", dinn_last_error());
    if (f->status != DINN_OK && (f->status != DINN_BLEW_UP || cv->gives_up))
        __atomic_store_n(&cv->given_up, true, __ATOMIC_RELAXED);
}

// 0 for one that is sized to the table, and so is small.
static double count_weights(const cross_validation *cv) {
    const model_settings *model = &cv->recipe.model;
    double weights = 0, inputs = (double)cv->s->data->features.count;
    for (size_t i = 0; model->hidden_count != AUTOMATIC_COUNT && i < model->hidden_count; i++) {
        weights += inputs * (double)model->hidden[i];
        inputs = (double)model->hidden[i];
    }
    return weights;
}

// Whole folds share out the cores better than one step does, and results do not depend on the
// threads. Folds that would leave most cores idle take them all in turn instead. So do those of a
// Gaussian process, whose library has threads of its own, and of a warm start, whose size is not
// known.
static size_t folds_side_by_side(int *workers, const cross_validation *cv) {
    const dinn_backend *backend = cv->s->backend;
    size_t threads = size_max((size_t)backend->info.threads, 1), count = cv->plan.count,
           left = count % threads;
    double weights = count_weights(cv);
    *workers = (int)size_min(threads, count);
    if (threads == 1 || !backend->ops->on_host || !cv->s->options.scoring->ops->on_host ||
        cv->recipe.model.kind == MODEL_PROCESS || cv->recipe.model.from.text ||
        *workers * (weights * BYTES_PER_WEIGHT + BYTES_PER_RUN) > (double)machine_memory() / 2)
        return 0;
    return weights < SMALL_NETWORK || 2 * left > threads ? count : count - left;
}

static void run_folds(cross_validation *cv) {
    int workers;
    size_t together = folds_side_by_side(&workers, cv);
#pragma omp parallel for schedule(dynamic) num_threads(workers) if (together)
    for (size_t i = 0; i < together; i++)
        attempt(cv, i, true);
    for (size_t i = together; i < cv->plan.count; i++)
        attempt(cv, i, false);
}

// The guarantees that every fold has.
static json_t *common_guarantees(const cross_validation *cv) {
    static const char *const names[] = {"trajectory", "optimum", "coverage"};
    char text[64] = "enclosure";
    for (size_t n = 0; n < COUNT_OF(names); n++) {
        bool everywhere = true;
        for (size_t i = 0; i < cv->plan.count; i++)
            everywhere =
                everywhere && strstr(member_text(cv->folds[i].summary, "guarantees"), names[n]);
        if (everywhere)
            snprintf(text + strlen(text), sizeof text - strlen(text), ", %s", names[n]);
    }
    return json_string(text);
}

// Of the folds' own values.
static json_t *deviation_of(const cross_validation *cv, const char *key) {
    double mean = 0, squares = 0, count = (double)cv->plan.count;
    for (size_t i = 0; i < cv->plan.count; i++)
        mean += MEMBER(json_object_get(cv->folds[i].summary, "scores"), key) / count;
    for (size_t i = 0; i < cv->plan.count; i++)
        squares += pow(MEMBER(json_object_get(cv->folds[i].summary, "scores"), key) - mean, 2);
    return number_json(sqrt(squares / (count - 1)));
}

static dinn_status pool_folds(json_t *result, const cross_validation *cv, size_t blown) {
    SCRATCH(memory);
    assessment all;
    json_t *list = json_array(), *band = nullptr, *deviations = json_object(), *value;
    const char *key;
    json_int_t bandless = 0;
    json_object_set_new(result, "fold_sd", deviations);
    json_object_set_new(result, "folds", list);
    TRY(assessment_open(&all, &memory, cv->s->data, &cv->s->options));
    for (const fold *f = cv->folds; f < cv->folds + cv->plan.count; f++) {
        json_t *own = json_object_get(f->summary, "band");
        band = own && (!band || json_is_true(json_object_get(own, "empirical"))) ? own : band;
        if (lacks_band(cv, f->summary) && bandless++ == 0)
            json_object_set(result, "outcome", json_object_get(f->summary, "outcome"));
        json_array_append(list, f->summary);
        assessment_merge(&all, &f->found);
    }
    TRY(assessment_write(result, &all));
    json_object_foreach (json_object_get(result, "scores"), key, value) {
        if (json_is_real(value))
            json_object_set_new(deviations, key, deviation_of(cv, key));
    }
    json_auto_t *more =
        json_pack("{sI sI sO so sO*}", "folds_blown_up", (json_int_t)blown, "folds_with_no_band",
                  bandless, "model_kind", json_object_get(cv->folds->summary, "model_kind"),
                  "guarantees", common_guarantees(cv), "band", band);
    return json_object_update(result, more) || json_object_update(result, cv->folds->portrait)
               ? OUT_OF_MEMORY()
               : DINN_OK;
}

// Folds start in order, so the first that fails has always run.
static dinn_status conclude(json_t *result, const cross_validation *cv) {
    const fold *first = nullptr;
    size_t blown = 0;
    for (const fold *f = cv->folds; f < cv->folds + cv->plan.count && !(first && cv->gives_up);
         f++) {
        if (f->status != DINN_OK && f->status != DINN_BLEW_UP)
            return FAIL(f->status, "fold %zu: %s", (size_t)(f - cv->folds) + 1, f->message);
        blown += f->status == DINN_BLEW_UP;
        first = first || f->status == DINN_OK ? first : f;
    }
    if (!cv->given_up)
        TRY(pool_folds(result, cv, blown));
    if (!first)
        return DINN_OK;
    const char *outcome = member_text(first->summary, "outcome");
    size_t number = (size_t)(first - cv->folds) + 1;
    json_object_set_new(result, "outcome", json_sprintf("fold %zu: %s", number, outcome));
    return cv->gives_up ? FAIL(DINN_BLEW_UP, "fold %zu: %s", number, outcome)
                        : FAIL(DINN_BLEW_UP,
                               "%zu of %zu folds blew up, and are scored by the best models that "
                               "they reached; fold %zu: %s",
                               blown, cv->plan.count, number, outcome);
}

static void free_folds(void *context) {
    const cross_validation *cv = context;
    for (fold *f = cv->folds; f < cv->folds + cv->plan.count; f++) {
        json_decref(f->summary);
        json_decref(f->portrait);
        arena_free(&f->memory);
    }
}

static size_t common_divisor(size_t a, size_t b) { return b ? common_divisor(b, a % b) : a; }

// A fold holds rows out only to stop on them. Those weeks must not be just the ones that it lacks.
static split_settings inner_split(const dinn_recipe *recipe, const fold_plan *plan) {
    split_settings split = recipe->data.split;
    bool stops = false;
    for (size_t i = 0; i < recipe->stage_count; i++)
        stops = stops || recipe->stages[i].patience || isfinite(recipe->stages[i].max_width);
    split.by = stops ? split.by : SPLIT_NONE;
    while (split.by == SPLIT_WEEK && plan->by == FOLDS_WEEK &&
           common_divisor(split.every, plan->count) > 1)
        split.every++;
    return split;
}

dinn_status cross_validate(json_t **result, const study *s, bool gives_up) {
    cross_validation cv = {s, *s->recipe, .gives_up = gives_up};
    SCRATCH(memory);

    TRY(folds_plan(&cv.plan, &memory, s->data, s->recipe->cv, s->recipe->seed));
    cv.recipe.data.split = inner_split(s->recipe, &cv.plan);
    TAKE(&memory, cv.folds, cv.plan.count);
    TRY(arena_defer(&memory, free_folds, &cv));
    study_remark(s, "%zu folds by %s", cv.plan.count, fold_names[cv.plan.by]);
    if (cv.plan.undated)
        study_remark(s, "left out %zu rows with no date", cv.plan.undated);
    run_folds(&cv);
    json_auto_t *found = json_pack("{ss si ss ss}", "kind", "cv", "format_version", RESULT_VERSION,
                                   "recipe", s->recipe->text, "by", fold_names[cv.plan.by]);
    dinn_status status = found ? conclude(found, &cv) : OUT_OF_MEMORY();
    if (status == DINN_OK || status == DINN_BLEW_UP)
        *result = json_incref(found);
    return status;
}
