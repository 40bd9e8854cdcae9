// The folds of a cross-validation.
#ifndef DINN_STUDY_FOLDS_H
#define DINN_STUDY_FOLDS_H

#include "data/data.h"
#include "data/units.h"

typedef struct {
    fold_kind by;
    size_t count;
    unit_list units;
    uint16_t *blocks; // by unit. A fold tests one block; in time, block 0 only trains.
    size_t undated;   // rows that are in no block
} fold_plan;

dinn_status folds_plan(fold_plan *plan, arena *memory, const dinn_data *data,
                       fold_settings settings, uint64_t seed);
dinn_status folds_rows(row_set *training, row_set *tested, arena *memory, const fold_plan *plan,
                       size_t fold);

#endif
