// The leading eigenvectors of the second moments of a network's last hidden layer, with a 1
// appended.
#ifndef DINN_TRAIN_DIRECTIONS_H
#define DINN_TRAIN_DIRECTIONS_H

#include "train/stage.h"

// `vectors` is count x length, exact in the model's precision.
typedef struct {
    size_t count, length;
    double *vectors, *eigenvalues;
} directions;

// Finds as many as are `wanted`, if there are so many. With 0, it finds the fewest that carry
// nearly all of the model's outputs: each one more would widen the bounds for a refit of what the
// model hardly uses.
dinn_status find_directions(directions *d, tensor_pool *pool, const training_run *run,
                            size_t wanted);

#endif
