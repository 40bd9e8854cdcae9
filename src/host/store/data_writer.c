// One batch of rows is filled while the one before it is written.
#include <stdlib.h>

#include "base/errand.h"
#include "base/util.h"
#include "store/data_file.h"
#include "store/stem_file.h"

// The numbers in the chunks of a run of rows, for one end.
enum { CHUNK_NUMBERS = 1 << 13, CHUNKS_IN_A_BATCH = 8 };
// Each part has two planes, of which labels use one. The row's number in its table comes last.
enum { SOURCE_ROW = 2 * PART_ASSUMED, PLANES };

typedef struct {
    size_t rows;
    double *planes[PLANES];
} batch;

typedef struct {
    const char *path;
    arena memory;
    h5_file file;
    h5_array arrays[PLANES];
    size_t columns[PART_GROUPS], capacity;
    batch filling, full;
    errand *writing;
} data_writer;

static dinn_status write_batch(void *context) {
    data_writer *w = context;
    for (size_t i = 0; i < PLANES; i++) {
        if (w->full.planes[i])
            h5_add_rows(&w->file, &w->arrays[i], w->full.planes[i], w->full.rows);
    }
    return w->file.status;
}

static dinn_status hand_over(data_writer *w) {
    TRY(errand_wait(w->writing));
    batch written = w->full;
    w->full = w->filling;
    w->filling = written;
    w->filling.rows = 0;
    errand_start(w->writing);
    return DINN_OK;
}

static dinn_status end_file(data_writer *w, dinn_status status) {
    arena_free(&w->memory);
    for (size_t i = 0; i < PLANES; i++)
        h5_close_array(&w->arrays[i]);
    w->file.status = status;
    status = h5_close(&w->file);
    *w = (data_writer){w->path, .file.id = H5I_INVALID_HID};
    return status;
}

static dinn_status add_plane(data_writer *w, size_t plane, const char *name, hid_t type,
                             h5_shape chunk) {
    w->arrays[plane] = h5_create_array(&w->file, name, type, chunk);
    TAKE(&w->memory, w->filling.planes[plane], w->capacity * chunk.columns);
    TAKE(&w->memory, w->full.planes[plane], w->capacity * chunk.columns);
    return w->file.status;
}

static dinn_status begin(void *context, dinn_data *data) {
    data_writer *w = context;
    const column_set *sets[] = {&data->features, &data->targets};
    size_t rows = divide_up(CHUNK_NUMBERS, data->features.count + data->targets.count);
    end_file(w, DINN_FAILED);
    w->file = h5_create(w->path);
    w->capacity = CHUNKS_IN_A_BATCH * rows;
    h5_shape vector = H5_VECTOR(w->capacity <= CHUNK_NUMBERS ? w->capacity : rows);
    for (size_t p = 0; p < PART_GROUPS; p++) {
        w->columns[p] = sets[p]->count;
        for (size_t end = 0; end < 2; end++)
            TRY(add_plane(w, 2 * p + end, h5_member(part_paths[p], end_names[end]).text,
                          H5T_IEEE_F64LE, H5_MATRIX(rows, sets[p]->count)));
        h5_write_texts(&w->file, part_paths[p], "names", H5_VECTOR(sets[p]->count), sets[p]->names);
    }
    if (data->has_classes)
        h5_write_text(&w->file, part_paths[PART_TARGETS], "kind", "classes");
    if (grid_size(data->shape))
        write_grid(&w->file, part_paths[PART_FEATURES], data->shape);
    if (data->interleaved)
        h5_write_number(&w->file, part_paths[PART_FEATURES], "interleaved", H5T_STD_I32LE, 1);
    for (size_t p = PART_GROUPS; p < PART_ASSUMED; p++) {
        if (data->store.bytes[p])
            TRY(add_plane(w, 2 * p, part_paths[p], H5T_IEEE_F64LE, vector));
    }
    TRY(add_plane(w, SOURCE_ROW, "/source_row", H5T_STD_I64LE, vector));
    return errand_open(&w->writing, &w->memory, write_batch, w);
}

static void take_row(data_writer *w, examples page, size_t row) {
    batch *b = &w->filling;
    for (size_t p = 0; p < PART_GROUPS; p++) {
        size_t columns = w->columns[p];
        const span *values = (const span *)page.parts[p] + row * columns;
        double *lower = b->planes[2 * p] + b->rows * columns,
               *upper = b->planes[2 * p + 1] + b->rows * columns;
        for (size_t c = 0; c < columns; c++) {
            lower[c] = values[c].lower;
            upper[c] = values[c].upper;
        }
    }
    for (size_t p = PART_GROUPS; p < PART_ASSUMED; p++) {
        if (page.parts[p])
            b->planes[2 * p][b->rows] = ((const double *)page.parts[p])[row];
    }
}

static dinn_status add(void *context, examples page, const bool *usable, size_t first) {
    data_writer *w = context;
    for (size_t row = 0; row < page.rows; row++) {
        if (!usable[row])
            continue;
        take_row(w, page, row);
        w->filling.planes[SOURCE_ROW][w->filling.rows++] = (double)(first + row + 1);
        if (w->filling.rows == w->capacity)
            TRY(hand_over(w));
    }
    return DINN_OK;
}

dinn_status data_writer_open(row_sink *sink, const char *path) {
    data_writer *w;
    KEEP(w, calloc(1, sizeof *w));
    *w = (data_writer){path, .file.id = H5I_INVALID_HID};
    *sink = (row_sink){begin, add, w};
    return DINN_OK;
}

dinn_status data_writer_close(row_sink sink, dinn_status status) {
    data_writer *w = sink.context;
    if (status == DINN_OK)
        status = hand_over(w);
    if (status == DINN_OK)
        status = errand_wait(w->writing);
    status = end_file(w, status);
    free(w);
    return status;
}
