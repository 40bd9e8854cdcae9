#include "data/units.h"

#include <stdlib.h>

#include "base/random.h"
#include "base/util.h"

static int by_key(const void *a, const void *b) {
    uint64_t x = ((const unit_group *)a)->key, y = ((const unit_group *)b)->key;
    return (x > y) - (x < y);
}

static uint64_t key_of(const unit_list *units, examples page, size_t row) {
    double label = ((const double *)page.parts[units->part])[row];
    uint64_t unit = isnan(label) ? UINT64_MAX : (uint64_t)label;
    return units->stream ? random_bits(units->stream, unit) : unit;
}

typedef struct {
    unit_list *units;
    arena *memory;
    size_t capacity;
} unit_finder;

static void merge_equal_groups(unit_list *u) {
    size_t count = u->count;
    if (count)
        qsort(u->groups, count, sizeof *u->groups, by_key);
    u->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (u->count && u->groups[u->count - 1].key == u->groups[i].key)
            u->groups[u->count - 1].rows += u->groups[i].rows;
        else
            u->groups[u->count++] = u->groups[i];
    }
}

static dinn_status make_room(unit_finder *f) {
    unit_list *u = f->units;
    merge_equal_groups(u);
    if (2 * u->count < f->capacity)
        return DINN_OK;
    const unit_group *old = u->groups;
    f->capacity = 2 * f->capacity + 1024;
    TAKE(f->memory, u->groups, f->capacity);
    for (size_t i = 0; i < u->count; i++)
        u->groups[i] = old[i];
    return DINN_OK;
}

static dinn_status count_groups(void *context, examples page, size_t first) {
    unit_finder *f = context;
    unit_list *u = f->units;
    for (size_t row = 0; row < page.rows; row++) {
        uint64_t key = key_of(u, page, row);
        if (u->count == f->capacity)
            TRY(make_room(f));
        if (u->count == 0 || u->groups[u->count - 1].key != key)
            u->groups[u->count++] = (unit_group){key};
        u->groups[u->count - 1].rows++;
    }
    return DINN_OK;
}

dinn_status units_find(unit_list *units, arena *memory, row_set rows, uint64_t stream) {
    const size_t *bytes = rows.store->bytes;
    return units_find_by(units, memory, rows,
                         bytes[PART_GROUPS]  ? PART_GROUPS
                         : bytes[PART_WEEKS] ? PART_WEEKS
                                             : PART_COUNT,
                         stream);
}

dinn_status units_find_by(unit_list *units, arena *memory, row_set rows, int part,
                          uint64_t stream) {
    *units = (unit_list){rows, stream, part, part == PART_COUNT ? rows.count : 0};
    if (part == PART_COUNT)
        return DINN_OK;
    TRY(row_set_visit(rows, WITH_LABELS, count_groups, &(unit_finder){units, memory}));
    merge_equal_groups(units);
    return DINN_OK;
}

size_t unit_of(const unit_list *units, examples page, size_t first, size_t row) {
    if (!units->groups)
        return first + row;
    const unit_group *found = bsearch(&(unit_group){key_of(units, page, row)}, units->groups,
                                      units->count, sizeof *found, by_key);
    return (size_t)(found - units->groups);
}

typedef struct {
    const unit_list *units;
    const uint64_t *marked;
    row_marks rows;
} unit_picker;

static dinn_status mark_rows(void *context, examples page, size_t first) {
    const unit_picker *p = context;
    for (size_t row = 0; row < page.rows; row++) {
        if (marks_have(p->marked, unit_of(p->units, page, first, row)))
            marks_set(p->rows, first + row);
    }
    return DINN_OK;
}

dinn_status units_pick(row_set *set, arena *memory, const unit_list *units,
                       const uint64_t *marked) {
    SCRATCH(scratch);
    unit_picker p = {units, marked};
    TAKE(&scratch, p.rows, marks_words(units->rows.count));
    TRY(row_set_visit(units->rows, WITH_LABELS, mark_rows, &p));
    return row_set_pick(set, memory, units->rows, p.rows, true);
}

// Single rows are shuffled a page at a time.
static dinn_status mark_row_fold(row_marks marked, size_t rows, size_t fold, size_t count,
                                 uint64_t stream) {
    SCRATCH(scratch);
    unit_group *keyed; // with the row in the place of a count
    TAKE(&scratch, keyed, size_min(rows, PAGE_ROWS));
    for (size_t first = 0; first < rows; first += PAGE_ROWS) {
        size_t length = size_min(rows - first, PAGE_ROWS);
        for (size_t i = 0; i < length; i++)
            keyed[i] = (unit_group){random_bits(stream, first + i), first + i};
        qsort(keyed, length, sizeof *keyed, by_key);
        for (size_t i = fold; i < length; i += count)
            marks_set(marked, keyed[i].rows);
    }
    return DINN_OK;
}

dinn_status units_fold(row_set *set, arena *memory, row_set rows, size_t fold, size_t count,
                       uint64_t stream) {
    SCRATCH(scratch);
    unit_list units;
    row_marks marked;
    TRY(units_find(&units, &scratch, rows, stream));
    TAKE(&scratch, marked, marks_words(rows.count));
    if (!units.groups || units.count < count) {
        TRY(mark_row_fold(marked, rows.count, fold, count, stream));
        return row_set_pick(set, memory, rows, marked, true);
    }
    for (size_t i = fold; i < units.count; i += count)
        marks_set(marked, i);
    return units_pick(set, memory, &units, marked);
}
