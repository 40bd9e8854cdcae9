// The log marginal likelihood of targets y, each of which has the covariance signal * (R + ratio *
// I), where R is the kernel matrix. Their likelihoods add up.
#ifndef DINN_PROCESS_LIKELIHOOD_H
#define DINN_PROCESS_LIKELIHOOD_H

#include "process/kernel.h"

typedef struct {
    kernel k;
    double ratio;  // of the noise's variance to the signal's
    double signal; // NaN for the one that is most likely
} covariance;

typedef struct {
    double value; // -infinity if the matrix cannot be factorised
    double signal;
    // The rest is found only if the value is enough. The slopes are by each sharpness, by
    // log(ratio) and by log(signal); they are left out if `slopes` is NULL.
    double *slopes, ratio_slope, signal_slope;
    double *weights; // points x targets
    // Unless it is NULL, an exact likelihood's average information: nearly its curvature, by the
    // same features + 2 numbers as the slopes.
    double *information;
} likelihood;

// Sets all that follows from the number of targets' values, the sum of y^T (R + ratio * I)^-1 y,
// and what else is taken from the value.
static inline void likelihood_set(likelihood *l, covariance c, size_t values, double squares,
                                  double rest) {
    double count = (double)values;
    l->signal = isnan(c.signal) ? fmax(squares / count, 1e-12) : c.signal;
    l->value = -count / 2 * log(2 * M_PI * l->signal) - squares / (2 * l->signal) - rest;
    l->signal_slope = squares / (2 * l->signal) - count / 2;
}

// exact.c. `room` holds x.count^2 numbers.
dinn_status exact_likelihood(likelihood *l, double enough, covariance c, point_set x, point_set y,
                             double *room);

// inducing.c: sums over rows, from which Titsias's bound follows.
typedef struct {
    point_set points;
    size_t targets, rows;
    double squares;
    double *factor, *moments, *inner, *projected, *solved; // L, A A^T, the factor of B, A y and c
} inducing_sums;

// Fills `chosen` with the candidates that a pivoted factorisation takes first: each is the one that
// those before it explain least.
dinn_status inducing_choose(point_set chosen, kernel k, point_set candidates);
dinn_status inducing_open(inducing_sums *s, arena *memory, point_set points, size_t targets);
// Starts the sums afresh. False if the matrix cannot be factorised.
bool inducing_begin(inducing_sums *s, kernel k);
// `room` holds points x rows numbers.
void inducing_add(inducing_sums *s, kernel k, point_set x, point_set y, double *room);
// All but the slopes. It leaves s->inner.
void inducing_conclude(likelihood *l, double enough, covariance c, const inducing_sums *s);
// All three, and the slopes, for rows that are in memory.
dinn_status inducing_likelihood(likelihood *l, double enough, covariance c, inducing_sums *s,
                                point_set x, point_set y, double *room);

#endif
