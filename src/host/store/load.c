// Reading a table or a data set, to keep or to save.
#include <stdlib.h>
#include <string.h>

#include "data/collector.h"
#include "data/from_table.h"
#include "store/data_file.h"
#include "store/h5.h"
#include "store/store.h"

static dinn_status read_into(row_sink sink, dinn_data *data, const char *path,
                             const data_request *request, bool may_stay) {
    path = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    data->summary = "";
    data->date_order = request->settings->date_order;
    KEEP(data->path, arena_print(&data->memory, "%s", path));
    intake in = {data, request, sink};
    dinn_status status =
        !request->arrays && h5_is_hdf5(path) ? data_from_file(&in, may_stay) : data_from_table(&in);
    if (status == DINN_OK)
        status = intake_end(&in);
    arena_free(&in.memory);
    return status;
}

static dinn_status collect(dinn_data *data, const char *path, const data_request *request) {
    row_sink sink;
    // Arrays that are only to be predicted have fitted in memory once.
    TRY(collector_open(&sink, data,
                       request->arrays && !request->for_training ? SIZE_MAX : HELD_BYTES));
    TRY(read_into(sink, data, path, request, true));
    return collector_end(sink);
}

dinn_status data_load(dinn_data **data, const char *path, const data_request *request) {
    dinn_data *loaded;
    KEEP(loaded, calloc(1, sizeof *loaded));
    dinn_status status = collect(loaded, path, request);
    if (status == DINN_OK)
        *data = loaded;
    else
        dinn_data_free(loaded);
    return status;
}

dinn_status data_prepare(char **summary, const char *path, const data_request *request,
                         const char *out) {
    dinn_data data = {0};
    row_sink sink;
    TRY(data_writer_open(&sink, out));
    dinn_status status = data_writer_close(sink, read_into(sink, &data, path, request, false));
    if (status == DINN_OK && !(*summary = strdup(data.summary)))
        status = OUT_OF_MEMORY();
    arena_free(&data.memory);
    return status;
}
