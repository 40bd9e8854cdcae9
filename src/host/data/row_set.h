// Some of a store's rows, in their order, at a bit for each row of the store. They are read a page
// at a time, so that memory does not grow with the data.
#ifndef DINN_DATA_ROW_SET_H
#define DINN_DATA_ROW_SET_H

#include <stdint.h>

#include "data/row_store.h"

// A bit for each of a run of rows.
typedef uint64_t *row_marks;

static inline size_t marks_words(size_t rows) { return rows / 64 + 1; }
static inline void marks_set(row_marks marks, size_t row) { marks[row / 64] |= 1ULL << row % 64; }
static inline bool marks_have(const uint64_t *marks, size_t row) {
    return marks[row / 64] >> row % 64 & 1;
}

typedef struct {
    const row_store *store;
    size_t count;
    const uint64_t *members; // by row of the store; NULL for all
    const size_t *before;    // how many lie before each stretch of those
} row_set;

static inline row_set row_set_all(const row_store *store) { return (row_set){store, store->rows}; }
// The set keeps using `members`.
dinn_status row_set_of(row_set *set, arena *memory, const row_store *store,
                       const uint64_t *members);
// The features and targets of rows that stay where they are.
dinn_status row_set_over(row_set *set, arena *memory, examples rows, size_t inputs, size_t outputs);
// The rows of `from` whose mark is `wanted`. `marks` has one for each of those.
dinn_status row_set_pick(row_set *set, arena *memory, row_set from, const uint64_t *marks,
                         bool wanted);
// The converse: marks the rows of `from` that are in `other`.
dinn_status row_set_mark(row_marks *marks, arena *memory, row_set from, row_set other);
dinn_status row_set_without(row_set *set, arena *memory, row_set from, row_set other);
// Up to `most` rows, evenly spread.
dinn_status row_set_thin(row_set *set, arena *memory, row_set from, size_t most);

// The store's number for one of the set's rows.
size_t row_set_locate(row_set set, size_t index);
bool row_set_has_labels(row_set set);
// Fills the parts that `into` has with the set's rows from its `first` on.
dinn_status row_set_read(examples into, row_set set, size_t first);
// The features and targets of up to `most` rows, evenly spread.
dinn_status row_set_sample(examples *out, arena *memory, row_set set, size_t most);

// Pages have at most this many rows, and just so many if they have no features or targets.
enum { PAGE_ROWS = 1 << 16 };
size_t row_set_page_rows(row_set set, unsigned parts);

// A run of a set's rows.
typedef struct {
    size_t first, count;
} row_range;

// `first` is the place of the page's first row in the set. The page may be changed.
typedef dinn_status page_visitor(void *context, examples page, size_t first);

dinn_status row_set_visit_range(row_set set, row_range range, unsigned parts, page_visitor *visit,
                                void *context);
static inline dinn_status row_set_visit(row_set set, unsigned parts, page_visitor *visit,
                                        void *context) {
    return row_set_visit_range(set, (row_range){0, set.count}, parts, visit, context);
}

#endif
