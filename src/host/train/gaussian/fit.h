// The stage `fit`: a Gaussian process, by marginal likelihood.
#ifndef DINN_TRAIN_FIT_H
#define DINN_TRAIN_FIT_H

#include "train/stage.h"

// Gives the new model its process, of zeros, or fails if the fit would not have room.
dinn_status fit_set_up(const training_run *run);
dinn_status fit_process(const training_run *run, size_t index);
// From a small factorisation's time. It leaves the process fit for the rehearsals of later stages.
dinn_status fit_estimate(span *seconds, size_t *bytes, const training_run *run);

#endif
