#ifndef DINN_TRAIN_MEMORY_H
#define DINN_TRAIN_MEMORY_H

#include "train/stage.h"

// Fails if no stage could train dense layers of these sizes in this machine's memory.
dinn_status check_model_memory(const training_run *run, const size_t *sizes, size_t count,
                               size_t others);
// Fails if a stage would not fit the backend's memory, saying what it needs and what batch would.
dinn_status check_stage_memory(const training_run *run);
// What a stage with steps takes of the backend's memory with a batch of this size.
dinn_status stage_bytes(size_t *bytes, const training_run *run, size_t index, size_t batch);

#endif
