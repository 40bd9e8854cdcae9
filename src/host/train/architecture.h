// The layers of a new network: the recipe's, or those that suit the data.
#ifndef DINN_TRAIN_ARCHITECTURE_H
#define DINN_TRAIN_ARCHITECTURE_H

#include "data/data.h"
#include "train/stage.h"

// The stem for so many features, laid out. `shape` is the data's own, if it has one.
dinn_status choose_stem(stem *s, arena *memory, const model_settings *settings, grid shape,
                        size_t features);
// Makes run->model, with zeroed weights.
dinn_status new_network(training_run *run, const dinn_data *data);

#endif
