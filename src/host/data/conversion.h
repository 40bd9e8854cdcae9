// A table on its way to becoming a data set.
#ifndef DINN_DATA_CONVERSION_H
#define DINN_DATA_CONVERSION_H

#include "data/cells.h"
#include "data/columns.h"
#include "data/intake.h"

// What is known of each feature and target.
typedef struct {
    bool *applies; // by rule: whether that names it
    span limits;   // physical; infinite where there is none
    bool is_limited;
    const deviation
        *constant;          // its uncertainty, if that is the same in every row and on both sides
    size_t beyond, assumed; // rows that lay wholly outside them; rows that were given them
    size_t members;         // of a category
} source_state;

typedef struct {
    intake *in;
    dinn_data *data;
    const data_settings *settings;
    arena scratch;
    table t;
    survey found;
    label_set groups;
    date when; // of the row at hand; month 0 if unknown
    // The rest is set up again if conversion starts over.
    column_plan plan;
    cell_reader cells;
    size_t undated;
    source_state *states;
    size_t *matches; // by rule, how often its condition has held
} conversion;

// from_table.c: sets up by what the survey has found so far.
dinn_status conversion_begin(conversion *c);
// From the table's page at hand to the intake's.
dinn_status conversion_rows(conversion *c, size_t first, size_t count);

// uncertainty.c: finds each source's rules and limits.
dinn_status uncertainty_prepare(conversion *c);
// Unless it is constant, the interval that a reading stands for, or MISSING_SPAN if its rule lacks
// a radius or a date.
dinn_status uncertainty_of(span *value, conversion *c, size_t source, size_t row, span reading);

// notes.c: the summary's lines on how the table was read, and on what was found in it.
dinn_status note_table(const conversion *c);

#endif
