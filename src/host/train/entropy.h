// The cross-entropy of logits, and its gradient, for real numbers or intervals.
#ifndef DINN_TRAIN_ENTROPY_H
#define DINN_TRAIN_ENTROPY_H

#include "model/network.h"

typedef struct {
    tensor others; // classes x classes: 0 on the diagonal, and elsewhere 1
    tensor pairs, sums, shares;
} entropy;

dinn_status entropy_open(entropy *e, tensor_pool *pool, const network *net, size_t rows);
// All are rows x classes, and `labels` has a 1 at each row's class. `weight` begins with a row's
// weight in the loss. `delta` may be `logits`.
void entropy_terms(const entropy *e, dinn_backend *backend, tensor terms, tensor delta,
                   tensor logits, tensor labels, tensor weight);

#endif
