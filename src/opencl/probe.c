// Each row of the left factor and each column of the right one is a line, picked at random from a
// short list, so the host can afford to know every element of the result. Most lines hold small
// whole numbers, whose sums are exact in any order: they show a term that is lost or an element
// that is misplaced. The others are the patterns of gpu/patterns.h.
#include "opencl/probe.h"

#include <math.h>
#include <string.h>

#include "backend/pool.h"
#include "base/random.h"
#include "base/util.h"
#include "gpu/patterns.h"
#include "interval/format.h"

enum { LINES = 32, LEFT = 0, RIGHT = 1, RESULT = 2 };
// What the result holds before a product adds to it, and what lies between its rows.
constexpr double ADDEND = 3.0;
constexpr double UNTOUCHED = 7.0;

// The values that an element may have.
typedef struct {
    long double exact, error;
    bool may_overflow;
} expectation;

typedef struct {
    gemm_arguments job;
    tensor *matrices[3];
    void *images[3];  // of their buffers
    double *lines[2]; // LINES x depth, by factor
    size_t depth;
    expectation expected[LINES][LINES];
} probe;

// The first are the patterns', so that each meets its own other half.
static size_t line_at(int side, size_t i) {
    return i < PATTERNS ? i : random_bits((uint64_t)side, i) % LINES;
}

// A factor is never subnormal, so the patterns that are give way to whole numbers.
static const char *fill_line(double *line, const probe *p, int side, size_t number) {
    dinn_precision precision = p->job.out.precision;
    pattern s = number < PATTERNS ? pattern_of(number, precision) : (pattern){0};
    if (fmin(fabs(s.small[LEFT]), fabs(s.small[RIGHT])) < number_formats[precision].normal)
        s.tests = nullptr;
    for (size_t i = 0; i < p->depth; i++)
        line[i] = !s.tests ? (double)(random_bits(2 * number + (uint64_t)side, i) % 5) - 2
                  : i      ? s.small[side]
                           : s.large[side];
    return s.tests;
}

static expectation expect(const probe *p, const double *a, const double *b, bool whole) {
    number_format f = number_formats[p->job.out.precision];
    long double sum = p->job.accumulates ? ADDEND : 0, size = sum;
    for (size_t i = 0; i < p->depth; i++) {
        sum += (long double)a[i] * b[i];
        size += fabsl((long double)a[i] * b[i]);
    }
    long double steps = (long double)(p->depth + p->job.accumulates), growth = steps * f.roundoff;
    long double error =
        (growth / (1 - growth) + steps * LDBL_EPSILON) * size + 3 * steps * f.normal;
    return (expectation){sum, whole ? 0 : error, size > f.largest / 2};
}

static size_t numbers_in(const tensor *t) {
    return tensor_position(t, 0, t->shape[ROW] - 1, t->shape[COLUMN] - 1) + 1;
}

static void put(const probe *p, int which, size_t at, double x) {
    if (p->job.out.precision == DINN_FLOAT32)
        ((float *)p->images[which])[at] = (float)x;
    else
        ((double *)p->images[which])[at] = x;
}

// Reads a number of the result, and leaves UNTOUCHED in its place.
static double take(const probe *p, size_t at) {
    double x = p->job.out.precision == DINN_FLOAT32 ? ((float *)p->images[RESULT])[at]
                                                    : ((double *)p->images[RESULT])[at];
    put(p, RESULT, at, UNTOUCHED);
    return x;
}

// A factor has NaN between its lines, as has a result that is to be overwritten.
static dinn_status send(probe *p, tensor_pool *pool, int which) {
    tensor *t = p->matrices[which];
    size_t count = numbers_in(t), size = precision_bytes(t->precision);
    t->buffer = pool_matrix(pool, t->precision, FORM_REAL, 1, count).buffer;
    TRY(pool->status);
    KEEP(p->images[which], arena_take(&pool->host, count, size));
    for (size_t at = 0; at < count; at++)
        put(p, which, at, which == RESULT ? UNTOUCHED : NAN);
    tensor by_line = which == RIGHT ? tensor_transposed(*t) : *t;
    for (size_t i = 0; i < by_line.shape[ROW]; i++) {
        const double *line =
            which == RESULT ? nullptr : p->lines[which] + line_at(which, i) * p->depth;
        for (size_t j = 0; j < by_line.shape[COLUMN]; j++)
            put(p, which, tensor_position(&by_line, 0, i, j),
                line                 ? line[j]
                : p->job.accumulates ? ADDEND
                                     : NAN);
    }
    pool->backend->ops->upload(pool->backend, t->buffer, p->images[which], count * size);
    return DINN_OK;
}

// What the result fails in, or NULL. A failure among whole numbers says the most.
static const char *judge(const probe *p, size_t *columns, const char *const *tests) {
    const tensor *out = &p->job.out;
    const char *failed = nullptr;
    for (size_t j = 0; j < out->shape[COLUMN]; j++)
        columns[j] = line_at(RIGHT, j);
    for (size_t i = 0; i < out->shape[ROW]; i++) {
        size_t row = line_at(LEFT, i);
        for (size_t j = 0; j < out->shape[COLUMN]; j++) {
            const expectation *e = &p->expected[row][columns[j]];
            double x = take(p, tensor_position(out, 0, i, j));
            if (isfinite(x) ? fabsl(x - e->exact) <= e->error : e->may_overflow)
                continue;
            if (e->error == 0)
                return "whole numbers";
            if (!failed || row == columns[j])
                failed = tests[row] ? tests[row] : tests[columns[j]];
        }
    }
    for (size_t at = 0; at < numbers_in(out); at++) {
        if (take(p, at) != UNTOUCHED)
            return "the result's edges";
    }
    return failed;
}

static dinn_status run(probe *p, tensor_pool *pool, gpu *g, gemm_function *gemm) {
    const char *tests[LINES];
    const tensor *out = &p->job.out;
    size_t *columns;
    TAKE(&pool->host, columns, out->shape[COLUMN]);
    for (int side = LEFT; side <= RIGHT; side++) {
        TAKE(&pool->host, p->lines[side], LINES * p->depth);
        for (size_t i = 0; i < LINES; i++)
            tests[i] = fill_line(p->lines[side] + i * p->depth, p, side, i);
    }
    for (int which = LEFT; which <= RESULT; which++)
        TRY(send(p, pool, which));
    TRY(gemm(g, &p->job));
    g->backend->ops->download(g->backend, p->images[RESULT], out->buffer,
                              numbers_in(out) * precision_bytes(out->precision));
    for (size_t i = 0; i < LINES; i++) {
        for (size_t j = 0; j < LINES; j++)
            p->expected[i][j] = expect(p, p->lines[LEFT] + i * p->depth,
                                       p->lines[RIGHT] + j * p->depth, !tests[i] && !tests[j]);
    }
    TRY(g->backend->ops->finish(g->backend));
    const char *failed = judge(p, columns, tests);
    if (!failed)
        return DINN_OK;
    return FAIL(DINN_FAILED, "it failed the probe of %s in a %zu x %zu x %zu float%d product",
                failed, out->shape[ROW], p->depth, out->shape[COLUMN],
                precision_bits(out->precision));
}

dinn_status probe_gemm(gpu *g, gemm_function *gemm, gemm_arguments like) {
    probe p = {like, {&p.job.a, &p.job.b, &p.job.out}, .depth = like.a.shape[COLUMN]};
    tensor_pool pool = {.backend = g->backend};
    dinn_status status = run(&p, &pool, g, gemm);
    // Uploads may still be reading the host's memory.
    dinn_status waited = g->backend->ops->finish(g->backend);
    pool_free(&pool);
    return status != DINN_OK ? status : waited;
}
