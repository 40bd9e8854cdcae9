// Rows of plain readings, converted as a table's are, by rules that are worked out only once.
#ifndef DINN_DATA_READINGS_H
#define DINN_DATA_READINGS_H

#include "data/data.h"

typedef struct reading_rules reading_rules;

// The columns are the request's features. What it points to must outlive `memory`.
dinn_status readings_open(reading_rules **rules, arena *memory, const data_request *request);
// Both are rows x features.
dinn_status readings_convert(span *features, reading_rules *rules, const double *readings,
                             size_t rows);

#endif
