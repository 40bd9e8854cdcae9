#include "bounds/tight.h"

#include <string.h>

#include "base/util.h"
#include "bounds/relaxer.h"
#include "bounds/search.h"

enum { MOST_CUTS_AT_ONCE = 4, PASS_BOXES = 128, MOST_DEFAULT_BOXES = 1000, PIECE_BYTES = 1 << 28 };
// The default budget of a bound, in multiplications.
constexpr double DEFAULT_WORK = 1.2e9;
constexpr double DEFAULT_GAP = 0.005;

// One row's output under way. End 0 maximises its negative, and end 1 the output itself.
typedef struct {
    bool busy;
    size_t row, output, boxes_left;
    search ends[2];
    double reached[2], attained[2]; // by the network that is bounded, and by the stored one
} task;

// The pieces that go into one pass.
typedef struct {
    size_t count;
    span *boxes, *points;
    double *uppers, *reached, *attained;
    objective *objectives;
    task **tasks;
} batch;

typedef struct {
    const tight_job *job;
    size_t inputs, outputs, budget, started;
    relaxer model;
    linear_bounds found;
    task *tasks;
    size_t task_count;
    batch next;
} solver;

static void queue(solver *s, task *t, int end) {
    batch *b = &s->next;
    b->objectives[b->count] = (objective){t->output, end ? 1 : -1};
    b->tasks[b->count++] = t;
    t->boxes_left--;
}

static void start(solver *s, task *t) {
    t->busy = true;
    t->row = s->started / s->outputs;
    t->output = s->started++ % s->outputs;
    t->boxes_left = s->budget;
    for (int end = 0; end < 2; end++) {
        search_restart(&t->ends[end]);
        t->reached[end] = t->attained[end] = -INFINITY;
        memcpy(s->next.boxes + s->next.count * s->inputs, s->job->boxes + t->row * s->inputs,
               s->inputs * sizeof(span));
        s->next.uppers[s->next.count] = INFINITY;
        queue(s, t, end);
    }
}

static void finish(const solver *s, task *t) {
    size_t at = t->row * s->outputs + t->output;
    s->job->bounds[at] = (span){-search_upper(&t->ends[0]), search_upper(&t->ends[1])};
    if (s->job->attained)
        s->job->attained[at] = (span){-t->attained[0], t->attained[1]};
    t->busy = false;
}

// Queues pieces of the end that is further from what has been reached, or finishes the task.
static void advance(solver *s, task *t, size_t cuts) {
    double gap = s->job->options->gap > 0 ? s->job->options->gap : DEFAULT_GAP;
    double slack = gap * fmax(t->reached[0] + t->reached[1], 0) / 2;
    bool open[2] = {true, true}, queued = false;
    while (cuts > 0 && t->boxes_left >= 2 && isfinite(t->reached[0] + t->reached[1] + slack) &&
           (open[0] || open[1])) {
        int end = !open[0] || (open[1] && search_upper(&t->ends[1]) - t->reached[1] >
                                              search_upper(&t->ends[0]) - t->reached[0]);
        int halves =
            search_cut(s->next.boxes + s->next.count * s->inputs, s->next.uppers + s->next.count,
                       &t->ends[end], t->reached[end] + slack);
        open[end] = halves >= 0;
        for (int i = 0; i < halves; i++)
            queue(s, t, end);
        cuts -= halves > 0;
        queued = queued || halves > 0;
    }
    if (!queued)
        finish(s, t);
}

// As tasks run out, those that are left cut more pieces at once, to keep the passes full.
static void fill_batch(solver *s) {
    size_t total = s->job->rows * s->outputs, busy = 0;
    for (size_t i = 0; i < s->task_count; i++)
        busy += s->tasks[i].busy || s->started < total;
    size_t cuts = size_min(s->model.capacity / 2 / size_max(busy, 1), MOST_CUTS_AT_ONCE);
    s->next.count = 0;
    for (task *t = s->tasks; t < s->tasks + s->task_count; t++) {
        if (t->busy)
            advance(s, t, cuts);
        if (!t->busy && s->started < total)
            start(s, t);
    }
}

// The corner where the linear bound is highest; `within` moves it into the true inputs.
static void choose_points(const solver *s, bool within) {
    const batch *b = &s->next;
    for (size_t at = 0; at < b->count * s->inputs; at++) {
        double x = s->found.slopes[at] > 0 ? b->boxes[at].upper : b->boxes[at].lower;
        span truth = s->job->inputs[b->tasks[at / s->inputs]->row * s->inputs + at % s->inputs];
        x = isfinite(x) ? x : span_middle(b->boxes[at]);
        b->points[at] = span_point(within ? span_clamp(x, truth) : x);
    }
}

static dinn_status run_batch(solver *s) {
    const batch *b = &s->next;
    const relaxer *r = &s->model;
    TRY(r->bound(s->found, r->state, b->boxes, b->objectives, b->count));
    choose_points(s, false);
    TRY(r->attain(b->reached, r->state, b->points, b->objectives, false));
    if (s->job->attained) {
        choose_points(s, true);
        TRY(r->attain(b->attained, r->state, b->points, b->objectives, true));
    }
    for (size_t i = 0; i < b->count; i++) {
        task *t = b->tasks[i];
        int end = b->objectives[i].sign > 0;
        t->reached[end] = fmax(t->reached[end], b->reached[i]);
        t->attained[end] = fmax(t->attained[end], b->attained[i]);
        search_add(&t->ends[end],
                   (piece){fmin(b->uppers[i], s->found.range[i].upper), s->found.constant[i].upper,
                           s->found.slopes + i * s->inputs, b->boxes + i * s->inputs});
    }
    return DINN_OK;
}

static dinn_status open_tasks(solver *s, arena *memory) {
    size_t rows = s->model.capacity;
    batch *b = &s->next;
    TAKE(memory, b->boxes, rows * s->inputs);
    TAKE(memory, b->points, rows * s->inputs);
    TAKE(memory, b->uppers, rows);
    TAKE(memory, b->reached, rows);
    TAKE(memory, b->attained, rows);
    TAKE(memory, b->objectives, rows);
    KEEP(b->tasks, arena_take(memory, rows, sizeof(task *)));
    size_t bytes = s->budget * (sizeof(piece) + s->inputs * (sizeof(span) + sizeof(double)));
    s->task_count = size_max(size_min(rows / 2, PIECE_BYTES / bytes), 1);
    TAKE(memory, s->tasks, s->task_count);
    for (size_t i = 0; i < 2 * size_min(s->task_count, s->job->rows * s->outputs); i++)
        TRY(search_open(&s->tasks[i / 2].ends[i % 2], memory, s->inputs, s->model.influence,
                        s->budget / 2 + 1));
    return linear_bounds_take(&s->found, memory, rows, s->inputs);
}

dinn_status bound_tightly(const tight_job *job, tensor_pool *pool) {
    const dinn_model *model = job->model;
    const dinn_predict_options *options = job->options;
    solver s = {job, model->input.count, model->output.count};
    size_t boxes = size_min(job->rows * s.outputs * 2 * MOST_CUTS_AT_ONCE, PASS_BOXES);
    TRY(model->process ? relax_process(&s.model, pool, model, options, boxes)
                       : relax_network(&s.model, pool, model, options, job->boxes, job->rows, boxes,
                                       job->attained));
    s.budget = size_min((size_t)(DEFAULT_WORK / (double)s.model.work), MOST_DEFAULT_BOXES);
    s.budget = size_max(options->budget ? options->budget : s.budget, 2);
    TRY(open_tasks(&s, &pool->host));
    for (fill_batch(&s); s.next.count > 0; fill_batch(&s))
        TRY(run_batch(&s));
    return DINN_OK;
}
