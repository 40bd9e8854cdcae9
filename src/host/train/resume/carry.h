// Moves the parts of a run's state to a checkpoint or back, so that one function lists them for
// both ways. The first failure sticks, in the file.
#ifndef DINN_TRAIN_CARRY_H
#define DINN_TRAIN_CARRY_H

#include "backend/pool.h"
#include "store/h5.h"

typedef struct {
    h5_file *file;
    bool saving;
    double *parameters; // a save may point this at newer ones than the model's, in file->memory
} carrier;

typedef void carry_function(carrier *c, void *state);

void carry_numbers(carrier *c, const char *name, double *values, size_t count);
// A count that is read must be at most `most`.
void carry_count(carrier *c, const char *name, size_t *count, size_t most);
// Each plane of a row, as it is. Passes over one that has no buffer.
void carry_tensor(carrier *c, const char *name, tensor_pool *pool, tensor t);

#endif
