// A least-squares fit with no hidden layer, to set a model's accuracy beside.
#ifndef DINN_TRAIN_LINEAR_FIT_H
#define DINN_TRAIN_LINEAR_FIT_H

#include "data/row_set.h"
#include "model/model.h"

// Fits one target's midpoints on `training`, and gives the root mean squared error on `test`.
dinn_status linear_fit_error(double *rmse, arena *memory, const dinn_model *model, size_t target,
                             examples training, examples test);

#endif
