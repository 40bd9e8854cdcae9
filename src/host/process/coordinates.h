// The hyperparameters that a recipe leaves open, as numbers with no limits: first for the
// bandwidths, and last for the noise's ratio.
//
// Both are like logarithms away from 0, and even. So a feature that does not matter, or data with
// no noise, is an ordinary peak at 0, and not a slope without end.
#ifndef DINN_PROCESS_COORDINATES_H
#define DINN_PROCESS_COORDINATES_H

#include "process/likelihood.h"
#include "recipe/recipe.h"

typedef struct {
    const process_settings *settings;
    size_t features, bandwidths, count; // `bandwidths` is 0, 1 or `features`
    double *sharpness, *chain; // the second is room for the derivatives of a likelihood's numbers
    int threads;
} coordinates;

dinn_status coordinates_open(coordinates *c, arena *memory, const process_settings *settings,
                             size_t features, int threads);
// With a bandwidth in units of the typical distance between rows.
void coordinates_start(double *at, const coordinates *c, double bandwidth, double ratio);
// At 0 the gradient vanishes even in a dip. Moves those out of one that would gain `worth` by that,
// and tells whether any was.
bool coordinates_stir(double *at, const coordinates *c, const double *gradient, double worth);
// Gives the features that matter least the mean bandwidth of the rest. False if there are no such
// features.
bool coordinates_revive(double *at, const coordinates *c);
// Its kernel lasts until the next call.
covariance coordinates_covariance(const coordinates *c, const double *at);
void coordinates_gradient(double *gradient, const coordinates *c, const double *at,
                          const likelihood *l);
// The inverse of the curvature, from the likelihood's information. False if there is none.
bool coordinates_inverse(double *inverse, const coordinates *c, const double *at,
                         const double *gradient, const likelihood *l);
double coordinates_bandwidth(const coordinates *c, const double *at, size_t feature);

#endif
