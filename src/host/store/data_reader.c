#include <pthread.h>
#include <string.h>

#include "base/spelling.h"
#include "base/util.h"
#include "store/data_file.h"
#include "store/stem_file.h"

enum {
    READ_NUMBERS = 1 << 15,
    // Training reads short runs of rows from anywhere, and each costs whole chunks.
    LARGEST_STREAMED_CHUNK = 1 << 17
};

// The arrays of one part of the rows. Labels have only the first.
typedef struct {
    h5_array ends[2];
    const char **names; // of all its columns
    size_t count, *picked;
} stored_part;

typedef struct {
    h5_file file;
    pthread_mutex_t in_use;
    h5_stamp opened;
    stored_part parts[PART_ASSUMED];
    size_t rows, most_rows; // in the file; that are read at once
    double *ends[2];
} data_reader;

static void close_reader(void *context) {
    data_reader *r = context;
    for (size_t i = 0; i < 2 * COUNT_OF(r->parts); i++)
        h5_close_array(&r->parts[i / 2].ends[i % 2]);
    h5_close(&r->file);
}

static void read_intervals(span *values, data_reader *r, int index, size_t first, size_t rows) {
    const stored_part *part = &r->parts[index];
    size_t columns = part->ends[0].shape.columns;
    for (size_t end = 0; end < 2; end++)
        h5_read_rows(r->ends[end], &r->file, &part->ends[end], first, rows);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < part->count; i++) {
            size_t at = row * columns + part->picked[i];
            span x = {r->ends[0][at], r->ends[1][at]};
            if (!span_is_valid(x) && !isnan(x.lower) && !isnan(x.upper))
                h5_reject(&r->file, "%s, row %zu, column %s: [%g, %g] is not an interval",
                          part_paths[index], first + row + 1, part->names[part->picked[i]], x.lower,
                          x.upper);
            *values++ = span_is_valid(x) ? x : MISSING_SPAN;
        }
    }
}

static void read_labels(double *numbers, data_reader *r, int index, size_t first, size_t rows) {
    const char *name = part_paths[index];
    h5_read_rows(numbers, &r->file, &r->parts[index].ends[0], first, rows);
    for (size_t row = 0; row < rows; row++) {
        if (numbers[row] < 0 || numbers[row] > 1e9)
            h5_reject(&r->file, "%s, row %zu: %g is not a %s", name, first + row + 1, numbers[row],
                      name + 1);
    }
}

// A failure does not stick, since its message belongs to the thread that met it.
static dinn_status read_rows(examples into, void *source, size_t first) {
    data_reader *r = source;
    pthread_mutex_lock(&r->in_use);
    r->file.status = DINN_OK;
    for (int p = 0; p < PART_ASSUMED; p++) {
        if (into.parts[p] && p >= PART_GROUPS)
            read_labels(into.parts[p], r, p, first, into.rows);
        for (size_t done = 0; into.parts[p] && p < PART_GROUPS && done < into.rows;
             done += r->most_rows)
            read_intervals((span *)into.parts[p] + done * r->parts[p].count, r, p, first + done,
                           size_min(r->most_rows, into.rows - done));
    }
    // What has been cut off reads as zeros, which pass every check.
    h5_stamp now = h5_stamp_of(&r->file);
    dinn_status status = memcmp(&now, &r->opened, sizeof now) == 0
                             ? r->file.status
                             : BAD_INPUT("%s: it was written to while it was in use", r->file.path);
    pthread_mutex_unlock(&r->in_use);
    return status;
}

static dinn_status find_column(size_t *column, const data_reader *r, int index, recipe_name name) {
    const stored_part *part = &r->parts[index];
    size_t count = part->ends[0].shape.columns;
    *column = name_index(part->names, count, name.text);
    return *column < count ? DINN_OK
                           : BAD_INPUT("%s: %s has no column '%s' (wanted by %s)%s", r->file.path,
                                       part_paths[index], name.text, name.place,
                                       suggest(name.text, part->names, count).text);
}

// Takes the columns that are wanted, in the order wanted; with none, all but those to ignore.
static dinn_status open_columns(column_set *set, data_reader *r, int index, name_list wanted,
                                name_list ignore) {
    h5_file *file = &r->file;
    stored_part *part = &r->parts[index];
    const char *group = part_paths[index];
    for (size_t end = 0; end < 2; end++) {
        part->ends[end] = h5_open_array(file, h5_member(group, end_names[end]).text, 2);
        h5_expect_shape(file, &part->ends[end], H5_MATRIX(r->rows, part->ends[0].shape.columns));
    }
    size_t columns = part->ends[0].shape.columns;
    part->names = h5_read_texts(file, group, "names", columns);
    TRY(file->status);
    TAKE(file->memory, part->picked, size_max(columns, wanted.count));
    for (size_t i = 0, unused; i < ignore.count && wanted.count == 0; i++)
        TRY(find_column(&unused, r, index, ignore.items[i]));
    for (size_t c = 0; c < columns && wanted.count == 0; c++) {
        if (!name_list_has(ignore, part->names[c]))
            part->picked[part->count++] = c;
    }
    for (size_t i = 0; i < wanted.count; i++)
        TRY(find_column(&part->picked[part->count++], r, index, wanted.items[i]));
    if (part->count == 0)
        return BAD_INPUT("%s: no column is left to be a feature", file->path);
    set->count = part->count;
    TAKE(file->memory, set->names, set->count);
    for (size_t i = 0; i < set->count; i++)
        set->names[i] = part->names[part->picked[i]];
    return DINN_OK;
}

static dinn_status open_parts(data_reader *r, dinn_data *data, const data_request *request) {
    h5_file *file = &r->file;
    if (h5_holds_model(file))
        h5_reject(file, "this is a model, where data is expected");
    r->rows = h5_measure(file, "/features/lower", 2).shape.rows;
    TRY(open_columns(&data->features, r, PART_FEATURES, request->features,
                     request->settings->ignore));
    if (request->with_targets)
        TRY(open_columns(&data->targets, r, PART_TARGETS, request->targets, (name_list){0}));
    data->has_classes = request->with_targets &&
                        h5_has_kind(file, part_paths[PART_TARGETS], "classes") &&
                        data->targets.count == r->parts[PART_TARGETS].ends[0].shape.columns;
    if (h5_has_attribute(file, part_paths[PART_FEATURES], "channels"))
        data->shape = read_grid(file, part_paths[PART_FEATURES]);
    data->interleaved = h5_has_attribute(file, part_paths[PART_FEATURES], "interleaved");
    for (size_t c = 0; c < data->features.count && request->for_training; c++) {
        if (name_list_has(request->settings->categorical, data->features.names[c]))
            h5_reject(file, "'%s' is a numeric feature here; categories need a text table",
                      data->features.names[c]);
    }
    for (int p = PART_GROUPS; p < PART_ASSUMED; p++) {
        if (!h5_has(file, part_paths[p]))
            continue;
        r->parts[p].ends[0] = h5_open_array(file, part_paths[p], 1);
        h5_expect_shape(file, &r->parts[p].ends[0], H5_VECTOR(r->rows));
        data->store.bytes[p] = sizeof(double);
    }
    if (request->settings->group.text && request->for_training && !data->store.bytes[PART_GROUPS])
        h5_reject(file, "it has no /group, which data.group asks for");
    TRY(file->status);
    size_t widest = size_max(r->parts[PART_FEATURES].ends[0].shape.columns,
                             r->parts[PART_TARGETS].ends[0].shape.columns);
    r->most_rows = divide_up(READ_NUMBERS, widest);
    for (size_t end = 0; end < 2; end++)
        TAKE(file->memory, r->ends[end], r->most_rows * widest);
    return DINN_OK;
}

static bool has_large_chunks(const data_reader *r) {
    bool large = false;
    for (size_t i = 0; i < 2 * COUNT_OF(r->parts); i++) {
        const h5_array *a = &r->parts[i / 2].ends[i % 2];
        large = large || (a->chunk_rows > 1 &&
                          a->chunk_rows * a->shape.columns * a->bytes > LARGEST_STREAMED_CHUNK);
    }
    return large;
}

static dinn_status stay_if_large(dinn_data *data, data_reader *r, const data_request *request) {
    if (r->rows <= row_store_rows_in(&data->store, WITH_EVERYTHING, HELD_BYTES))
        return DINN_OK;
    if (request->for_training && has_large_chunks(r))
        return DATA_NOTE(data, "  its chunks are too large to shuffle, so it is copied to a "
                               "scratch file; `dinn prepare` writes small ones");
    data->store.rows = r->rows;
    data->store.read = read_rows;
    data->store.source = r;
    return DINN_OK;
}

dinn_status data_from_file(intake *in, bool may_stay) {
    dinn_data *data = in->data;
    const data_settings *settings = in->request->settings;
    data_reader *r;
    TAKE(&data->memory, r, 1);
    *r = (data_reader){h5_open(data->path, &data->memory), PTHREAD_MUTEX_INITIALIZER};
    TRY(arena_defer(&data->memory, close_reader, r));
    r->opened = h5_stamp_of(&r->file);
    TRY(open_parts(r, data, in->request));
    TRY(DATA_NOTE(data, "%s: %zu rows", data->path, r->rows));
    if (settings->rule_count || settings->limit_count)
        TRY(DATA_NOTE(data, "  a data set has its own intervals, so data.uncertainty and "
                            "data.limits are not applied"));
    TRY(intake_begin(in));
    if (may_stay)
        TRY(stay_if_large(data, r, in->request));
    while (in->rows < r->rows) {
        examples page =
            examples_slice(in->page, &data->store, 0, size_min(in->page.rows, r->rows - in->rows));
        TRY(read_rows(page, r, in->rows));
        TRY(intake_add(in, page.rows));
    }
    if (!data->store.read)
        close_reader(r);
    return DINN_OK;
}
