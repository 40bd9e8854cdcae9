// All that a model says of rows that have every feature.
#ifndef DINN_BOUNDS_FORECAST_H
#define DINN_BOUNDS_FORECAST_H

#include "bounds/methods.h"
#include "bounds/score.h"

// The arrays of a dinn_prediction, for a run of rows. Those that do not apply are NULL.
typedef struct {
    double *mid, *parameter_width, *shares;
    double *mean, *deviation;
    span *bounds, *band, *attained;
    bool *possible;
} forecast;

// With NaN throughout.
dinn_status forecast_take(forecast *f, arena *memory, const predictor *p, size_t rows);
// Only `mid`, which is NaN in a row that has an unbounded feature.
dinn_status forecast_middles(double *mid, const predictor *p, const span *features, size_t rows);
// Only `bounds`, with what comes along. A classifier's are on its probabilities.
dinn_status forecast_bounds(enclosures out, bool *possible, const predictor *p,
                            const span *features, size_t rows);
dinn_status forecast_fill(forecast f, const predictor *p, const span *features, size_t rows);
// Of a row's probabilities, the first that is largest. Past the last if they are NaN.
size_t likeliest_class(const double *mid, size_t classes);
// One row's prediction of one target.
scored forecast_scored(forecast f, const dinn_model *model, size_t at);

#endif
