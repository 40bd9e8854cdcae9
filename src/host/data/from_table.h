// Turns a text table into intervals, by a recipe's rules.
#ifndef DINN_DATA_FROM_TABLE_H
#define DINN_DATA_FROM_TABLE_H

#include "data/data.h"

// Reads data->path. Every row is kept.
dinn_status data_from_table(dinn_data *data, const data_request *request);

#endif
