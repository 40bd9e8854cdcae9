// Interval features and targets in raw units.
#ifndef DINN_DATA_DATA_H
#define DINN_DATA_DATA_H

#include "data/row_set.h"
#include "recipe/recipe.h"

typedef struct {
    size_t count;
    const char **names;
    const char **lacks; // for messages, what a row with no value lacks; NULL if that is the name
} column_set;

struct dinn_data {
    arena memory;
    const char *path, *summary;
    column_set features, targets;
    row_store store;              // all of the file's data rows
    row_set rows;                 // with targets, the complete ones; otherwise all
    grid shape;                   // of the features, if they are an image or a window; else zeroed
    bool interleaved;             // the images' file has their channels last
    bool has_windows, has_blocks; // its groups are blocks of windows
    double time_step;             // of a window; 0 if it has no times
    bool has_classes;             // the targets are one column's labels, each 1 or 0
    bool paired_targets;          // every target came as two columns, so no rule applied to it
    date_order date_order;        // as the file's dates were read
    bool knows_monday;            // a data set has weeks, but no dates
    long monday;                  // the day on which week 0 begins
    uint64_t digest;              // of the complete rows' numbers and weeks
    uint64_t group_digest;
    const char *too_large; // a message on the first value that training cannot take, or NULL
};

// What to read. Empty lists of names mean the file's own choice, where it has one.
typedef struct {
    const data_settings *settings;
    name_list features, targets;
    bool with_targets;        // and then only complete rows are kept
    bool for_training;        // the recipe's date column must exist
    const dinn_table *arrays; // in place of a file; or NULL
} data_request;

// The first of a store's rows that a split by last holds out.
static inline size_t split_boundary(split_settings split, size_t rows) {
    size_t held = split.rows ? split.rows : rows / split.every;
    return held < rows ? rows - held : 0;
}

// Of a week, or of a row's place.
static inline bool split_holds_out(split_settings split, size_t unit) {
    return unit % split.every == split.offset;
}

// Features count first, then targets. Past the last if none is missing.
size_t data_first_missing(const dinn_data *data, examples page, size_t row);
// What a row lacks if that column is missing, or NULL past the last.
const char *data_lack(const dinn_data *data, size_t column);
#define DATA_NOTE(data, ...) arena_add_line(&(data)->memory, &(data)->summary, __VA_ARGS__)

// Has `memory` free it.
dinn_status data_free_with(arena *memory, dinn_data *data);
// Brings all rows into memory.
dinn_status data_hold(dinn_data *data);
// Marks those of data->rows that are held out.
dinn_status data_split(row_marks *held_out, arena *memory, const dinn_data *data,
                       split_settings split, uint64_t seed);

#endif
