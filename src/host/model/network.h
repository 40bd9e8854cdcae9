// A model's layers on a device. With real parameters every pass is ordinary arithmetic; with
// interval parameters every pass is rigorous. Activations are rows x units.
#ifndef DINN_MODEL_NETWORK_H
#define DINN_MODEL_NETWORK_H

#include "backend/pool.h"
#include "model/model.h"

typedef struct {
    dinn_backend *backend;
    const dinn_model *model;
    dinn_product product;
    tensor parameters;        // one row, in the model's order
    tensor leaks;             // one per layer
    struct device_stem *stem; // or NULL
} network;

// Copies the model's parameters to the device: the midpoints for FORM_REAL, else endpoints.
dinn_status network_open(network *net, tensor_pool *pool, const dinn_model *model,
                         dinn_precision precision, tensor_form form, dinn_product product);

// Layer i's part of anything that is laid out like the parameters.
tensor layer_weights(const network *net, tensor parameters, size_t i);
tensor layer_biases(const network *net, tensor parameters, size_t i);

static inline tensor layer_leak(const network *net, size_t i) {
    return tensor_matrix(net->leaks, i, 1, 1);
}

// z = x * W^T + b
void dense_forward(const network *net, size_t i, tensor z, tensor x);
// dW = delta^T * x, and db = the sum of delta's rows.
void dense_gradients(const network *net, size_t i, tensor gradients, tensor delta, tensor x);
// a = f(z). `a` may be `z`, and must be for the identity.
void activation_forward(const network *net, size_t i, tensor a, tensor z);

// What a backward pass needs of a forward one, and room for its own work.
typedef struct {
    tensor *z, *a;    // per layer
    tensor deltas[2]; // dL/dz of a layer and of the one before it
    // With dropout, per hidden layer: each unit's factor, and `a` times that. Otherwise NULL.
    tensor *masks, *kept;
    struct stem_tape *stem; // or NULL
} tape;

dinn_status tape_open(tape *t, tensor_pool *pool, const network *net, size_t rows);
// Returns the predictions for the rows of x, which may be fewer than the tape's.
tensor network_forward(const network *net, const tape *t, tensor x);
// What dense layer i took in that pass.
tensor tape_input(const network *net, const tape *t, size_t i, tensor x);
tensor tape_delta(const network *net, const tape *t, size_t i, size_t rows);
// Where to put dL/dprediction before the backward pass.
tensor tape_output_delta(const network *net, const tape *t, size_t rows);
void network_backward(const network *net, const tape *t, tensor gradients, tensor x);
// The same, and x then becomes dL/dx.
void network_backward_to_input(const network *net, const tape *t, tensor gradients, tensor x);

#endif
