// What a column holds, for one that the recipe says nothing of.
#ifndef DINN_DATA_KINDS_H
#define DINN_DATA_KINDS_H

#include "data/categories.h"

// A column that is none of the others counts as numbers, and so has its first odd cell refused.
typedef enum {
    HOLDS_NUMBERS,
    HOLDS_LABELS,
    HOLDS_NOTHING,
    HOLDS_TIMES,
    HOLDS_IDENTIFIERS,
    HOLDS_REMARKS
} column_kind;

// What a column's rows have shown so far. Zeroed after the first three, it has seen none.
typedef struct {
    const char *name;
    bool is_categorical; // by the recipe, so that only its labels matter
    bool is_target;
    size_t rows, empty, times, words;
    bool has_number, has_fraction, miscounts;
    double last; // while it counts the rows
    label_set labels;
    size_t early_labels; // how many the first rows have
} kind_evidence;

// Adds the page at hand.
dinn_status kind_add(kind_evidence *e, arena *memory, const table *t, size_t column,
                     const data_settings *settings);
// Whether, as the target, it holds classes: it is named as categorical, or has words and no number.
static inline bool holds_classes(const kind_evidence *e) {
    return e->is_target && (e->is_categorical || (e->words && !e->has_number && !e->times));
}
column_kind kind_of(const kind_evidence *e);

#endif
