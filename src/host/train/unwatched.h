// A run whose epochs nobody judges: a trial of the tuner, or the fit of a band's shape.
#ifndef DINN_TRAIN_UNWATCHED_H
#define DINN_TRAIN_UNWATCHED_H

#include "train/stage.h"

// Runs all the epochs of a stepper that has just opened.
dinn_status run_unwatched(const training_run *run, stepper *s);

#endif
