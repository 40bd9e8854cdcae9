// A table whose columns are in the caller's memory.
#include <fenv.h>
#include <stdlib.h>

#include "data/row_store.h"
#include "data/table.h"

dinn_status table_open_arrays(table *t, arena *memory, const char *path, const dinn_table *arrays) {
    if (arrays->rows == 0 || arrays->count == 0 || arrays->count > MOST_COLUMNS)
        return BAD_INPUT(
            "%s: it has %zu rows and %zu columns, and needs a row and from 1 to %d columns", path,
            arrays->rows, arrays->count, MOST_COLUMNS);
    *t = (table){path,
                 path,
                 .columns = arrays->count,
                 .has_header = true,
                 .rows = arrays->rows,
                 .is_last = true,
                 .arrays = arrays->columns};
    TAKE(memory, t->header, t->columns);
    TAKE(memory, t->spellings, 2 * t->columns);
    for (size_t c = 0; c < t->columns; c++) {
        const dinn_column *column = &t->arrays[c];
        if (!column->name || !column->numbers == !column->texts ||
            (column->uppers && column->texts))
            return BAD_INPUT("%s: column %zu needs a name, and either numbers or texts", path,
                             c + 1);
        t->header[c] = (char *)column->name;
    }
    return DINN_OK;
}

static size_t place_of(const dinn_column *column, size_t row) {
    return column->stride ? row * column->stride : row;
}

static span ends_at(const dinn_column *column, size_t row) {
    size_t at = place_of(column, row);
    return (span){column->numbers[at], (column->uppers ? column->uppers : column->numbers)[at]};
}

// With the fewest digits that tell it from any other number, as a file would have it.
const char *table_array_cell(const table *t, size_t row, size_t column) {
    const dinn_column *from = &t->arrays[column];
    if (from->texts)
        return from->texts[place_of(from, row)] ? from->texts[place_of(from, row)] : "";
    char *text = t->spellings[2 * column + row % 2];
    double x = ends_at(from, row).lower;
    if (isnan(x))
        return "";
    for (int digits = x == floor(x) ? 17 : 15;; digits++) {
        decimal_write(text, x, digits, FE_TONEAREST);
        if (digits == 17 || strtod(text, nullptr) == x)
            return text;
    }
}

dinn_status table_array_number(span *value, const table *t, size_t row, size_t column) {
    *value = ends_at(&t->arrays[column], row);
    if (isinf(value->lower) || isinf(value->upper))
        return BAD_CELL(t, row, column, "infinity is no reading; NaN marks a missing one");
    if (value->lower > value->upper)
        return BAD_CELL(t, row, column, "the lower end %.17g is above the upper end %.17g",
                        value->lower, value->upper);
    if (isnan(value->lower) || isnan(value->upper))
        *value = MISSING_SPAN;
    return DINN_OK;
}
