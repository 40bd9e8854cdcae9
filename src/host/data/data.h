// Interval features and targets in raw units.
#ifndef DINN_DATA_DATA_H
#define DINN_DATA_DATA_H

#include "interval/span.h"
#include "recipe/recipe.h"

// `values` is rows x count. A missing value has NaN ends.
typedef struct {
    size_t count;
    const char **names;
    span *values;
    const char **lacks; // for messages, what a row with no value lacks; NULL if that is the name
} column_set;

struct dinn_data {
    arena memory;
    const char *path, *summary;
    size_t rows;
    column_set features, targets;
    double *source_row;    // each row's number among the file's data rows, from 1
    double *week;          // counted from the earliest row's, NaN if unknown; NULL with no dates
    bool paired_targets;   // every target came as two columns, so no rule applied to it
    double *group;         // the number of each row's group, or NULL
    const char **assumed;  // by row, the first feature that took its whole range, or NULL; or NULL
    date_order date_order; // as the file's dates were read
    uint64_t digest;       // of the complete rows' numbers and weeks
};

// What to read. Empty lists of names mean the file's own choice, where it has one.
typedef struct {
    const data_settings *settings;
    name_list features, targets;
    bool with_targets; // and then only complete rows are kept
    bool for_training; // the recipe's date column must exist
} data_request;

#define MISSING_SPAN ((span){NAN, NAN})

// The name of the row's first missing feature or target, or NULL.
const char *data_missing_column(const dinn_data *data, size_t row);
// Drops the incomplete rows, says so in the summary, and takes the digest.
dinn_status data_keep_complete(dinn_data *data, bool needs_week);
#define DATA_NOTE(data, ...) arena_add_line(&(data)->memory, &(data)->summary, __VA_ARGS__)

// Some of a data set's rows, in order.
typedef struct {
    size_t count;
    size_t *rows;
} row_set;

dinn_status data_split(row_set *training, row_set *held_out, arena *memory, const dinn_data *data,
                       split_settings split, uint64_t seed);
// Moves the rows that are marked from `set` to `taken`.
dinn_status row_set_divide(row_set *set, row_set *taken, arena *memory, const bool *marked);
// Copies those rows' values.
dinn_status data_select(span **values, arena *memory, const column_set *columns, row_set rows);

#endif
