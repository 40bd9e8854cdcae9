// Runs one stage's epochs, and decides when to stop and which epoch's parameters to keep.
#ifndef DINN_TRAIN_STAGE_H
#define DINN_TRAIN_STAGE_H

#include "data/profile.h"
#include "train/watch.h"

typedef struct {
    dinn_backend *backend;
    const dinn_recipe *recipe;
    dinn_model *model;
    row_set training, watched, calibration;
    row_profile profile;    // of the training rows
    bool ranges;            // whether the targets are observed ranges
    bool held_out;          // whether the watched rows are
    bool held_out_was_seen; // by the model that the run starts from
    bool is_fold;           // of a cross-validation, whose summary nobody reads
    dinn_train_options options;
    struct keeper *keeper; // see checkpoint.h
} training_run;

static inline stepper_task run_task(const training_run *run, const stage_settings *stage,
                                    row_set rows, uint64_t stream) {
    return (stepper_task){run->model, stage,  run->recipe->product,
                          rows,       stream, &run->options.team};
}

// Leaves the parameters that it keeps in the model, also with DINN_BLEW_UP.
dinn_status stage_run(const training_run *run, size_t index, const stage_settings *settings);
// Allocates and frees all that a stage would, and changes nothing.
dinn_status stage_rehearse(const training_run *run, const stage_settings *settings);

// Tells the caller's callback a line about a stage.
PRINTF_LIKE(3) void run_remark(const training_run *run, size_t index, const char *format, ...);
// The same for how a stage that takes no steps ended, which the model records.
PRINTF_LIKE(3)
dinn_status run_conclude(const training_run *run, size_t index, const char *format, ...);

#endif
