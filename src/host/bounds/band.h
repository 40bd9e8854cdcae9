// The band: a statistical interval for the true target. train/band/calibrate.c fits it.
#ifndef DINN_BOUNDS_BAND_H
#define DINN_BOUNDS_BAND_H

#include "bounds/methods.h"

// What the shape network sees of each row: its features, and then the model's outputs `mid`.
dinn_status band_inputs(span **inputs, arena *memory, const dinn_model *model, const span *features,
                        const double *mid, size_t rows);

// Before calibration, a target's band is `centre` +- `reach`.
typedef struct {
    double centre, reach;
} band_shape;

// `out` and `mid` are rows x targets.
dinn_status band_shapes(band_shape *out, const predictor *p, const span *features,
                        const double *mid, size_t rows);
dinn_status band_predict(span *out, const predictor *p, const span *features, const double *mid,
                         size_t rows);

// Of the network that gives the shapes.
predictor band_predictor(const predictor *p);

// Of the enclosures that widen the band for inputs more uncertain than calibration saw.
predictor band_widener(const predictor *p);

#endif
