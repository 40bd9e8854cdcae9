#include "train/gaussian/climb.h"

#include "base/util.h"

enum { MOST_EXPLORED_ROWS = 1400, LEAST_CANDIDATES = 3000 };
// In the log likelihood.
constexpr double ROUGH = 0.02;
constexpr double FINE = 1e-6;
// A ratio of the noise below this has run down to its limit.
constexpr double NO_NOISE = 1e-7;

// A bandwidth, as coordinates_start takes it, and the noise's ratio.
static const double starts[][2] = {{0.5, 1}, {2, 0.01}, {0.2, 0.1}, {0.05, 0.1}};

dinn_status climb_check_goes_on(const fitter *f) {
    const dinn_train_options *o = &f->run->options;
    TRY(backend_check_cancel(f->run->backend));
    return !o->should_stop || !o->should_stop(o->context)
               ? DINN_OK
               : FAIL(DINN_STOPPED,
                      "stopped in stage %zu; a Gaussian process's fit has no checkpoint",
                      f->index + 1);
}

dinn_status climb_height(double *value, ascent *a, const double *at, double enough, void *context) {
    fitter *f = context;
    covariance c = coordinates_covariance(&f->c, at);
    point_set x = points_slice(f->x, 0, f->rows), y = points_slice(f->y, 0, f->rows);
    TRY(climb_check_goes_on(f));
    TRY(f->induces ? inducing_likelihood(&f->tried, enough, c, &f->sums, x, y, f->room)
                   : exact_likelihood(&f->tried, enough, c, x, y, f->room));
    f->evaluations++;
    *value = isfinite(f->tried.value) ? f->tried.value : -INFINITY;
    if (isfinite(*value) && *value >= enough) {
        f->best = f->tried;
        coordinates_gradient(a->gradient, &f->c, at, &f->best);
        a->guided = !f->induces && f->best.information;
        if (a->guided && !coordinates_inverse(a->inverse, &f->c, at, a->gradient, &f->best))
            ascent_forget(a);
    }
    return DINN_OK;
}

// From each of so many starts, and then from the best with its idle features revived. Leaves the
// best in `a`.
static dinn_status explore(ascent *a, fitter *f, size_t count) {
    for (size_t i = 0; i <= count; i++) {
        ascent own;
        TRY(ascent_open(&own, &f->memory, f->c.count));
        memcpy(own.at, a->at, a->count * sizeof *a->at);
        if (i < count)
            coordinates_start(own.at, &f->c, starts[i][0], starts[i][1]);
        else if (!coordinates_revive(own.at, &f->c))
            break;
        TRY(ascend(&own, climb_height, f, ROUGH));
        if (own.value > a->value + ROUGH || isinf(a->value))
            *a = own;
    }
    return DINN_OK;
}

// More rows may need more noise before their matrix can be factorised.
static dinn_status go_on(ascent *a, fitter *f, size_t rows, double tolerance) {
    ascent_rescale(a, (double)rows / (double)f->rows);
    f->rows = rows;
    f->evaluations = 0;
    TRY(ascend(a, climb_height, f, tolerance));
    for (int i = 0; i < 10 && isinf(a->value) && f->c.count > f->c.bandwidths; i++) {
        a->at[f->c.bandwidths] = fabs(a->at[f->c.bandwidths]) + 1;
        TRY(ascend(a, climb_height, f, tolerance));
    }
    for (int i = 0; i < 2 && isfinite(a->value) &&
                    coordinates_stir(a->at, &f->c, a->gradient, fmax(tolerance, ROUGH / 10));
         i++)
        TRY(ascend(a, climb_height, f, tolerance));
    if (isinf(a->value))
        return CANNOT_FACTORISE();
    run_remark(f->run, f->index, "on %zu rows%s: log likelihood %.6g a row, after %zu evaluations",
               rows, f->induces ? " with inducing points" : "", a->value / (double)rows,
               f->evaluations);
    return DINN_OK;
}

// Up to `most` rows, exactly. The last round has this tolerance.
static dinn_status climb(ascent *a, fitter *f, size_t most, double tolerance) {
    size_t halvings = 0;
    while (f->c.count && divide_up(most, (size_t)1 << halvings) > MOST_FIRST_ROWS)
        halvings++;
    f->rows = divide_up(most, (size_t)1 << halvings);
    TRY(ascent_open(a, &f->memory, f->c.count));
    a->value = -INFINITY;
    if (f->c.count)
        TRY(explore(a, f, f->c.bandwidths ? COUNT_OF(starts) : 1));
    for (size_t left = halvings; left-- > 0;) {
        size_t rows = divide_up(most, (size_t)1 << left);
        bool explores = rows <= MOST_EXPLORED_ROWS && f->c.bandwidths > 1;
        if (left > 0 || explores)
            TRY(go_on(a, f, rows, ROUGH));
        if (explores)
            TRY(explore(a, f, 1));
    }
    return go_on(a, f, most, tolerance);
}

// A row that repeats another makes the likelihood grow without end as the noise goes to 0, where
// the model predicts nothing but its own rows. So the distinct rows find the peak, and the repeats
// may move it, but not there.
static dinn_status add_repeats(ascent *a, fitter *f, double tolerance) {
    double *before;
    TAKE(&f->memory, before, a->count);
    memcpy(before, a->at, a->count * sizeof *before);
    TRY(go_on(a, f, f->x.count, tolerance));
    if (coordinates_covariance(&f->c, a->at).ratio > NO_NOISE)
        return DINN_OK;
    run_remark(
        f->run, f->index,
        "keeps the hyperparameters of the distinct rows: the %zu repeats would leave no noise",
        f->x.count - f->distinct);
    memcpy(a->at, before, a->count * sizeof *before);
    TRY(climb_height(&a->value, a, a->at, -INFINITY, f));
    return isfinite(a->value) ? DINN_OK : CANNOT_FACTORISE();
}

dinn_status climb_exactly(ascent *a, fitter *f) {
    if (f->distinct == f->x.count || f->c.count == 0)
        return climb(a, f, f->x.count, FINE);
    TRY(climb(a, f, f->distinct, ROUGH));
    return add_repeats(a, f, FINE);
}

size_t climb_candidates(size_t points, size_t rows) {
    return size_min(size_max(2 * points, LEAST_CANDIDATES), rows);
}

// The points are chosen again once the bandwidths have been fitted to them.
dinn_status climb_with_inducing_points(ascent *a, fitter *f) {
    point_set points = f->sums.points,
              candidates = points_slice(
                  f->x, 0, climb_candidates(points.count, size_max(f->distinct, points.count)));
    size_t exact = size_min(MOST_ROWS_ON_THE_WAY, size_max(2 * points.count, MOST_FIRST_ROWS));
    if (f->c.count == 0)
        return inducing_choose(points, coordinates_covariance(&f->c, nullptr).k, candidates);
    TRY(climb(a, f, size_min(f->distinct, exact), ROUGH));
    f->induces = true;
    for (size_t share = 4; share > 0; share /= 4) {
        TRY(inducing_choose(points, coordinates_covariance(&f->c, a->at).k, candidates));
        TRY(go_on(a, f, size_max(f->distinct / share, f->rows), 10 * ROUGH));
    }
    return f->distinct < f->x.count ? add_repeats(a, f, 10 * ROUGH) : DINN_OK;
}
