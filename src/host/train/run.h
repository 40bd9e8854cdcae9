// What all the stages of a run share.
#ifndef DINN_TRAIN_RUN_H
#define DINN_TRAIN_RUN_H

#include "data/profile.h"
#include "model/model.h"
#include "recipe/recipe.h"

// A network with fewer weights gains little from a second thread.
enum { SMALL_NETWORK = 1 << 15 };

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

// Tells the caller's callback a line about a stage.
PRINTF_LIKE(3) void run_remark(const training_run *run, size_t index, const char *format, ...);
// The same for how a stage that takes no steps ended, which the model records.
PRINTF_LIKE(3)
dinn_status run_conclude(const training_run *run, size_t index, const char *format, ...);

#endif
