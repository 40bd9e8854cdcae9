// Runs one stage's epochs, and decides when to stop and which epoch's parameters to keep.
#ifndef DINN_TRAIN_STAGE_H
#define DINN_TRAIN_STAGE_H

#include "train/run.h"
#include "train/stepper.h"
#include "train/watch.h"

// The outcome of a stage that blew up has these words.
#define UP_IN_EPOCH " up in epoch "

static inline stepper_task run_task(const training_run *run, const stage_settings *stage,
                                    row_set rows, uint64_t stream) {
    return (stepper_task){run->model, stage,  run->recipe->product,
                          rows,       stream, &run->options.team};
}

// Leaves the parameters that it keeps in the model, also with DINN_BLEW_UP.
dinn_status stage_run(const training_run *run, size_t index, const stage_settings *settings);
// Allocates and frees all that a stage would, and changes nothing.
dinn_status stage_rehearse(const training_run *run, const stage_settings *settings);

#endif
