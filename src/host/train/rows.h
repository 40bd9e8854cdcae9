// Which rows train, which are held out, and which calibrate.
#ifndef DINN_TRAIN_ROWS_H
#define DINN_TRAIN_ROWS_H

#include "data/data.h"
#include "train/stage.h"

// Fills in the run's sets of rows. `earlier` is a model that training starts from, or NULL.
dinn_status choose_rows(training_run *run, arena *memory, const dinn_data *data,
                        const dinn_model *earlier);

// How many of these rows of the data, or of their groups, the model has been trained on.
dinn_status count_seen_rows(size_t *count, const dinn_model *earlier, const dinn_data *data,
                            row_set rows);

// As many of the training rows as make a steady estimate of what needs no guarantee: all, unless
// they are very many.
size_t run_sample_rows(const training_run *run);
dinn_status run_sample(examples *rows, arena *memory, const training_run *run);

#endif
