#ifndef DINN_TRAIN_SETTLE_H
#define DINN_TRAIN_SETTLE_H

#include "train/stage.h"

// Gives the model an interval output layer that holds the optimal correction, or leaves it as it is
// and says why in the outcome.
dinn_status settle(const training_run *run, size_t index);

#endif
