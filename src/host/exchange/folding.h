// Builds a network from a chain of operations on a row. Those that treat each element alone are
// folded into a dense layer beside them.
//
// The folded weights are intervals that hold the exact result, and also every rounding that
// evaluating the chain as it stands would make. docs/onnx.md has the proof.
#ifndef DINN_EXCHANGE_FOLDING_H
#define DINN_EXCHANGE_FOLDING_H

#include "model/model.h"

typedef struct folded_layer {
    layer sizes; // of a convolution: its weights' columns and rows
    bool in_stem;
    stem_layer window; // if so
    span *weights, *biases;
    bool has_bias, is_open; // it is open until its activation
    struct folded_layer *before;
} folded_layer;

typedef struct {
    arena *memory;
    dinn_precision precision;
    size_t inputs, width;  // of the first row, and of the present one
    double *shift, *scale; // NULL until the chain's first operations give them
    span *times, *plus;    // what is still to be folded: times * x + plus; or NULL
    folded_layer *last;
} folding;

typedef enum {
    FOLD_ADD,
    FOLD_SUBTRACT,
    FOLD_SUBTRACT_FROM,
    FOLD_MULTIPLY,
    FOLD_DIVIDE
} fold_operation;

// Arrays have a number for each element of the row.
dinn_status fold_constant(folding *f, fold_operation operation, const double *constants);
// (x - mean) * scale / sqrt(variance + epsilon) + bias, in that order in `parts`: scale, bias,
// mean, variance.
dinn_status fold_normalisation(folding *f, const double *const parts[4], double epsilon);
// One more rounding.
dinn_status fold_rounding(folding *f);
// alpha * W x + beta * biases, where W[o][i] is weights[o * strides[0] + i * strides[1]]. `biases`
// may be NULL.
dinn_status fold_dense(folding *f, size_t outputs, const double *weights, const size_t strides[2],
                       double alpha, const double *biases, double beta);
// A convolution or a pooling that has been fitted to its input. `biases` may be NULL.
dinn_status fold_window(folding *f, stem_layer window, const double *weights, const double *biases);
dinn_status fold_activation(folding *f, activation_id activation, double leak);
// The caller frees the model, whatever the status.
dinn_status fold_end(dinn_model **model, folding *f);

#endif
