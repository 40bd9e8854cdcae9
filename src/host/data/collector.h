// The sink that makes a data set of the rows that are read.
#ifndef DINN_DATA_COLLECTOR_H
#define DINN_DATA_COLLECTOR_H

#include "data/intake.h"

// Rows are added to data->store, unless that reads them from their file.
dinn_status collector_open(row_sink *sink, dinn_data *data, size_t most_in_memory);
// Sets data->rows and the digests.
dinn_status collector_end(row_sink sink);

#endif
