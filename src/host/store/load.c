// Reading a table or a data set, to keep or to save.
#include <stdlib.h>
#include <string.h>

#include "data/collector.h"
#include "data/from_table.h"
#include "data/windows.h"
#include "store/data_file.h"
#include "store/h5.h"
#include "store/images.h"
#include "store/store.h"

static dinn_status begin_data(dinn_data *data, const char *path, const data_request *request) {
    data->summary = "";
    data->date_order = request->settings->date_order;
    KEEP(data->path,
         arena_print(&data->memory, "%s", strcmp(path, "-") == 0 ? "/dev/stdin" : path));
    return DINN_OK;
}

// The table's rows are all kept, complete or not.
static dinn_status read_series(intake *in) {
    data_request request = *in->request;
    dinn_data *series;
    KEEP(series, calloc(1, sizeof *series));
    TRY(data_free_with(&in->data->memory, series));
    if (!request.for_training)
        TRY(window_channels(&request.features, &in->memory, request.features,
                            request.settings->window.length));
    intake rows = {series, &request};
    TRY(begin_data(series, in->data->path, &request));
    TRY(collector_open(&rows.sink, series, HELD_BYTES));
    dinn_status status = data_from_table(&rows);
    arena_free(&rows.memory);
    return status == DINN_OK ? data_from_series(in, series) : status;
}

// `request` is the one that `in` has.
static dinn_status read_rows(intake *in, data_request *request, bool may_stay) {
    const char *path = in->data->path;
    image_set *images;
    TAKE(&in->memory, images, 1);
    if (!request->arrays)
        TRY(images_read(images, &in->memory, path, request->with_targets));
    bool is_data_set = !request->arrays && !images->table.rows && h5_is_hdf5(path);
    if (request->settings->window.length && (is_data_set || images->table.rows || !may_stay))
        return BAD_INPUT("%s: data.window cuts windows from a text table as it is used, and not "
                         "from or into HDF5 or images",
                         path);
    if (request->settings->window.length)
        return read_series(in);
    if (images->table.rows)
        TRY(images_request(request, &in->memory, images));
    in->data->shape = images->shape;
    in->data->interleaved = images->interleaved;
    return is_data_set ? data_from_file(in, may_stay) : data_from_table(in);
}

static dinn_status read_into(row_sink sink, dinn_data *data, const char *path,
                             const data_request *given, bool may_stay) {
    data_request request = *given;
    intake in = {data, &request, sink};
    TRY(begin_data(data, path, given));
    dinn_status status = read_rows(&in, &request, may_stay);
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
