// Ordinary training in long double, written from the textbook and sharing no code with the engine.
#ifndef DINN_TESTS_REAL_NETWORK_H
#define DINN_TESTS_REAL_NETWORK_H

#include "activations.h"
#include "model/model.h"
#include "recipe/recipe.h"

enum { MOST_UNITS = 24, MOST_LAYERS = 4, MOST_PARAMETERS = 512 };

typedef struct {
    const dinn_model *model; // for its shape and scalings
    number w[MOST_PARAMETERS], m[MOST_PARAMETERS], v[MOST_PARAMETERS], gradient[MOST_PARAMETERS];
    int steps;
} real_network;

// Raw features to raw outputs.
void real_predict(number *y, const real_network *net, const number *x);

typedef struct {
    number lower, upper;
} real_box;

// The same for a box, from layer to layer, at the weights `w`. The scales must be positive.
void real_predict_box(real_box *y, const dinn_model *model, const number *w, const real_box *x);

// Returns 1/(2B) * the sum of squared errors over a batch of raw rows, and sets net->gradient. At a
// kink it takes a random subgradient.
number real_loss(real_network *net, size_t batch, const size_t *rows, const number *x,
                 const number *y);

// One update from net->gradient. `given_v` is I-Adam's second moment, or NULL to keep one's own.
void real_update(real_network *net, const stage_settings *stage, number rate,
                 const dinn_interval *given_v);

#endif
