// The allowance for someone else's floating-point evaluation of a model, in the model's precision.
#ifndef DINN_MODEL_ALLOWANCE_H
#define DINN_MODEL_ALLOWANCE_H

#include "interval/format.h"
#include "model/network.h"

// A row of the constants that catalogue.h names for each layer. With `allowance` this also widens
// the network's parameters, for good; without it the errors are 0.
dinn_status layer_constants(tensor *constants, tensor_pool *pool, const network *net,
                            bool allowance);

// How much wider a layer's parameters must be to cover any evaluation of its sums: by a share, and
// then by these.
typedef struct {
    double growth, for_weights, for_biases;
} sum_allowance;

sum_allowance allowance_of_sums(number_format f, size_t inputs);

// (1 + u)^n - 1 <= n * u / (1 - n * u). Infinite if that says nothing.
double rounding_growth(size_t n, double u);

#endif
