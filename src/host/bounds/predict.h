#ifndef DINN_BOUNDS_PREDICT_H
#define DINN_BOUNDS_PREDICT_H

#include "data/data.h"
#include "model/model.h"

dinn_status predict(dinn_prediction **prediction, dinn_backend *backend, const dinn_model *model,
                    const dinn_data *data, const dinn_predict_options *options);

// `recipe` is the one that the model stores.
dinn_status evaluate(dinn_score *score, const dinn_prediction *prediction, const dinn_model *model,
                     const dinn_recipe *recipe, const dinn_data *data, dinn_rows rows,
                     size_t target);

// Writes to standard output if `path` is NULL.
dinn_status prediction_save(const dinn_prediction *prediction, const char *path);

// What a dinn_prediction is the first member of.
typedef struct {
    dinn_prediction shown;
    int digits; // enough to tell neighbours apart in the precision used
    arena memory;
} prediction_store;

#endif
