// Rows are predicted in runs whose lengths depend on their number alone. On a processor each
// thread takes whole runs, with a copy of the model of its own, which is faster than sharing out
// every operation and gives the same bits.
#ifndef DINN_BOUNDS_CREW_H
#define DINN_BOUNDS_CREW_H

#include "bounds/methods.h"

// From here on, all of the model stays on the device between calls, until `memory` is freed.
dinn_status predictor_keep(predictor *p, arena *memory);

typedef dinn_status run_of_rows(void *context, const predictor *p, size_t first, size_t rows);
// The failure is that of the first run that has one.
dinn_status crew_share(const predictor *p, size_t rows, run_of_rows *job, void *context);

#endif
