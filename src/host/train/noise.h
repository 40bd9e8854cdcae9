// Dropout's masks and the jitter on the features, for a training step.
//
// The device holds a long strip of each. A row takes the stretch that begins at a random place of
// its own, which comes with the order of the rows. So the step is a gather, and needs no random
// numbers or state.
#ifndef DINN_TRAIN_NOISE_H
#define DINN_TRAIN_NOISE_H

#include "model/network.h"

typedef struct {
    tensor masks, jitter; // the strips; the second has no buffer without jitter
    tensor drawn;         // a batch's jitter
    uint64_t stream;
} noise;

// Gives the tape its masks.
dinn_status noise_open(noise *n, tensor_pool *pool, const network *net, tape *t, uint64_t stream);
// For the row that is so far into that epoch.
double noise_place(const noise *n, size_t epoch, size_t position);
// Fills the tape's masks, and jitters x. `places` has one for each of its rows.
void noise_apply(const noise *n, const network *net, const tape *t, tensor x, tensor places);

#endif
