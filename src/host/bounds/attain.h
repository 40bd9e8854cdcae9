// Values that a network attains, in plain float64 arithmetic: at given inputs, with each interval
// weight at the end that raises the objective of an affine pass.
#ifndef DINN_BOUNDS_ATTAIN_H
#define DINN_BOUNDS_ATTAIN_H

#include "bounds/affine.h"

typedef struct {
    const affine *guide;
    network midpoints, radii; // `radii` has no parameters if all are 0
    tensor units[2], sizes, reach;
    span *outputs;
    struct stem_tape *stem;
} attainer;

// `net` holds the weights, which need not be the guide's own. Both are in float64.
dinn_status attain_open(attainer *a, const affine *guide, const network *net, bool has_radii);
// A value for each box of the guide's last backward pass, at a point for each.
dinn_status attain_run(double *values, const attainer *a, const span *points,
                       const objective *objectives);

#endif
