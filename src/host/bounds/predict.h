#ifndef DINN_BOUNDS_PREDICT_H
#define DINN_BOUNDS_PREDICT_H

#include <stdio.h>

#include "bounds/forecast.h"
#include "data/data.h"

// How a row's status begins, unless it is "ok".
#define STATUS_MISSING "missing"
#define STATUS_UNBOUNDED "unbounded"
#define STATUS_ASSUMED "assumed the range of"
#define STATUS_OUTSIDE "outside the training range of"

dinn_status prediction_check_options(const dinn_predict_options *options);
// Fails unless the data and the options suit the model.
dinn_status prediction_check(const predictor *p, const dinn_data *data);
// Of some of the data's rows. The result lives in `memory`.
dinn_status predict_page(dinn_prediction *prediction, arena *memory, const predictor *p,
                         const dinn_data *data, examples page);
// Its arrays, to be read.
forecast prediction_forecast(const dinn_prediction *prediction);
dinn_status predict(dinn_prediction **prediction, const predictor *p, const dinn_data *data);

// prediction_text.c: `first` is the place of its first row, from 0. The header goes above row 0.
void prediction_write(FILE *file, const dinn_prediction *prediction, size_t first,
                      dinn_precision precision);

// totals.c: writes every row to `text`, unless that is NULL; a failure there is the caller's to
// name. With `recipe`, which is the one that the model stores, it scores them.
dinn_status predict_all(dinn_totals **totals, FILE *text, const predictor *p, const dinn_data *data,
                        const dinn_recipe *recipe);

#endif
