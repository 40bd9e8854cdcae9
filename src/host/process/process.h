// A Gaussian process as it is stored, in the normalised units. With r(x) the kernel between x and
// each point, its mean is r(x) . weights.
#ifndef DINN_PROCESS_PROCESS_H
#define DINN_PROCESS_PROCESS_H

#include <pthread.h>

#include "process/kernel.h"

#define LEAST_BANDWIDTH 1e-12
#define MOST_BANDWIDTH 1e12
// On the diagonal of the inducing points' kernel matrix.
#define INDUCING_JITTER 1e-8

typedef struct gaussian_process {
    point_set points;  // the training rows, or the inducing points
    point_set weights; // a column for each target
    double *bandwidths;
    double signal_variance, noise_variance;
    double log_likelihood; // with inducing points, Titsias's lower bound on it
    double *inner;         // with inducing points, the factor of B in inducing.c; otherwise NULL

    // What predictions work out once, and share under the lock.
    pthread_mutex_t lock;
    arena memory;
    double *factor; // of the points' kernel matrix
    double *norms;  // see bounds/taylor.c
} gaussian_process;

// Gives the model one, of zeros.
dinn_status process_create(dinn_model *model, size_t points, bool inducing);

// The results are x.count x targets, and `deviations` may be NULL. It is that of a new observation,
// noise included.
dinn_status process_moments(double *means, double *deviations, gaussian_process *g, point_set x,
                            int threads);

#endif
