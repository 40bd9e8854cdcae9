// The units that rows are exchangeable in: their groups, or else their weeks, or else themselves.
#ifndef DINN_DATA_UNITS_H
#define DINN_DATA_UNITS_H

#include "data/row_set.h"

typedef struct {
    uint64_t key;
    size_t rows;
} unit_group;

typedef struct {
    row_set rows;
    uint64_t stream;
    int part; // that has the labels; PART_COUNT for none
    size_t count;
    unit_group *groups; // in order; NULL if each row is a unit
} unit_list;

// Groups are shuffled by the stream, or with 0 left in order.
dinn_status units_find(unit_list *units, arena *memory, row_set rows, uint64_t stream);
// The same by one kind of label, which the rows have. In order, a group's key is its label, or
// UINT64_MAX if it has none.
dinn_status units_find_by(unit_list *units, arena *memory, row_set rows, int part, uint64_t stream);
// The place in the list of a row's unit. The page has its labels, and begins at the set's row
// `first`.
size_t unit_of(const unit_list *units, examples page, size_t first, size_t row);
static inline size_t unit_rows(const unit_list *units, size_t unit) {
    return units->groups ? units->groups[unit].rows : 1;
}
// The rows of the units that are marked.
dinn_status units_pick(row_set *set, arena *memory, const unit_list *units, const uint64_t *marked);

// One of `count` random parts of the rows, in whole groups if there are that many.
dinn_status units_fold(row_set *set, arena *memory, row_set rows, size_t fold, size_t count,
                       uint64_t stream);

#endif
