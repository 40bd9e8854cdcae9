// Enclosures of complete rows, from raw features to raw targets, by each method.
#ifndef DINN_BOUNDS_METHODS_H
#define DINN_BOUNDS_METHODS_H

#include "interval/span.h"
#include "model/model.h"

typedef struct predictor {
    dinn_backend *backend;
    const dinn_model *model;
    dinn_predict_options options;
    // These are NULL unless they have been kept for many calls:
    struct kept_passes *kept;
    const struct predictor *contrast;        // a classifier's, of the differences of its logits
    const struct predictor *shape, *widener; // a band's
    const struct predictor *at_points;       // of the parameters' widths, if they have any
    struct member *crew;                     // see crew.h
} predictor;

// From here on, a network stays on the device between calls, until `memory` is freed.
dinn_status keep_passes(predictor *p, arena *memory);

// Arrays are rows x targets. The last two may be NULL.
typedef struct {
    span *bounds;
    span *attained;  // with `tight`
    double *effects; // also x features: the width that each input gives the output, to first order
} enclosures;

// With the method left to the model, the one that it was trained for. A Gaussian process has no
// `box`, and its Taylor forms count as `affine`.
dinn_method chosen_method(const predictor *p);

// What gives the widths that are left at exact inputs, in real arithmetic.
predictor predictor_at_points(const predictor *p);

dinn_status enclose_rows(enclosures out, const predictor *p, const span *features, size_t rows);
// The midpoint weights' outputs at the midpoints, in plain arithmetic. NaN where that overflows.
dinn_status midpoint_outputs(double *out, const predictor *p, const span *features, size_t rows);
// Of a model that is no plain network: its mean and standard deviation at the midpoints. A Gaussian
// process can leave the second out.
dinn_status output_moments(double *means, double *deviations, const predictor *p,
                           const span *features, size_t rows);
// The mean width of a network's inputs and then of each layer's outputs, in its own units and real
// arithmetic, by `box` and by `affine`. It takes as many of the rows as make one pass.
dinn_status layer_widths(double *by_box, double *by_affine, const predictor *p,
                         const span *features, size_t rows);

#endif
