// Saving a run, and taking it up again.
//
// A checkpoint holds the model, the stage under way, the results of that stage's finished trials,
// and the state of the stepper that was running. All else is worked out again from the recipe and
// the data: a resumed stage starts from its top, recalls each trial, and so reaches that stepper.
#ifndef DINN_TRAIN_CHECKPOINT_H
#define DINN_TRAIN_CHECKPOINT_H

#include "data/data.h"
#include "train/resume/carry.h"
#include "train/stage.h"

typedef struct keeper {
    arena memory;
    const char *origin; // a hash of the data, and of any model that the recipe starts from
    size_t stage;       // from 0
    double *notes;      // the trials' results
    size_t noted, recalled;
    h5_file unread; // open while a stepper's state waits in it
    bool waiting;
    size_t steps;         // since the last save
    double saved, polled; // when
} keeper;

// Begins to keep `run`, which is set up to start afresh. To resume, replaces its model, and leaves
// the stage to go on with in run->keeper. Fails unless all ranks are at the same point of the same
// run.
dinn_status checkpoint_begin(training_run *run, const dinn_data *data);
void checkpoint_end(keeper *k);

// These two save if that is due, and give DINN_STOPPED after a save that the caller asked to stop
// at.
dinn_status checkpoint_before_stage(const training_run *run, size_t index);
dinn_status checkpoint_before_step(const training_run *run, carry_function *carry, void *state);

// Gives a stepper that has just opened its saved state, if it is the one that was running.
dinn_status checkpoint_restore(bool *restored, const training_run *run, carry_function *carry,
                               void *state);

// Gives the next trial's results, if it had finished. Otherwise the caller runs it, and notes them.
bool checkpoint_recall(const training_run *run, double *results, size_t count);
dinn_status checkpoint_note(const training_run *run, const double *results, size_t count);

#endif
