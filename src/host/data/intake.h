// The rows of a table or data set as they are read: which of them are usable, and where they go.
#ifndef DINN_DATA_INTAKE_H
#define DINN_DATA_INTAKE_H

#include "data/data.h"

typedef struct {
    // Called once the data's columns and parts are known, and again if reading starts over.
    dinn_status (*begin)(void *context, dinn_data *data);
    // `first` is the page's place among the file's data rows.
    dinn_status (*add)(void *context, examples page, const bool *usable, size_t first);
    void *context;
} row_sink;

// Zeroed after the first three, it is ready.
typedef struct {
    dinn_data *data;
    const data_request *request;
    row_sink sink;
    arena memory;  // for the caller to free
    examples page; // room for the reader to fill
    bool *usable;
    size_t rows, kept;
    size_t *dropped; // by the column that they lack, and last for a date
} intake;

// The reader has set the data's columns, and the sizes in data->store of its other parts.
dinn_status intake_begin(intake *in);
// Takes the first rows of in->page.
dinn_status intake_add(intake *in, size_t rows);
// Says in the summary what was left out, and fails if that is everything.
dinn_status intake_end(const intake *in);

#endif
