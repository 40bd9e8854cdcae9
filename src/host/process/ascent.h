// BFGS, for a function of a few numbers that is costly to evaluate. A function that knows about its
// own curvature has that corrected by the last steps alone.
#ifndef DINN_PROCESS_ASCENT_H
#define DINN_PROCESS_ASCENT_H

#include "base/arena.h"

typedef struct {
    size_t count;
    double *at, value, *gradient;
    double *inverse; // of the curvature, count x count; it serves the next, similar function too
    bool informed;   // whether that is more than a guess
    bool guided;     // whether the function has just set it
} ascent;

// If the value is finite and at least `enough`, the ascent moves there. Only then the function sets
// its gradient, and may set its inverse and `guided`.
typedef dinn_status height(double *value, ascent *a, const double *at, double enough,
                           void *context);

dinn_status ascent_open(ascent *a, arena *memory, size_t count);
// Replaces the inverse with a guess, from the gradient.
void ascent_forget(ascent *a);
// Prepares for a function that is about this many times the last.
void ascent_rescale(ascent *a, double times);
// Goes on from a->at until less than `tolerance` is to be gained. The value is -infinity if there
// is none at the start.
dinn_status ascend(ascent *a, height *f, void *context, double tolerance);

#endif
