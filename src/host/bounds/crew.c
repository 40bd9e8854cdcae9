#include "bounds/crew.h"

#include <omp.h>
#include <stdio.h>

#include "backend/backend.h"
#include "base/util.h"
#include "bounds/band.h"
#include "bounds/classes.h"
#include "interval/scope.h"

enum {
    RUN_ROWS = 512,
    TIGHT_RUN_ROWS = 128,
    // With fewer runs than this and than threads, too many of those would be idle.
    ENOUGH_RUNS = 8,
    // Of all the copies together.
    MOST_PARAMETERS = 1 << 22,
};

// It opens at its first run.
typedef struct member {
    predictor p;
    arena memory;
    size_t failed_run;
    dinn_status status;
    char message[MESSAGE_SIZE];
} member;

static dinn_status keep_another(const predictor **kept, predictor another, arena *memory) {
    predictor *copy;
    TAKE(memory, copy, 1);
    *copy = another;
    *kept = copy;
    return keep_passes(copy, memory);
}

static dinn_status keep_classes(predictor *p, arena *memory) {
    predictor of_pairs;
    if (!p->model->classifies)
        return DINN_OK;
    TRY(contrast_predictor(&of_pairs, memory, p));
    return keep_another(&p->contrast, of_pairs, memory);
}

static dinn_status keep_model(predictor *p, arena *memory) {
    if (model_has_radii(p->model)) {
        predictor at_points = predictor_at_points(p);
        TRY(keep_classes(&at_points, memory));
        TRY(keep_another(&p->at_points, at_points, memory));
    }
    if (p->model->band.shape) {
        TRY(keep_another(&p->shape, band_predictor(p), memory));
        TRY(keep_another(&p->widener, band_widener(p), memory));
    }
    TRY(keep_classes(p, memory));
    return keep_passes(p, memory);
}

dinn_status predictor_keep(predictor *p, arena *memory) {
    size_t threads = p->backend->ops->on_host ? (size_t)p->backend->info.threads : 1;
    TRY(keep_model(p, memory));
    if (threads < 2 || threads * p->model->parameter_count > MOST_PARAMETERS)
        return DINN_OK;
    TAKE(memory, p->crew, threads);
    for (member *m = p->crew; m < p->crew + threads; m++)
        TRY(arena_defer(memory, arena_release, &m->memory));
    return DINN_OK;
}

static void close_backend(void *backend) { dinn_backend_close(backend); }

static dinn_status enlist(member *m, const predictor *p) {
    predictor own = {nullptr, p->model, p->options};
    arena_free(&m->memory);
    TRY(backend_open_copy(&own.backend, p->backend, p->backend->cancel));
    TRY(arena_defer(&m->memory, close_backend, own.backend));
    TRY(keep_model(&own, &m->memory));
    m->p = own;
    return DINN_OK;
}

typedef struct {
    size_t rows, length;
    run_of_rows *job;
    void *context;
} task;

static dinn_status take_run(const task *t, const predictor *p, size_t run) {
    size_t first = run * t->length;
    return t->job(t->context, p, first, size_min(t->length, t->rows - first));
}

static void attempt(member *m, const predictor *p, const task *t, size_t run) {
    LIBRARY_SCOPE;
    if (m->status != DINN_OK)
        return;
    m->status = m->p.backend ? DINN_OK : enlist(m, p);
    if (m->status == DINN_OK)
        m->status = take_run(t, &m->p, run);
    m->failed_run = run;
    if (m->status != DINN_OK)
        snprintf(m->message, sizeof m->message, "%s", dinn_last_error());
}

static dinn_status share_among_members(const predictor *p, const task *t, size_t runs) {
    int threads = p->backend->info.threads;
    for (member *m = p->crew; m < p->crew + threads; m++)
        m->status = DINN_OK;
#pragma omp parallel for schedule(monotonic : dynamic) num_threads(threads)
    for (size_t run = 0; run < runs; run++)
        attempt(&p->crew[omp_get_thread_num()], p, t, run);
    const member *first = nullptr;
    for (const member *m = p->crew; m < p->crew + threads; m++)
        first = m->status != DINN_OK && (!first || m->failed_run < first->failed_run) ? m : first;
    return first ? FAIL(first->status, "%s", first->message) : DINN_OK;
}

// The other kinds of model share out their own work.
dinn_status crew_share(const predictor *p, size_t rows, run_of_rows *job, void *context) {
    task t = {
        rows,
        piece_length(rows, p->options.method == DINN_METHOD_TIGHT ? TIGHT_RUN_ROWS : RUN_ROWS), job,
        context};
    if (t.length == rows || kind_of_model(p->model) != MODEL_NETWORK)
        return job(context, p, 0, rows);
    SCRATCH(memory);
    predictor kept = *p;
    size_t runs = divide_up(rows, t.length);
    if (!kept.kept)
        TRY(predictor_keep(&kept, &memory));
    if (kept.crew && runs >= size_min((size_t)p->backend->info.threads, ENOUGH_RUNS))
        return share_among_members(&kept, &t, runs);
    for (size_t run = 0; run < runs; run++)
        TRY(take_run(&t, &kept, run));
    return DINN_OK;
}
