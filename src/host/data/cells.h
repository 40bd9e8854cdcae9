// Numbers from a table's cells. Where a spelling could mean two things, the rest of the
// file or the recipe must settle it.
#ifndef DINN_DATA_CELLS_H
#define DINN_DATA_CELLS_H

#include "data/data.h"
#include "data/table.h"

// What a column's numbers show of its decimal mark.
typedef struct {
    noted_cell marked; // the first that has a mark
    bool certain;      // one could not be thousands, like 1,234
    bool hundreds;     // one has three digits and no mark, as it would below such thousands
} mark_evidence;

// The least of a column's numbers, or of their negatives.
typedef struct {
    double first, second; // `second` is the least that differs
    size_t count;         // of the first
} column_extreme;

typedef struct {
    const table *t;
    const data_settings *settings;
    span *sentinels; // the recipe's missing values as numbers; NaN for those that are text
    char mark;       // the decimal mark met so far, or 0
    mark_evidence *columns;
    column_extreme (*extremes)[2];
    noted_cell first_marked;
} cell_reader;

dinn_status cells_open(cell_reader *cells, arena *memory, const table *t,
                       const data_settings *settings);
bool cells_is_number(const char *text);
// Such as "12 kPa", "<0.5", "$3" or "1 234", which must not pass for a word.
bool cells_could_be_number(const char *text);
bool cells_is_missing_word(const data_settings *settings, const char *text);
// The same where labels are expected. In memory, NA or null is one like any other.
bool cells_is_missing_label(const table *t, const data_settings *settings, const char *text);
// Whether a cell is that number of the recipe's. One in memory can only be a float64 beside it.
static inline bool cells_is(span cell, span number) {
    return number.lower <= cell.lower && cell.upper <= number.upper;
}
// A missing cell gives MISSING_SPAN.
dinn_status cells_number(span *value, cell_reader *cells, size_t row, size_t column);
// The same for some rows of a column that has numbers, into values that are `stride` apart.
dinn_status cells_column(span *values, size_t stride, cell_reader *cells, row_range rows,
                         size_t column);
// Fails if the marks in a column may well separate thousands.
dinn_status cells_check_marks(const cell_reader *cells);
// A number that the column has and that looks like a mark for a missing value, or NaN.
double cells_sentinel(const cell_reader *cells, size_t column);
#endif
