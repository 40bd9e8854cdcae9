// What each column of some rows is like. Missing values are passed over.
#ifndef DINN_DATA_PROFILE_H
#define DINN_DATA_PROFILE_H

#include "data/row_set.h"

typedef struct {
    size_t present;
    span hull;
    double first, mean, variance; // of the midpoints; the last two only if none is missing
    double radius;                // on average
    bool uncertain;               // whether any is wider than a reading
} column_profile;

typedef struct {
    column_profile *parts[PART_TARGETS + 1];
} row_profile;

dinn_status profile_rows(row_profile *profile, arena *memory, row_set rows);

#endif
