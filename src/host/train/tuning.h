// The settings of a `bounds` stage that the recipe leaves open. They are chosen by trial runs on
// the training rows alone.
#ifndef DINN_TRAIN_TUNING_H
#define DINN_TRAIN_TUNING_H

#include "train/stage.h"

// Fills in what needs no trial: enough to know the stage's memory.
stage_settings settings_before_tuning(const training_run *run, size_t index);
dinn_status tune_stage(stage_settings *settings, const training_run *run, size_t index);

// How much tuning and the stage itself may come to, from least to most.
typedef struct {
    span plain_steps, own_steps; // in trials with no width weight; in the others and the stage
    span epochs;                 // of the stage
} stage_work;

stage_work work_of_stage(const training_run *run, size_t index);

double init_scale_for(const dinn_model *model);

#endif
