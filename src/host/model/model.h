// A network on the host, as it is stored. network.h puts one on a device.
#ifndef DINN_MODEL_MODEL_H
#define DINN_MODEL_MODEL_H

#include <stdint.h>

#include "base/arena.h"
#include "base/dates.h"
#include "model/activation.h"

// The layers see (x - shift) / scale, and a result is y * scale + shift.
typedef struct {
    size_t count;
    const char **names;
    double *shift, *scale;
} scaling;

// `weights` (outputs x inputs) and `biases` are positions among the parameters.
typedef struct {
    size_t inputs, outputs, weights, biases;
    activation_id activation;
    double leak;
} layer;

// The columns of a model's history, which has a row for each epoch.
enum {
    HISTORY_STAGE,
    HISTORY_EPOCH,
    HISTORY_RATE,
    HISTORY_LOSS_LOWER,
    HISTORY_LOSS_UPPER,
    HISTORY_MSE_LOWER,
    HISTORY_MSE_UPPER,
    HISTORY_MEAN_WIDTH,
    HISTORY_COLUMNS
};

// How a model was made. Texts are empty where that is not known.
typedef struct {
    const char *recipe, *data_digest, *date_order, *backend, *basis, *guarantees, *outcome;
    size_t epochs;
    double *history[HISTORY_COLUMNS];
} training_record;

struct dinn_model {
    arena memory;
    dinn_precision precision;
    scaling input, output;
    size_t layer_count;
    layer *layers;
    size_t weight_count, parameter_count; // every layer's weights come before any bias
    double *parameters;                   // the midpoints, then the radii
    training_record record;
};

// Given each layer's sizes, places the parameters and allocates them as zeros.
dinn_status model_lay_out(dinn_model *model);
// Draws weights from scale times He's normal distribution.
void model_initialise(dinn_model *model, double scale, uint64_t stream);
size_t model_widest_layer(const dinn_model *model);

// A zeroed model of dense layers, with `sizes` from the inputs to the outputs, an identity last
// activation, and scalings that change nothing and have no names yet.
dinn_status model_create(dinn_model **model, const size_t *sizes, size_t size_count,
                         activation_id activation, double leak);

#endif
