// The allowance for someone else's floating-point evaluation of a model, in the model's precision.
#ifndef DINN_MODEL_ALLOWANCE_H
#define DINN_MODEL_ALLOWANCE_H

#include "model/network.h"

// A row of the constants that catalogue.h names for each layer. With `allowance` this also widens
// the network's parameters, for good; without it the errors are 0.
dinn_status layer_constants(tensor *constants, tensor_pool *pool, const network *net,
                            bool allowance);

// (1 + u)^n - 1 <= n * u / (1 - n * u). Infinite if that says nothing.
double rounding_growth(size_t n, double u);

#endif
