// Tells from a table's first lines what separates its cells, and which line is its header.
#ifndef DINN_DATA_LAYOUT_H
#define DINN_DATA_LAYOUT_H

#include "data/records.h"
#include "data/text_file.h"
#include "recipe/recipe.h"

typedef struct {
    char separator;
    size_t header_line; // or NO_HEADER
    const char *head;   // the text's first lines
} table_layout;

// What the settings give is taken as it is. `wanted` are names that the header is likely to have.
dinn_status layout_find(table_layout *layout, arena *memory, const text_file *file,
                        const data_settings *settings, name_list wanted);

#endif
