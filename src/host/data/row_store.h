// Where a data set's rows are kept: in memory, in scratch files, or in the file that they came
// from.
#ifndef DINN_DATA_ROW_STORE_H
#define DINN_DATA_ROW_STORE_H

#include "base/arena.h"
#include "base/spool.h"
#include "interval/span.h"

enum { PART_FEATURES, PART_TARGETS, PART_GROUPS, PART_WEEKS, PART_ASSUMED, PART_TIMES, PART_COUNT };

// Sets of those.
enum {
    WITH_FEATURES = 1 << PART_FEATURES,
    WITH_TARGETS = 1 << PART_TARGETS,
    WITH_VALUES = WITH_FEATURES | WITH_TARGETS,
    WITH_LABELS = 1 << PART_GROUPS | 1 << PART_WEEKS,
    WITH_EVERYTHING = (1 << PART_COUNT) - 1
};

// Some rows in memory. A part that the data lacks, or that was not asked for, is NULL.
typedef struct {
    size_t rows;
    union {
        struct {
            span *features, *targets; // rows x columns, in raw units; a missing value has NaN ends
            double *groups;           // the number of each row's group
            double *weeks;            // counted from the earliest row's, NaN if unknown
            double *assumed;          // the first feature that took its whole range, or NaN
            double *times;            // only of the rows that windows are cut from
        };
        void *parts[PART_COUNT];
    };
} examples;

#define MISSING_SPAN ((span){NAN, NAN})

// Data of up to this size stays in memory.
enum { HELD_BYTES = 64 << 20 };

// Fills the parts that `into` has with the rows from `first` on.
typedef dinn_status row_reader(examples into, void *source, size_t first);

typedef struct {
    size_t rows;
    size_t bytes[PART_COUNT]; // in a row; 0 for a part that it lacks
    spool spools[PART_COUNT];
    row_reader *read; // in place of those
    void *source;
} row_store;

size_t row_store_bytes(const row_store *store, unsigned parts);
static inline size_t row_store_columns(const row_store *store, int part) {
    return store->bytes[part] / sizeof(span);
}
// As many rows as take this much memory, and at least one.
size_t row_store_rows_in(const row_store *store, unsigned parts, size_t bytes);
bool row_store_is_in_memory(const row_store *store);

dinn_status examples_take(examples *e, arena *memory, const row_store *like, unsigned parts,
                          size_t rows);
examples examples_slice(examples e, const row_store *like, size_t first, size_t rows);
// Copies the parts that `to` has.
void examples_copy(examples to, examples from, const row_store *like);

// The rows go to scratch files once they take more than `most_in_memory` bytes.
dinn_status row_store_add(row_store *store, examples page, size_t most_in_memory);
// Any number of threads may read at once.
dinn_status row_store_read(examples into, const row_store *store, size_t first);
// Leaves it with no rows.
void row_store_clear(row_store *store);

#endif
