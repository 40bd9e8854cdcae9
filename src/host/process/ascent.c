#include "process/ascent.h"

#include <math.h>

#include "base/util.h"

enum { MOST_STEPS = 300, MOST_RETREATS = 6, REMEMBERED = 2 };
constexpr double LONGEST_STEP = 1.5;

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
        ascent_rescale(a, a->guided ? 1 : 1.0 / 3);
        return;
    }
    if (!a->informed && !a->guided)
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

void ascent_forget(ascent *a) {
    guess_curvature(a, 0.5 / fmax(largest(a->gradient, a->count), 1e-3));
    a->informed = a->guided = false;
}

// Shortens `step`, over which the function would rise by `rise` if it were straight, until it gains
// some of that. Leaves the step at zero if it never does.
static dinn_status try_step(ascent *a, double *step, double *to, double rise, height *f,
                            void *context) {
    double share = fmin(1, LONGEST_STEP / largest(step, a->count)), value;
    for (int retreat = 0; retreat <= MOST_RETREATS; retreat++) {
        rise *= share;
        for (size_t i = 0; i < a->count; i++)
            to[i] = a->at[i] + (step[i] *= share);
        double enough = a->value + 1e-4 * rise;
        TRY(f(&value, a, to, enough, context));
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
    double *steps, *falls, *room, gained = INFINITY; // the first two are rings
    TAKE(&memory, steps, REMEMBERED * n);
    TAKE(&memory, falls, REMEMBERED * n);
    TAKE(&memory, room, n);
    TRY(f(&a->value, a, a->at, -INFINITY, context));
    if (!a->informed && !a->guided)
        ascent_forget(a);
    for (size_t count = 0; count < MOST_STEPS && isfinite(a->value); count++) {
        double before = a->value, *step = steps + count % REMEMBERED * n,
               *fall = falls + count % REMEMBERED * n;
        apply_inverse(step, a, a->gradient);
        double rise = dot_product(step, a->gradient, n);
        if (!(rise > 1e-3 * tolerance) ||
            (rise / 2 < tolerance && (a->guided || gained < 100 * tolerance)))
            break;
        memcpy(fall, a->gradient, n * sizeof *fall);
        TRY(try_step(a, step, room, rise, f, context));
        if (largest(step, n) == 0)
            break;
        gained = a->value - before;
        for (size_t i = 0; i < n; i++)
            fall[i] -= a->gradient[i];
        for (size_t i = a->guided ? count - size_min(count, REMEMBERED - 1) : count; i <= count;
             i++)
            learn(a, steps + i % REMEMBERED * n, falls + i % REMEMBERED * n, room);
    }
    a->informed = a->informed || a->guided;
    return DINN_OK;
}
