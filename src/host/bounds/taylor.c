// Coordinates here are in bandwidths: z for a point, c for a box's centre and h for a step from it.
// With k = exp(-|c - z|^2), one interval product gives the sums over the points of w k, w k z[a]
// and w k z[a] z[b], and the mean's derivatives at c follow from those.
#include "bounds/taylor.h"

#include "base/util.h"

#define DINN_BITS 64
#include "interval/fp_mode.h"
#include "interval/scalar.h"

#include "formulas/interval.h"

enum { MOST_COLUMNS_OF_PAIRS = 600, PASS_ELEMENTS = 1 << 19, WORK_OF_EXP = 80 };

// The remainder after order p - 1 is at most norm * |h|^p * sqrt((2p)! / p!) / p!. These are the
// last factor, rounded up.
static const double remainders[] = {1, 1.41422, 1.73206, 1.82575};

static interval from_span(span x) { return interval_of(x.lower, x.upper); }
static span to_span(interval x) { return (span){x.lo, x.hi}; }
static interval twice(interval x) { return interval_add(x, x); }

static size_t features_of(const taylor *t) { return t->g->points.columns; }
static bool has_pairs(const taylor *t) { return t->terms > features_of(t) + 1; }

static interval in_bandwidths(const taylor *t, interval x, size_t feature) {
    return interval_div(x, interval_point(t->g->bandwidths[feature]));
}

static interval point_at(const taylor *t, size_t point, size_t feature) {
    return in_bandwidths(
        t, interval_point(t->g->points.values[feature * t->g->points.stride + point]), feature);
}

// Calls a function that computes in upward rounding.
#define UPWARD(call)                                                                               \
    do {                                                                                           \
        fp_state state = fp_mode_set(FP_UPWARD);                                                   \
        call;                                                                                      \
        fp_mode_restore(state);                                                                    \
    } while (0)

// A point's row of `right` is (2z, -|z|^2, -1).
OPAQUE static void describe_point(span *right, span *weighted, const taylor *t, size_t point) {
    size_t d = features_of(t), targets = t->g->weights.columns;
    interval square = interval_point(0);
    for (size_t a = 0; a < d; a++) {
        right[a] = to_span(point_at(t, point, a));
        square = interval_add(square, interval_square(from_span(right[a])));
    }
    for (size_t target = 0; target < targets; target++) {
        interval w = interval_point(t->g->weights.values[target * t->g->weights.stride + point]);
        span *own = weighted + target, *pair = own + (d + 1) * targets;
        *own = to_span(w);
        for (size_t a = 0; a < d; a++) {
            interval first = interval_mul(w, from_span(right[a]));
            own[(a + 1) * targets] = to_span(first);
            for (size_t b = 0; b <= a && has_pairs(t); b++, pair += targets)
                *pair = to_span(interval_mul(first, from_span(right[b])));
        }
    }
    for (size_t a = 0; a < d; a++)
        right[a] = to_span(twice(from_span(right[a])));
    right[d] = to_span(interval_neg(square));
    right[d + 1] = span_point(-1);
}

// A centre's row of `left` is (c, 1, |c|^2). It comes with its coordinates in the normalised units.
OPAQUE static void describe_centres(const taylor *t, size_t rows) {
    size_t d = features_of(t);
    for (span *left = t->staged; left < t->staged + rows * (d + 2); left += d + 2) {
        interval square = interval_point(0);
        for (size_t a = 0; a < d; a++) {
            left[a] = to_span(in_bandwidths(t, from_span(left[a]), a));
            square = interval_add(square, interval_square(from_span(left[a])));
        }
        left[d] = span_point(1);
        left[d + 1] = to_span(square);
    }
}

// The first so many columns of the sums, for the staged centres.
static dinn_status sum_moments(const taylor *t, size_t rows, size_t columns) {
    dinn_backend *backend = t->pool->backend;
    tensor left = tensor_first_rows(t->left, rows), k = tensor_first_rows(t->kernel, rows),
           sums = tensor_matrix(t->sums, 0, rows, columns);
    UPWARD(describe_centres(t, rows));
    TRY(pool_write(t->pool, left, t->staged));
    RUN_PRODUCT(backend, k, left, tensor_transposed(t->right), .kind = t->product);
    RUN_MAP(backend, MAP_EXP, {k}, {k});
    RUN_PRODUCT(backend, sums, k, tensor_slice(t->weighted, COLUMN, 0, columns),
                .kind = t->product);
    return pool_read(t->pool, t->moments, sums);
}

// The mean's squared norm is the sum over the points of each weight times the mean there.
static dinn_status find_norms(const taylor *t) {
    const gaussian_process *g = t->g;
    size_t d = features_of(t), count = g->points.count, targets = g->weights.columns;
    span *squares;
    TAKE(&t->pool->host, squares, targets);
    for (size_t first = 0; first < count; first += t->capacity) {
        size_t rows = size_min(t->capacity, count - first);
        for (size_t at = 0; at < rows * d; at++)
            t->staged[at / d * (d + 2) + at % d] =
                span_point(g->points.values[at % d * g->points.stride + first + at / d]);
        TRY(sum_moments(t, rows, targets));
        for (size_t at = 0; at < rows * targets; at++) {
            span w = span_point(
                g->weights.values[at % targets * g->weights.stride + first + at / targets]);
            squares[at % targets] = span_add(squares[at % targets], span_mul(w, t->moments[at]));
        }
    }
    for (size_t target = 0; target < targets; target++)
        t->norms[target] = span_near(sqrt(squares[target].upper)).upper;
    return DINN_OK;
}

// What rests on a probed device is not kept for other backends.
static dinn_status recall_norms(const taylor *t) {
    gaussian_process *g = t->g;
    size_t bytes = g->weights.columns * sizeof *t->norms;
    if (g->norms) {
        memcpy(t->norms, g->norms, bytes);
        return DINN_OK;
    }
    bool probed = t->pool->backend->probed[DINN_FLOAT64];
    TRY(find_norms(t));
    if (!probed && (g->norms = arena_take(&g->memory, 1, bytes)))
        memcpy(g->norms, t->norms, bytes);
    return DINN_OK;
}

// The sum of the weights' sizes bounds the norm too, and gives the allowance.
static void weigh(const taylor *t, size_t target, bool allowance) {
    const point_set *w = &t->g->weights;
    span total = {0, 0};
    for (size_t i = 0; i < w->count; i++)
        total = span_add(total, span_point(fabs(w->values[target * w->stride + i])));
    double roundings = (double)(w->count + features_of(t) + 32);
    t->norms[target] = fmin(t->norms[target], total.upper);
    t->allowances[target] =
        allowance ? span_add(span_mul(total, span_point(1.125 * ROUNDOFF * roundings)),
                             span_point(2 * SMALLEST_NORMAL * roundings))
                        .upper
                  : 0;
}

static dinn_status upload_points(taylor *t) {
    SCRATCH(memory);
    size_t count = t->g->points.count, across = features_of(t) + 2,
           columns = t->terms * t->g->weights.columns;
    span *right, *weighted;
    RESERVE(&memory, right, count * across);
    RESERVE(&memory, weighted, count * columns);
    for (size_t i = 0; i < count; i++)
        UPWARD(describe_point(right + i * across, weighted + i * columns, t, i));
    t->right = pool_intervals(t->pool, DINN_FLOAT64, count, across, right);
    t->weighted = pool_intervals(t->pool, DINN_FLOAT64, count, columns, weighted);
    t->left = pool_matrix(t->pool, DINN_FLOAT64, FORM_ENDS, t->capacity, across);
    t->kernel = pool_matrix(t->pool, DINN_FLOAT64, FORM_ENDS, t->capacity, count);
    t->sums = pool_matrix(t->pool, DINN_FLOAT64, FORM_ENDS, t->capacity, columns);
    TAKE(&t->pool->host, t->staged, t->capacity * across);
    TAKE(&t->pool->host, t->moments, t->capacity * columns);
    TAKE(&t->pool->host, t->centres, t->capacity * features_of(t));
    TAKE(&t->pool->host, t->steps, features_of(t));
    return t->pool->status;
}

dinn_status taylor_open(taylor *t, tensor_pool *pool, gaussian_process *g,
                        const dinn_predict_options *options, size_t most_rows) {
    size_t d = g->points.columns, targets = g->weights.columns, with_pairs = (d + 1) * (d + 2) / 2;
    *t = (taylor){pool, g, options->product,
                  size_min(most_rows, size_max(PASS_ELEMENTS / g->points.count, 64)),
                  .terms = with_pairs * targets <= MOST_COLUMNS_OF_PAIRS ? with_pairs : d + 1};
    TAKE(&pool->host, t->norms, targets);
    TAKE(&pool->host, t->allowances, targets);
    TRY(upload_points(t));
    pthread_mutex_lock(&g->lock);
    dinn_status status = recall_norms(t);
    pthread_mutex_unlock(&g->lock);
    for (size_t target = 0; target < targets; target++)
        weigh(t, target, !options->real_arithmetic);
    return status;
}

dinn_status taylor_expand(taylor *t, const span *boxes, size_t rows) {
    size_t d = features_of(t);
    t->boxes = boxes;
    t->rows = rows;
    for (size_t at = 0; at < rows * d; at++) {
        t->centres[at] = span_middle(boxes[at]);
        t->staged[at / d * (d + 2) + at % d] = span_point(t->centres[at]);
    }
    return sum_moments(t, rows, t->terms * t->g->weights.columns);
}

static interval remainder_of(double norm, interval distance, int order) {
    interval size = interval_mul(interval_point(norm), interval_point(remainders[order]));
    for (int i = 0; i < order; i++)
        size = interval_mul(size, distance);
    return interval_around_zero(size.hi);
}

// Of two enclosures of one thing.
static interval meet(interval a, interval b) {
    return interval_of(greater(a.lo, b.lo), lesser(a.hi, b.hi));
}

// One box's view of one target.
typedef struct {
    const span *moments, *centre; // the first are `stride` apart
    size_t stride;
    span *steps; // h
} expansion;

static interval moment(const expansion *e, size_t term) {
    return from_span(e->moments[term * e->stride]);
}

// The sum of w k (z[a] - c[a]), which is half the mean's slope.
static interval offset(const expansion *e, size_t a) {
    return interval_sub(moment(e, a + 1), interval_mul(from_span(e->centre[a]), moment(e, 0)));
}

// With S the sum of w k (z[a] - c[a]) (z[b] - c[b]), the second derivative is 4 S, less 2 w k on
// the diagonal.
static interval second_order(const expansion *e, size_t d) {
    interval sum = interval_point(0);
    for (size_t a = 0, term = d + 1; a < d; a++) {
        interval own = offset(e, a), h = from_span(e->steps[a]);
        for (size_t b = 0; b <= a; b++, term++) {
            interval s =
                interval_sub(interval_sub(moment(e, term),
                                          interval_mul(from_span(e->centre[a]), moment(e, b + 1))),
                             interval_mul(from_span(e->centre[b]), own));
            sum = interval_add(
                sum, b < a
                         ? interval_mul(twice(twice(s)), interval_mul(h, from_span(e->steps[b])))
                         : interval_mul(interval_sub(twice(s), moment(e, 0)), interval_square(h)));
        }
    }
    return sum;
}

OPAQUE static void bound_box(linear_bounds out, const taylor *t, size_t row, objective aim) {
    size_t d = features_of(t), targets = t->g->weights.columns;
    expansion e = {t->moments + row * t->terms * targets + aim.output, t->staged + row * (d + 2),
                   targets, t->steps};
    interval value = moment(&e, 0), linear = interval_point(0), constant = linear, square = linear;
    for (size_t a = 0; a < d; a++) {
        interval centre = interval_point(t->centres[row * d + a]),
                 step = interval_sub(from_span(t->boxes[row * d + a]), centre);
        interval slope = in_bandwidths(t, twice(offset(&e, a)), a),
                 chosen = interval_point(ball_from_interval(slope).mid);
        e.steps[a] = to_span(in_bandwidths(t, step, a));
        square = interval_add(square, interval_square(from_span(e.steps[a])));
        linear = interval_add(linear, interval_mul(slope, step));
        constant =
            interval_add(constant, interval_sub(interval_mul(interval_sub(slope, chosen), step),
                                                interval_mul(chosen, centre)));
        out.slopes[row * d + a] = aim.sign * chosen.lo;
    }
    double norm = t->norms[aim.output];
    interval distance = interval_root(square), rest = remainder_of(norm, distance, 2),
             allowed = interval_around_zero(t->allowances[aim.output]);
    if (has_pairs(t))
        rest = meet(rest, interval_add(second_order(&e, d), remainder_of(norm, distance, 3)));
    interval change = meet(interval_add(linear, rest), remainder_of(norm, distance, 1));
    interval range =
        interval_add(meet(interval_add(value, change), remainder_of(norm, distance, 0)), allowed);
    constant = interval_add(interval_add(interval_add(value, rest), constant), allowed);
    out.range[row] = to_span(aim.sign > 0 ? range : interval_neg(range));
    out.constant[row] = to_span(aim.sign > 0 ? constant : interval_neg(constant));
}

void taylor_bound(linear_bounds out, const taylor *t, const objective *objectives, size_t stride) {
    for (size_t row = 0; row < t->rows; row++)
        UPWARD(bound_box(out, t, row, objectives[row * stride]));
}

size_t taylor_work(const taylor *t) {
    return t->g->points.count *
           (3 * (features_of(t) + 2 + t->terms * t->g->weights.columns) + WORK_OF_EXP);
}
