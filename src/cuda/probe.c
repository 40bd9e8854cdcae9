// Tests the error model at one shape, with the very calls that a product of that shape makes.
//
// Each pattern is tried in the midpoints and then in the radii. The left factor's rows are
// rotations of one another, so that every element of the result has the same exact value, with the
// large term in another place.
#include "cuda/probe.h"

#include <stdlib.h>

#include "backend/pool.h"
#include "gpu/launch.h"
#include "gpu/patterns.h"
#include "gpu/piece.h"
#include "interval/span.h"

enum { TRIALS = 2 * PATTERNS };

struct probed_shape {
    struct probed_shape *next;
    piece_shape shape;
};

static bool is_in_radius(size_t trial) { return trial >= PATTERNS; }

// A trial's row holds the left factor's first column and last row, and then the right one's column.
static size_t left_length(piece_shape s) { return s.rows + s.depth - 1; }

// The large terms must meet, so the rows rotate only if the right factor is the same throughout.
static bool rotates(pattern p) { return p.large[1] == p.small[1]; }

static void fill_trial(span *row, piece_shape s, size_t trial) {
    pattern p = pattern_of(trial % PATTERNS, s.precision);
    size_t large_at = rotates(p) ? (s.rows - 1) % s.depth : 0;
    for (size_t i = 0; i < left_length(s); i++) {
        double x = i % s.depth == large_at ? p.large[0] : p.small[0];
        row[i] = (span){is_in_radius(trial) ? -x : x, x};
    }
    for (size_t i = 0; i < s.depth; i++)
        row[left_length(s) + i] = span_point(i == 0 ? p.large[1] : p.small[1]);
}

// Leaves in `extremes` the largest and the least of each end. The result takes the place of its
// sums.
static void run_trial(cuda_device *d, piece_shape s, size_t trial, tensor row, tensor by_column,
                      tensor extremes) {
    tensor a = tensor_matrix(row, 0, s.rows, s.depth);
    tensor b = tensor_matrix(row, left_length(s), s.depth, s.columns);
    a.shape[BATCH] = b.shape[BATCH] = s.batches;
    a.stride[ROW] = rotates(pattern_of(trial % PATTERNS, s.precision));
    b.stride[ROW] = 1;
    b.stride[COLUMN] = 0;
    finish_arguments job = piece_sums(&d->gpu, s, a, b, true);
    job.after.out = job.sums;
    job.after.out.form = FORM_ENDS;
    submit_finish(&d->gpu, job);
    tensor result = tensor_matrix(job.after.out, 0, s.batches * s.rows, s.columns);
    for (size_t i = 0; i < 2; i++) {
        map_id extreme = i ? MAP_MIN : MAP_MAX;
        gpu_reduce(d->gpu.backend, by_column, result, ROW, extreme);
        gpu_reduce(d->gpu.backend, tensor_slice(extremes, COLUMN, i, 1), by_column, COLUMN,
                   extreme);
    }
}

// Every element must reach the exact value, which is known to a few roundoffs; for a radius, on
// both sides of zero.
static dinn_status judge(piece_shape s, size_t trial, span largest, span least) {
    pattern p = pattern_of(trial % PATTERNS, s.precision);
    span small = span_mul(span_point(p.small[0]), span_point(p.small[1]));
    span sum = span_add(span_mul(span_point(p.large[0]), span_point(p.large[1])),
                        span_mul(small, span_point((double)(s.depth - 1))));
    if (is_in_radius(trial)) {
        double reach = fmin(fabs(sum.lower), fabs(sum.upper));
        sum = (span){reach, -reach};
    }
    bool whole_line = largest.lower == -INFINITY && least.upper == INFINITY;
    bool right = largest.lower <= sum.upper && sum.lower <= least.upper &&
                 isfinite(largest.upper - least.lower);
    if (p.overflows ? whole_line : right)
        return DINN_OK;
    return FAIL(DINN_FAILED,
                "it failed the probe of %s in the %s of a %zu x %zu x %zu float%d product", p.tests,
                is_in_radius(trial) ? "radius" : "midpoint", s.rows, s.depth, s.columns,
                precision_bits(s.precision));
}

static dinn_status run_trials(cuda_device *d, tensor_pool *pool, piece_shape s) {
    size_t length = left_length(s) + s.depth;
    span *values, found[TRIALS][2];
    TAKE(&pool->host, values, TRIALS * length);
    for (size_t trial = 0; trial < TRIALS; trial++)
        fill_trial(values + trial * length, s, trial);
    tensor rows = pool_intervals(pool, s.precision, TRIALS, length, values);
    tensor by_column = pool_matrix(pool, s.precision, FORM_ENDS, 1, s.columns);
    tensor extremes = pool_matrix(pool, s.precision, FORM_ENDS, TRIALS, 2);
    TRY(pool->status);
    for (size_t trial = 0; trial < TRIALS; trial++)
        run_trial(d, s, trial, tensor_slice(rows, ROW, trial, 1), by_column,
                  tensor_slice(extremes, ROW, trial, 1));
    TRY(pool_read(pool, &found[0][0], extremes));
    for (size_t trial = 0; trial < TRIALS; trial++)
        TRY(judge(s, trial, found[trial][0], found[trial][1]));
    return DINN_OK;
}

static bool is_same(piece_shape a, piece_shape b) {
    return a.precision == b.precision && a.batches == b.batches && a.rows == b.rows &&
           a.depth == b.depth && a.columns == b.columns && a.a_by_rows == b.a_by_rows &&
           a.b_by_rows == b.b_by_rows;
}

// A probe runs at once, also while a routine is being recorded. One that was cancelled would count
// as failed.
dinn_status probe_shape(cuda_device *d, piece_shape shape) {
    struct probed_shape *known = d->blas->probed;
    while (known && !is_same(known->shape, shape))
        known = known->next;
    if (known)
        return DINN_OK;
    command_list *noting = d->noting;
    d->noting = nullptr;
    tensor_pool pool = {.backend = d->gpu.backend};
    const volatile int *cancel = pool.backend->cancel;
    pool.backend->cancel = nullptr;
    dinn_status status = run_trials(d, &pool, shape);
    pool.backend->cancel = cancel;
    pool_free(&pool);
    d->noting = noting;
    TRY(status);
    KEEP(known, malloc(sizeof *known));
    *known = (struct probed_shape){d->blas->probed, shape};
    d->blas->probed = known;
    return DINN_OK;
}

void forget_probes(blas *b) {
    for (struct probed_shape *next; b->probed; b->probed = next) {
        next = b->probed->next;
        free(b->probed);
    }
}
