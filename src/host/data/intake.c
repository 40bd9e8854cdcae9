#include "data/intake.h"

enum { PAGE_BYTES = 256 << 10 };

dinn_status intake_begin(intake *in) {
    dinn_data *data = in->data;
    row_store *store = &data->store;
    store->bytes[PART_FEATURES] = data->features.count * sizeof(span);
    store->bytes[PART_TARGETS] = data->targets.count * sizeof(span);
    in->rows = in->kept = 0;
    TRY(examples_take(&in->page, &in->memory, store, WITH_EVERYTHING,
                      row_store_rows_in(store, WITH_EVERYTHING, PAGE_BYTES)));
    TAKE(&in->memory, in->usable, in->page.rows);
    TAKE(&in->memory, in->dropped, data->features.count + data->targets.count + 1);
    return in->sink.begin(in->sink.context, data);
}

dinn_status intake_add(intake *in, size_t rows) {
    examples page = examples_slice(in->page, &in->data->store, 0, rows);
    size_t columns = in->data->features.count + in->data->targets.count;
    bool needs_week = in->request->settings->split.by == SPLIT_WEEK && page.weeks;
    for (size_t row = 0; row < rows; row++) {
        size_t missing =
            in->request->with_targets ? data_first_missing(in->data, page, row) : columns;
        bool lacks = missing < columns || (needs_week && isnan(page.weeks[row]));
        in->usable[row] = !lacks || !in->request->with_targets;
        in->kept += in->usable[row];
        in->dropped[missing] += !in->usable[row];
    }
    in->rows += rows;
    return in->sink.add(in->sink.context, page, in->usable, in->rows - rows);
}

dinn_status intake_end(const intake *in) {
    dinn_data *data = in->data;
    size_t columns = data->features.count + data->targets.count, worst = 0;
    if (!in->request->with_targets)
        return DINN_OK;
    for (size_t i = 0; i <= columns; i++) {
        if (i + 1 < columns && data_lack(data, i) == data_lack(data, i + 1)) { // a window's steps
            in->dropped[i + 1] += in->dropped[i];
            in->dropped[i] = 0;
        }
        if (in->dropped[i])
            TRY(DATA_NOTE(data, "  left out %zu rows with no %s", in->dropped[i],
                          i < columns ? data_lack(data, i) : "date"));
        worst = in->dropped[i] > in->dropped[worst] ? i : worst;
    }
    if (in->kept == 0)
        return BAD_INPUT("%s: no usable rows: %zu of %zu lack %s", data->path, in->dropped[worst],
                         in->rows, worst < columns ? data_lack(data, worst) : "a date");
    return DATA_NOTE(data, "  %zu usable rows; features: %zu, targets: %zu", in->kept,
                     data->features.count, data->targets.count);
}
