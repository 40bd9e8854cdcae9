#include "data/categories.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static int by_text(const void *a, const void *b) {
    return strcmp(((const recipe_name *)a)->text, ((const recipe_name *)b)->text);
}

// Only zeros after the point are dropped: 007, 1.10 and 1e3 may be codes.
const char *categories_label(char spelling[DECIMAL_TEXT_SIZE], const table *t, size_t row,
                             size_t column) {
    const char *text = table_cell(t, row, column);
    size_t whole = strspn(text, "-0123456789");
    bool zeros = whole > 0 && whole < DECIMAL_TEXT_SIZE && text[whole] == '.' && text[whole + 1] &&
                 !text[whole + 1 + strspn(text + whole + 1, "0")];
    if (!zeros)
        return text;
    spelling[whole] = '\0';
    return memcpy(spelling, text, whole);
}

dinn_status categories_number(double *numbers, const table *t, size_t column) {
    json_t *known = json_object();
    bool failed = !known;
    for (size_t row = 0; row < t->rows && !failed; row++) {
        char spelling[DECIMAL_TEXT_SIZE];
        const char *label = categories_label(spelling, t, row, column);
        if (!json_object_get(known, label))
            failed = json_object_set_new_nocheck(known, label,
                                                 json_real((double)json_object_size(known)));
        numbers[row] = json_real_value(json_object_get(known, label));
    }
    json_decref(known);
    return failed ? OUT_OF_MEMORY() : DINN_OK;
}

dinn_status categories_list(name_list *features, arena *memory, const table *t, size_t column,
                            const char *name, const data_settings *settings) {
    double *numbers, next = 0;
    size_t first = features->count;
    TAKE(memory, numbers, t->rows);
    TRY(categories_number(numbers, t, column));
    for (size_t row = 0; row < t->rows; row++) {
        char spelling[DECIMAL_TEXT_SIZE];
        const char *label = categories_label(spelling, t, row, column);
        if (numbers[row] < next)
            continue;
        if (++next > MOST_CATEGORIES)
            return BAD_CELL(t, row, column,
                            "over %d categories; if it identifies rows, leave it out with --ignore",
                            MOST_CATEGORIES);
        if (cells_is_missing_word(settings, label))
            continue;
        recipe_name *feature = &features->items[features->count++];
        feature->place = "data.categorical";
        KEEP(feature->text, arena_print(memory, "%s=%s", name, label));
    }
    if (features->count == first)
        return BAD_INPUT("%s: the categorical column '%s' is empty", t->path, name);
    qsort(features->items + first, features->count - first, sizeof *features->items, by_text);
    return DINN_OK;
}
