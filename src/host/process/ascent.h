// BFGS, for a function of a few numbers that is costly to evaluate. What it learns of the curvature
// serves the next, similar function.
#ifndef DINN_PROCESS_ASCENT_H
#define DINN_PROCESS_ASCENT_H

#include "base/arena.h"

// The gradient is wanted only if the value is at least `enough`, and the ascent then moves there.
typedef dinn_status height(double *value, double *gradient, const double *at, double enough,
                           void *context);

typedef struct {
    size_t count;
    double *at, *gradient, value;
    double *inverse; // of the curvature, count x count
    bool informed;   // whether that is more than a guess
} ascent;

dinn_status ascent_open(ascent *a, arena *memory, size_t count);
// Prepares for a function that is about this many times the last.
void ascent_rescale(ascent *a, double times);
// Goes on from a->at until less than `tolerance` is to be gained. The value is -infinity if there
// is none at the start.
dinn_status ascend(ascent *a, height *f, void *context, double tolerance);

#endif
