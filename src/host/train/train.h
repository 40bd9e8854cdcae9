#ifndef DINN_TRAIN_TRAIN_H
#define DINN_TRAIN_TRAIN_H

#include "data/data.h"
#include "train/stage.h"

// Checks the request, and loads any warm start into run->model. `options` may be NULL.
dinn_status run_open(training_run *run, dinn_backend *backend, const dinn_recipe *recipe,
                     const dinn_data *data, const dinn_train_options *options);
// Runs the stages of run->recipe. run->model is a warm start, or NULL to have one made; either way
// the caller frees it, whatever the status.
dinn_status train(training_run *run, const dinn_data *data);

// The part of that before the first stage. Its sets of rows live in `memory`.
dinn_status run_set_up(training_run *run, arena *memory, const dinn_data *data);
dinn_status estimate_run(dinn_estimate **estimate, training_run *run, const dinn_data *data);

dinn_status bench(dinn_bench_result *result, dinn_backend *backend,
                  const dinn_bench_options *options);

#endif
