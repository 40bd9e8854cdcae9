#include "train/band/conformal.h"

#include <float.h>

#include "base/util.h"
#include "data/row_set.h"

// The rate is a decimal, so a count that is whole must not round up.
size_t least_calibration(double rate) { return (size_t)ceil(rate / (1 - rate) - 1e-9); }

// What a factor covers.
typedef struct {
    const row_store *needs;
    size_t target;
    double factor, rate;
    double covered, total; // weights
    span nearest;          // the largest need that it meets, and the least that it does not
    bool misses;
    double *excess; // by group, the rows covered beyond the rate, as a share of all; or NULL
} trial;

static dinn_status try_page(void *context, examples page, size_t first) {
    trial *t = context;
    size_t targets = t->needs->bytes[PART_FEATURES] / sizeof(need);
    for (size_t row = 0; row < page.rows; row++) {
        need n = needs_in(page)[row * targets + t->target];
        bool covered = n.factor <= t->factor;
        t->total += n.weight;
        t->covered += covered ? n.weight : 0;
        t->misses = t->misses || !covered;
        if (covered && n.factor > t->nearest.lower)
            t->nearest.lower = n.factor;
        if (!covered && n.factor < t->nearest.upper)
            t->nearest.upper = n.factor;
        if (t->excess)
            t->excess[(size_t)page.groups[row]] += (covered - t->rate) / (double)t->needs->rows;
    }
    return DINN_OK;
}

static dinn_status run_trial(trial *t) {
    t->nearest = (span){-INFINITY, INFINITY};
    return row_set_visit(row_set_all(t->needs), WITH_EVERYTHING, try_page, t);
}

// By bisection, whose ends are needs themselves. The rate is a decimal, whose error must not tip
// it.
dinn_status conformal_factor(double *factor, const row_store *needs, size_t target, double units,
                             double rate) {
    span open = {-INFINITY, INFINITY};
    while (open.lower < open.upper) {
        trial t = {needs, target,
                   isinf(open.upper)   ? DBL_MAX
                   : isinf(open.lower) ? -DBL_MAX
                                       : span_middle(open)};
        t.factor = t.factor < open.upper ? t.factor : open.lower;
        TRY(run_trial(&t));
        if (!t.misses || t.covered / t.total * units >= rate * (units + 1) * (1 - 1e-12))
            open.upper = t.nearest.lower;
        else
            open.lower = t.nearest.upper;
    }
    *factor = open.upper;
    return DINN_OK;
}

dinn_status effective_rows(double *effective, const row_store *needs, size_t target, size_t groups,
                           double rate) {
    SCRATCH(memory);
    trial t = {needs, target, .rate = rate};
    double variance = 0, rows = (double)needs->rows;
    TAKE(&memory, t.excess, groups);
    TRY(conformal_factor(&t.factor, needs, target, rows, rate));
    TRY(run_trial(&t));
    for (size_t g = 0; g < groups; g++)
        variance += t.excess[g] * t.excess[g] * (double)groups / (double)size_max(groups - 1, 1);
    *effective =
        span_clamp(rate * (1 - rate) / variance, (span){(double)least_calibration(rate), rows});
    return DINN_OK;
}
