// Which of a table's columns give each feature and target.
#ifndef DINN_DATA_COLUMNS_H
#define DINN_DATA_COLUMNS_H

#include "data/survey.h"

// A reading takes its uncertainty from the rules.
typedef struct {
    const char *name;
    size_t lower, upper; // equal unless it comes as two columns
    const char *label;   // of a category, whose feature is 1 where the column has it; else NULL
    bool has_ends;       // in two columns, or in one that holds intervals
} column_source;

// The columns that an uncertainty rule reads, or NO_COLUMN.
typedef struct {
    size_t radius, where;
} rule_columns;

typedef struct {
    size_t features, targets;
    column_source *sources; // the features, then the targets
    size_t date, group, time;
    rule_columns *rules;
    heading *headings;  // by column, as is the next
    column_kind *kinds; // where the features were left to the table; else HOLDS_NUMBERS
} column_plan;

dinn_status columns_plan(column_plan *plan, arena *memory, const survey *found);

#endif
