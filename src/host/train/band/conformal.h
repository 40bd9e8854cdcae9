// From the factors that the calibration rows need to be covered, to the band's own.
#ifndef DINN_TRAIN_CONFORMAL_H
#define DINN_TRAIN_CONFORMAL_H

#include "data/row_store.h"

// The factor that a row needs for a target, and the row's weight.
typedef struct {
    double factor, weight;
} need;

// They may be too many for memory, so they are kept as rows: a need for each target in the place of
// the features, and the number of the row's unit in that of the group.
static inline row_store needs_store(size_t targets) {
    return (row_store){
        .bytes = {[PART_FEATURES] = targets * sizeof(need), [PART_GROUPS] = sizeof(double)}};
}
static inline need *needs_in(examples page) { return page.parts[PART_FEATURES]; }

// The fewest rows or groups that a band of this rate can be calibrated on.
size_t least_calibration(double rate);
// The least factor that covers a weight of rate * (units + 1), where the weights add up to `units`.
// A new unit's weight of 1 is counted as not covered.
dinn_status conformal_factor(double *factor, const row_store *needs, size_t target, double units,
                             double rate);
// Rows of a group tend to be covered together, so they count for fewer: for as many independent
// rows as would make the share covered vary as much.
dinn_status effective_rows(double *effective, const row_store *needs, size_t target, size_t groups,
                           double rate);

#endif
