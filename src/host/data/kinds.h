// What a column holds, for one that the recipe says nothing of.
#ifndef DINN_DATA_KINDS_H
#define DINN_DATA_KINDS_H

#include "data/table.h"

// A column that is none of the others counts as numbers, and so has its first odd cell refused.
typedef enum {
    HOLDS_NUMBERS,
    HOLDS_LABELS,
    HOLDS_NOTHING,
    HOLDS_TIMES,
    HOLDS_IDENTIFIERS,
    HOLDS_REMARKS
} column_kind;

dinn_status kind_of_column(column_kind *kind, arena *memory, const table *t, size_t column,
                           const char *name, const data_settings *settings);

#endif
