#ifndef DINN_TRAIN_SCALING_H
#define DINN_TRAIN_SCALING_H

#include "data/profile.h"
#include "model/model.h"

void scaling_fit(scaling *s, const column_profile *columns);
// The same columns, with those of each of a stem's channels pooled.
dinn_status pool_channels(const column_profile **pooled, arena *memory, const dinn_model *model,
                          const column_profile *columns);

#endif
