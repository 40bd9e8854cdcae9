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
    if (*text > '9')
        return text;
    size_t whole = strspn(text, "-0123456789");
    bool zeros = whole > 0 && whole < DECIMAL_TEXT_SIZE && text[whole] == '.' && text[whole + 1] &&
                 !text[whole + 1 + strspn(text + whole + 1, "0")];
    if (!zeros)
        return text;
    spelling[whole] = '\0';
    return memcpy(spelling, text, whole);
}

static void release(void *numbers) { json_decref(numbers); }

dinn_status categories_number(size_t *number, label_set *labels, arena *memory, const table *t,
                              size_t row, size_t column) {
    char spelling[DECIMAL_TEXT_SIZE];
    const char *label = categories_label(spelling, t, row, column);
    if (!labels->numbers) {
        KEEP(labels->numbers, json_object());
        TRY(arena_defer(memory, release, labels->numbers));
    }
    json_t *known = json_object_get(labels->numbers, label);
    *number = known ? (size_t)json_integer_value(known) : labels->count;
    if (known)
        return DINN_OK;
    if (labels->count++ == MOST_CATEGORIES)
        labels->excess = table_note(t, row, column);
    return json_object_set_new_nocheck(labels->numbers, label, json_integer((json_int_t)*number))
               ? OUT_OF_MEMORY()
               : DINN_OK;
}

dinn_status categories_list(name_list *features, arena *memory, const label_set *labels,
                            const table *t, const char *name, const data_settings *settings) {
    size_t first = features->count;
    const char *label;
    json_t *number;
    if (labels->excess.line)
        return BAD_NOTED_CELL(
            t, labels->excess,
            "over %d categories; if it identifies rows, leave it out with --ignore",
            MOST_CATEGORIES);
    json_object_foreach (labels->numbers, label, number) {
        if (cells_is_missing_label(t, settings, label))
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
