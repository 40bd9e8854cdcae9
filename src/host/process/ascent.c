#include "process/ascent.h"

#include <math.h>

#include "base/util.h"

enum { MOST_STEPS = 300, MOST_RETREATS = 6 };
#define LONGEST_STEP 2.0

dinn_status ascent_open(ascent *a, arena *memory, size_t count) {
    *a = (ascent){count};
    TAKE(memory, a->at, count);
    TAKE(memory, a->gradient, count);
    TAKE(memory, a->inverse, count * count);
    return DINN_OK;
}

void ascent_rescale(ascent *a, double times) {
    for (size_t i = 0; i < a->count * a->count; i++)
        a->inverse[i] /= times;
}

static void guess_curvature(ascent *a, double inverse) {
    for (size_t i = 0; i < a->count * a->count; i++)
        a->inverse[i] = i % (a->count + 1) ? 0 : inverse;
}

static void apply_inverse(double *out, const ascent *a, const double *x) {
    for (size_t i = 0; i < a->count; i++)
        out[i] = dot_product(a->inverse + i * a->count, x, a->count);
}

// Over `step`, the gradient fell by `fall`. Where it rose, the next step is longer.
static void learn(ascent *a, const double *step, const double *fall, double *room) {
    size_t n = a->count;
    double along = dot_product(step, fall, n);
    if (!(along > 0)) {
        ascent_rescale(a, 1.0 / 3);
        return;
    }
    if (!a->informed)
        guess_curvature(a, dot_product(step, step, n) / along);
    a->informed = true;
    apply_inverse(room, a, fall);
    double weight = 1 + dot_product(fall, room, n) / along;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            a->inverse[i * n + j] +=
                (weight * step[i] * step[j] - step[i] * room[j] - room[i] * step[j]) / along;
    }
}

static double largest(const double *x, size_t count) {
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, fabs(x[i]));
    return most;
}

// Shortens `step`, over which the function would rise by `rise` if it were straight, until it gains
// some of that. Leaves the step at zero if it never does.
static dinn_status try_step(ascent *a, double *step, double *gradient, double *to, double rise,
                            height *f, void *context) {
    double share = fmin(1, LONGEST_STEP / largest(step, a->count)), value;
    for (int retreat = 0; retreat <= MOST_RETREATS; retreat++) {
        rise *= share;
        for (size_t i = 0; i < a->count; i++)
            to[i] = a->at[i] + (step[i] *= share);
        double enough = a->value + 1e-4 * rise;
        TRY(f(&value, gradient, to, enough, context));
        if (value >= enough) {
            a->value = value;
            memcpy(a->at, to, a->count * sizeof *to);
            return DINN_OK;
        }
        share = fmax(0.1, rise / (2 * (rise - (value - a->value)))); // the top of the parabola
    }
    memset(step, 0, a->count * sizeof *step);
    return DINN_OK;
}

// A curvature that is handed down may be wrong, so the gain that it foretells is not trusted alone.
dinn_status ascend(ascent *a, height *f, void *context, double tolerance) {
    SCRATCH(memory);
    size_t n = a->count;
    double *gradient = a->gradient, *next, gained = INFINITY;
    TAKE(&memory, next, 3 * n);
    double *step = next + n, *room = step + n;
    TRY(f(&a->value, gradient, a->at, -INFINITY, context));
    if (!a->informed)
        guess_curvature(a, 0.5 / fmax(largest(gradient, n), 1e-3));
    for (int steps = 0; steps < MOST_STEPS && isfinite(a->value); steps++) {
        double before = a->value;
        apply_inverse(step, a, gradient);
        double rise = dot_product(step, gradient, n);
        if (!(rise > 1e-3 * tolerance) || (rise / 2 < tolerance && gained < 100 * tolerance))
            break;
        TRY(try_step(a, step, next, room, rise, f, context));
        if (largest(step, n) == 0)
            break;
        gained = a->value - before;
        for (size_t i = 0; i < n; i++)
            gradient[i] -= next[i];
        learn(a, step, gradient, room);
        memcpy(gradient, next, n * sizeof *next);
    }
    return DINN_OK;
}
