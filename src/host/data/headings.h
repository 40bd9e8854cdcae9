// What each of a table's columns is called, as the recipe or model spells it, and which columns are
// the two ends of one quantity.
#ifndef DINN_DATA_HEADINGS_H
#define DINN_DATA_HEADINGS_H

#include "data/data.h"
#include "data/table.h"

typedef enum { NO_END, LOWER_END, UPPER_END } column_end;

typedef struct {
    const char *name;
    const char *quantity; // X for an end of X, and otherwise `name`
    column_end end;
    const char *beside; // X, for a lower end that stays apart only because there is a column X
} heading;

// Every name of a column or quantity in the request.
dinn_status headings_wanted(name_list *wanted, arena *memory, const data_request *request);
// One for each column.
dinn_status headings_read(heading **headings, arena *memory, const table *t,
                          const data_settings *settings, name_list wanted);

#endif
