// MC dropout: the mean and standard deviation of a network's outputs over its thinned copies.
//
// Every row meets the same copies, so its result does not depend on its place in a table, and each
// copy is a smaller network that costs less.
#ifndef DINN_MODEL_DROPOUT_H
#define DINN_MODEL_DROPOUT_H

#include "backend/backend.h"
#include "model/model.h"

// From raw features, at their midpoints. The results are rows x targets, in the network's units.
dinn_status dropout_moments(double *means, double *deviations, dinn_backend *backend,
                            const dinn_model *model, dinn_precision precision, const span *features,
                            size_t rows);

#endif
