#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"
#include "data/from_table.h"
#include "store/h5.h"
#include "store/store.h"

typedef struct {
    const char *group, *lower, *upper;
} column_group;

static const column_group feature_group = {"/features", "/features/lower", "/features/upper"};
static const column_group target_group = {"/targets", "/targets/lower", "/targets/upper"};

static void write_columns(h5_file *file, column_group g, const column_set *set, size_t rows) {
    if (set->count == 0)
        return;
    h5_shape shape = H5_MATRIX(rows, set->count);
    h5_write(file, g.lower, H5T_IEEE_F64LE, shape, (const double *)set->values, 2);
    h5_write(file, g.upper, H5T_IEEE_F64LE, shape, (const double *)set->values + 1, 2);
    h5_write_texts(file, g.group, "names", H5_VECTOR(set->count), set->names);
}

dinn_status data_save(const dinn_data *data, const char *path) {
    h5_file file = h5_create(path);
    write_columns(&file, feature_group, &data->features, data->rows);
    write_columns(&file, target_group, &data->targets, data->rows);
    h5_write(&file, "/source_row", H5T_STD_I64LE, H5_VECTOR(data->rows), data->source_row, 1);
    if (data->week)
        h5_write(&file, "/week", H5T_IEEE_F64LE, H5_VECTOR(data->rows), data->week, 1);
    if (data->group)
        h5_write(&file, "/group", H5T_IEEE_F64LE, H5_VECTOR(data->rows), data->group, 1);
    return h5_save(&file);
}

static dinn_status read_group(column_set *set, h5_file *file, column_group g, size_t rows) {
    size_t bytes;
    set->count = h5_measure(file, g.lower, 2, &bytes).columns;
    TAKE(file->memory, set->values, rows * set->count);
    h5_read((double *)set->values, file, g.lower, H5_MATRIX(rows, set->count), 2);
    h5_read((double *)set->values + 1, file, g.upper, H5_MATRIX(rows, set->count), 2);
    set->names = h5_read_texts(file, g.group, "names", set->count);
    for (size_t at = 0; file->status == DINN_OK && at < rows * set->count; at++) {
        span x = set->values[at];
        if (isnan(x.lower) || isnan(x.upper))
            set->values[at] = MISSING_SPAN;
        else if (!span_is_valid(x))
            h5_reject(file, "%s, row %zu, column %s: [%g, %g] is not an interval", g.group,
                      at / set->count + 1, set->names[at % set->count], x.lower, x.upper);
    }
    return file->status;
}

// Keeps the columns that are wanted, in the order wanted.
static dinn_status pick_columns(column_set *set, h5_file *file, column_group g, name_list wanted,
                                name_list ignore, size_t rows) {
    column_set all = {0};
    TRY(read_group(&all, file, g, rows));
    *set = all;
    if (wanted.count == 0 && ignore.count == 0)
        return DINN_OK;
    if (wanted.count == 0) {
        TAKE(file->memory, wanted.items, all.count);
        for (size_t c = 0; c < all.count; c++) {
            if (!name_list_has(ignore, all.names[c]))
                wanted.items[wanted.count++].text = all.names[c];
        }
    }
    if (wanted.count == 0)
        return BAD_INPUT("%s: no column is left to be a feature", file->path);
    set->count = wanted.count;
    TAKE(file->memory, set->names, wanted.count);
    TAKE(file->memory, set->values, rows * wanted.count);
    for (size_t i = 0; i < wanted.count; i++) {
        size_t c = 0;
        while (c < all.count && strcmp(all.names[c], wanted.items[i].text) != 0)
            c++;
        if (c == all.count)
            return BAD_INPUT("%s: %s has no column '%s' (wanted by %s)%s", file->path, g.group,
                             wanted.items[i].text, wanted.items[i].place,
                             suggest(wanted.items[i].text, all.names, all.count).text);
        set->names[i] = all.names[c];
        for (size_t row = 0; row < rows; row++)
            set->values[row * wanted.count + i] = all.values[row * all.count + c];
    }
    return DINN_OK;
}

static dinn_status read_numbering(double **numbers, h5_file *file, const char *name, size_t rows) {
    if (!h5_has(file, name))
        return DINN_OK;
    TAKE(file->memory, *numbers, rows);
    h5_read(*numbers, file, name, H5_VECTOR(rows), 1);
    for (size_t row = 0; row < rows; row++) {
        if ((*numbers)[row] < 0 || (*numbers)[row] > 1e9)
            h5_reject(file, "%s, row %zu: %g is not a %s", name, row + 1, (*numbers)[row],
                      name + 1);
    }
    return DINN_OK;
}

static dinn_status read_data(dinn_data *data, h5_file *file, const data_request *request) {
    size_t bytes;
    if (h5_has(file, "/layers"))
        h5_reject(file, "this is a model, where data is expected");
    data->rows = h5_measure(file, feature_group.lower, 2, &bytes).rows;
    TRY(pick_columns(&data->features, file, feature_group, request->features,
                     request->settings->ignore, data->rows));
    if (request->with_targets)
        TRY(pick_columns(&data->targets, file, target_group, request->targets, (name_list){0},
                         data->rows));
    for (size_t c = 0; c < data->features.count && request->for_training; c++) {
        if (name_list_has(request->settings->categorical, data->features.names[c]))
            h5_reject(file, "'%s' is a numeric feature here; categories need a text table",
                      data->features.names[c]);
    }
    TRY(read_numbering(&data->week, file, "/week", data->rows));
    TRY(read_numbering(&data->group, file, "/group", data->rows));
    if (request->settings->group.text && request->for_training && !data->group)
        h5_reject(file, "it has no /group, which data.group asks for");
    TRY(file->status);
    TRY(DATA_NOTE(data, "%s: %zu rows", data->path, data->rows));
    if (request->settings->rule_count || request->settings->limit_count)
        TRY(DATA_NOTE(data, "  a data set has its own intervals, so data.uncertainty and "
                            "data.limits are not applied"));
    return DINN_OK;
}

static dinn_status fill(dinn_data *data, const char *path, const data_request *request) {
    path = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    *data = (dinn_data){.summary = "", .date_order = request->settings->date_order};
    KEEP(data->path, arena_print(&data->memory, "%s", path));
    if (h5_is_hdf5(path)) {
        h5_file file = h5_open(path, &data->memory);
        file.status = read_data(data, &file, request);
        TRY(h5_close(&file));
    } else {
        TRY(data_from_table(data, request));
    }
    TAKE(&data->memory, data->source_row, data->rows);
    for (size_t row = 0; row < data->rows; row++)
        data->source_row[row] = (double)(row + 1);
    bool by_week = request->settings->split.by == SPLIT_WEEK;
    return request->with_targets ? data_keep_complete(data, by_week) : DINN_OK;
}

dinn_status data_load(dinn_data **data, const char *path, const data_request *request) {
    dinn_data *loaded;
    KEEP(loaded, calloc(1, sizeof *loaded));
    dinn_status status = fill(loaded, path, request);
    if (status == DINN_OK)
        *data = loaded;
    else
        dinn_data_free(loaded);
    return status;
}
