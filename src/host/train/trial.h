// Trains copies of a model on folds of its rows, and measures them.
#ifndef DINN_TRAIN_TRIAL_H
#define DINN_TRAIN_TRIAL_H

#include "train/run.h"

// In the network's units, of one fold or as means.
typedef struct {
    double validation, training; // mean squares
    double width;                // of the widest target's bounds
} losses;

enum { FOLDS = 5 };

typedef struct {
    stage_settings settings;
    row_set training, validation;
} trial_fold;

// The means over the first folds. It recalls those that a checkpoint has, and notes the rest. The
// width is 0 unless it is asked for.
dinn_status trial_run(losses *found, const training_run *run, const trial_fold *folds, size_t count,
                      bool with_width);

#endif
