// A table on its way to becoming a data set.
#ifndef DINN_DATA_CONVERSION_H
#define DINN_DATA_CONVERSION_H

#include "data/cells.h"
#include "data/columns.h"

// What is known of each feature and target.
typedef struct {
    bool *applies;          // by rule: whether that names it
    span limits;            // physical; infinite where there is none
    size_t beyond, assumed; // rows that lay wholly outside them; rows that were given them
} source_state;

typedef struct {
    dinn_data *data;
    const data_settings *settings;
    arena scratch;
    table t;
    column_plan plan;
    cell_reader cells;
    date *dates; // per row; month 0 where unknown
    source_state *states;
    size_t *matches; // by rule, how often its condition has held
} conversion;

// uncertainty.c: finds each source's rules and limits.
dinn_status uncertainty_prepare(conversion *c);
// The interval that a reading stands for, or MISSING_SPAN if its rule lacks a radius or a date.
dinn_status uncertainty_of(span *value, conversion *c, size_t source, size_t row, span reading);

// notes.c: the summary's lines on how the table was read, and then on what was found in it.
dinn_status note_layout(const conversion *c, bool for_training);
dinn_status note_values(const conversion *c, bool for_training);

#endif
