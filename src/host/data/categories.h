// Columns of labels: the categories of a feature, and the groups that rows belong to.
#ifndef DINN_DATA_CATEGORIES_H
#define DINN_DATA_CATEGORIES_H

#include "data/cells.h"
#include "interval/decimal.h"

enum { MOST_CATEGORIES = 1000 };

// A cell's label. 2.0 is the label 2, which is written to `spelling`.
const char *categories_label(char spelling[DECIMAL_TEXT_SIZE], const table *t, size_t row,
                             size_t column);

// Labels, numbered from 0 in order of first appearance. Zeroed, it is empty.
typedef struct {
    struct json_t *numbers;
    size_t count;
    noted_cell excess; // the first past MOST_CATEGORIES
} label_set;

// Gives the number of a cell's label, which is added if it is new. `memory` frees the set.
dinn_status categories_number(size_t *number, label_set *labels, arena *memory, const table *t,
                              size_t row, size_t column);
// Adds a feature COLUMN=LABEL for each label, in sorted order. `features` must have room for
// MOST_CATEGORIES more.
dinn_status categories_list(name_list *features, arena *memory, const label_set *labels,
                            const table *t, const char *name, const data_settings *settings);

#endif
