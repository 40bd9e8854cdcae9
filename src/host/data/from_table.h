// Turns a table into intervals, by a recipe's rules.
#ifndef DINN_DATA_FROM_TABLE_H
#define DINN_DATA_FROM_TABLE_H

#include "data/intake.h"

// Hands over every row of the request's arrays, or else of in->data->path.
dinn_status data_from_table(intake *in);

#endif
