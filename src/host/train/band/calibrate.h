#ifndef DINN_TRAIN_CALIBRATE_H
#define DINN_TRAIN_CALIBRATE_H

#include "train/stage.h"

// Gives the model its band, or says in the outcome that the rows are too few.
dinn_status calibrate(const training_run *run, size_t index);

#endif
