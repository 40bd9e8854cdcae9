#include "data/data.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/util.h"

void dinn_data_free(dinn_data *data) {
    if (data) {
        row_store_clear(&data->store);
        arena_free(&data->memory);
    }
    free(data);
}

static void release(void *data) { dinn_data_free(data); }

dinn_status data_free_with(arena *memory, dinn_data *data) {
    return arena_defer(memory, release, data);
}

const char *dinn_data_summary(const dinn_data *data) { return data->summary; }

typedef struct {
    row_store held;
    size_t bytes; // of all rows
} holder;

static dinn_status hold_page(void *context, examples page, size_t first) {
    holder *h = context;
    return row_store_add(&h->held, page, h->bytes);
}

dinn_status data_hold(dinn_data *data) {
    row_store *store = &data->store;
    holder h = {.bytes = store->rows * row_store_bytes(store, WITH_EVERYTHING)};
    if (row_store_is_in_memory(store))
        return DINN_OK;
    memcpy(h.held.bytes, store->bytes, sizeof h.held.bytes);
    dinn_status status = row_set_visit(row_set_all(store), WITH_EVERYTHING, hold_page, &h);
    row_store_clear(status == DINN_OK ? store : &h.held);
    if (status == DINN_OK)
        *store = h.held;
    return status;
}

size_t data_first_missing(const dinn_data *data, examples page, size_t row) {
    size_t inputs = data->features.count, outputs = data->targets.count;
    for (size_t c = 0; c < inputs; c++) {
        if (isnan(page.features[row * inputs + c].lower))
            return c;
    }
    size_t t = 0;
    while (t < outputs && !isnan(page.targets[row * outputs + t].lower))
        t++;
    return inputs + t;
}

const char *data_lack(const dinn_data *data, size_t column) {
    if (column < data->features.count)
        return (data->features.lacks ? data->features.lacks : data->features.names)[column];
    column -= data->features.count;
    return column < data->targets.count ? data->targets.names[column] : nullptr;
}

typedef struct {
    split_settings split;
    uint64_t stream;
    row_marks held_out;
    size_t *shuffled;
} splitter;

// A random split shuffles each page by itself.
static dinn_status split_page(void *context, examples page, size_t first) {
    const splitter *s = context;
    if (s->split.by == SPLIT_RANDOM)
        random_permutation(s->shuffled, page.rows, s->stream + first);
    for (size_t row = 0; row < page.rows; row++) {
        size_t unit = s->split.by == SPLIT_WEEK     ? (size_t)page.weeks[row]
                      : s->split.by == SPLIT_RANDOM ? first + s->shuffled[row]
                                                    : first + row;
        if (split_holds_out(s->split, unit))
            marks_set(s->held_out, first + row);
    }
    return DINN_OK;
}

dinn_status data_split(row_marks *held_out, arena *memory, const dinn_data *data,
                       split_settings split, uint64_t seed) {
    if (split.by == SPLIT_WEEK && !data->store.bytes[PART_WEEKS])
        return BAD_INPUT("%s: data.split.by is week, but no dates were read; name their column in "
                         "data.date",
                         data->path);
    TAKE(memory, *held_out, marks_words(data->rows.count));
    for (size_t row = data->rows.count;
         split.by == SPLIT_LAST && row-- > 0 &&
         row_set_locate(data->rows, row) >= split_boundary(split, data->store.rows);)
        marks_set(*held_out, row);
    if (split.by == SPLIT_NONE || split.by == SPLIT_LAST)
        return DINN_OK;
    SCRATCH(scratch);
    splitter s = {split, random_bits(seed, RANDOM_SPLIT), *held_out};
    TAKE(&scratch, s.shuffled, size_min(data->rows.count, PAGE_ROWS));
    return row_set_visit(data->rows, split.by == SPLIT_WEEK ? WITH_LABELS : 0, split_page, &s);
}
