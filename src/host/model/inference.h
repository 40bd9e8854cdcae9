// Forward passes from raw features to raw predictions, a few hundred rows at a time: box
// propagation with interval parameters, and plain evaluation at the midpoints with real ones.
#ifndef DINN_MODEL_INFERENCE_H
#define DINN_MODEL_INFERENCE_H

#include "model/network.h"
#include "model/scaler.h"

typedef struct {
    tensor_pool *pool;
    const network *net;
    size_t rows; // per pass
    scaler input, output;
    tensor raw, units[2];
    struct stem_tape *stem; // or NULL
    tensor errors;          // with the allowance: the layers' constants
} inference;

// `rows` is how many there will be. With `allowance` the bounds also contain any floating-point
// evaluation in the model's precision; that widens the network's parameters, for good.
dinn_status inference_open(inference *pass, tensor_pool *pool, const network *net, size_t rows,
                           bool allowance);
dinn_status inference_run(dinn_interval *predictions, const inference *pass,
                          const dinn_interval *features, size_t rows);

#endif
