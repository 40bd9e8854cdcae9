// A model on the host, as it is stored. network.h puts its layers on a device.
#ifndef DINN_MODEL_MODEL_H
#define DINN_MODEL_MODEL_H

#include <stdint.h>

#include "base/arena.h"
#include "base/dates.h"
#include "interval/span.h"
#include "model/activation.h"
#include "model/kind.h"
#include "model/stem.h"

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
    const char *recipe, *data_digest, *date_order, *backend, *basis, *guarantees, *outcome,
        *summary, *version;
    double time_step; // of its windows, or 0
    size_t epochs;
    double *history[HISTORY_COLUMNS];
    size_t mask_words;
    double *calibration_mask; // 32 bits to a number: one for each of the data's usable rows
    size_t fingerprint_count;
    double *fingerprints; // sorted; see train/fingerprints.h
} training_record;

// What `settle` verified. `directions` is 0 if it did not.
typedef struct {
    size_t directions;
    double lambda, share, contraction;
} model_optimum;

// What must be exchangeable for the rate to hold. Pooled rows of few groups give an empirical rate.
typedef enum { BAND_ROWS, BAND_GROUPS, BAND_POOLED } band_kind;

// A band keeps the factors that these other rates would have had, for the report.
enum { LADDER_RATES = 7 };
extern const double ladder_rates[LADDER_RATES];

typedef struct {
    double rate;
    band_kind kind;
    size_t rows, groups;                   // of the calibration
    dinn_model *shape;                     // see bounds/band.h; NULL if there is no band
    double *factor, *least_reach;          // by target
    double *radius_limit, *relative_limit; // by feature: the most that calibration saw
    double *ladder; // rates x targets; NaN where the rows were too few, or it is not known
} model_band;

struct dinn_model {
    arena memory;
    dinn_precision precision;
    scaling input, output;
    stem stem;
    size_t layer_count;
    layer *layers;                        // the dense ones
    size_t weight_count, parameter_count; // every layer's weights come before any bias
    double *parameters;                   // the midpoints, then the radii
    span *seen;                           // by feature, the range of the training rows; or NULL
    bool is_imported; // its weights are real numbers, and any radii only hold the rounding of what
                      // was folded into them
    bool fits_ranges; // its boxes were fitted to observed ranges
    bool classifies;  // its outputs are the logits of classes, named COLUMN=LABEL
    model_dropout dropout;
    struct gaussian_process *process; // in place of layers; or NULL
    model_optimum optimum;
    model_band band;
    training_record record;
};

static inline model_kind kind_of_model(const dinn_model *model) {
    return model->process ? MODEL_PROCESS : model->dropout.samples ? MODEL_DROPOUT : MODEL_NETWORK;
}

// Given each layer's sizes, places the parameters and allocates them as zeros.
dinn_status model_lay_out(dinn_model *model);
// Draws the dense layers' weights from scale times He's normal distribution, and small ones for the
// stem.
void model_initialise(dinn_model *model, double scale, uint64_t stream);
// Has `memory` free it.
dinn_status model_free_with(arena *memory, dinn_model *model);
size_t model_widest_layer(const dinn_model *model);
// To a midpoint and a radius of the model's precision that hold the interval.
void model_set_parameter(dinn_model *model, size_t index, span x);
// What follows the COLUMN= that all of a classifier's targets have in common.
const char *class_label(const char *const *names, size_t count, size_t index);
// Whether it could be a classifier.
bool model_gives_logits(const dinn_model *model);
// Fails if images of that shape would reach it in the wrong order.
dinn_status model_check_images(const dinn_model *model, grid shape, bool interleaved);
bool model_has_radii(const dinn_model *model);
bool model_has_trajectory(const dinn_model *model);
// Replaces the layers and parameters with copies of another model's.
dinn_status model_take_layers(dinn_model *model, const dinn_model *from);
// Gives a model with no layers the inputs, precision and layers of another, whose stem it shares.
// The last layer has `outputs` units, and keeps its parameters if that is no fewer. A linear layer
// of zeros with `appended` units follows, unless that is 0.
dinn_status model_derive(dinn_model *model, const dinn_model *from, size_t outputs,
                         size_t appended);
// Allocates the band's arrays.
dinn_status model_take_band(dinn_model *model);
void model_drop_band(dinn_model *model);
bool model_trained_on(const dinn_model *model, uint64_t data_digest);
// A row is counted among the usable ones of the data that the model was trained on. Until rows are
// marked, the record has no mask.
dinn_status model_mark_calibration_row(dinn_model *model, size_t row, size_t rows);
bool model_calibrated_on(const dinn_model *model, size_t row);

// A model with no layers, and scalings that change nothing and have no names yet.
dinn_status model_create_bare(dinn_model **model, size_t inputs, size_t outputs);
// Gives a model with no layers a copy of a stem that is laid out, and zeroed dense layers after it.
dinn_status model_add_layers(dinn_model *model, const stem *first, const size_t *hidden,
                             size_t hidden_count, activation_id activation, double leak);
// A model with zeroed dense layers, with `sizes` from the inputs to the outputs, and an identity
// last activation.
dinn_status model_create(dinn_model **model, const size_t *sizes, size_t size_count,
                         activation_id activation, double leak);

#endif
