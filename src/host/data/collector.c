#include "data/collector.h"

#include <string.h>

#include "base/random.h"

// Larger numbers could overflow a variance.
constexpr double LARGEST_TRAINING_VALUE = 1e150;

typedef struct {
    dinn_data *data;
    size_t most_in_memory;
    spool usable;  // the whole words of the marks
    uint64_t word; // and the one under way
    uint64_t digests[PART_COUNT];
} collector;

static dinn_status begin(void *context, dinn_data *data) {
    collector *c = context;
    spool_clear(&c->usable);
    *c = (collector){data, c->most_in_memory, {SIZE_MAX}};
    data->too_large = nullptr;
    row_store_clear(&data->store);
    return DINN_OK;
}

// A row's numbers are mixed apart from each other, which lets a processor overlap them.
static uint64_t digest_row(uint64_t digest, const char *numbers, size_t bytes) {
    uint64_t sum = 0;
    for (size_t at = 0; at < bytes; at += sizeof(double)) {
        uint64_t bits;
        memcpy(&bits, numbers + at, sizeof bits);
        sum += random_scramble((bits << 1 ? bits : 0) +
                               (at + 1) * RANDOM_STRIDE); // both zeros count alike
    }
    return random_scramble(digest + sum);
}

static dinn_status check_sizes(dinn_data *data, const column_set *columns, const span *values,
                               size_t row, size_t first) {
    for (size_t c = 0; c < columns->count && !data->too_large; c++) {
        span x = values[row * columns->count + c];
        if (x.lower < -LARGEST_TRAINING_VALUE || x.upper > LARGEST_TRAINING_VALUE)
            KEEP(data->too_large,
                 arena_print(&data->memory,
                             "%s: data row %zu, column %s: [%g, %g] is too large to train on",
                             data->path, first + row + 1, columns->names[c], x.lower, x.upper));
    }
    return DINN_OK;
}

static dinn_status add(void *context, examples page, const bool *usable, size_t first) {
    collector *c = context;
    dinn_data *data = c->data;
    for (size_t row = 0; row < page.rows; row++) {
        c->word |= (uint64_t)usable[row] << (first + row) % 64;
        if ((first + row) % 64 == 63) {
            TRY(spool_add(&c->usable, &c->word, sizeof c->word));
            c->word = 0;
        }
        if (!usable[row] || !page.targets)
            continue;
        for (int p = 0; p < PART_ASSUMED; p++) {
            size_t bytes = data->store.bytes[p];
            if (bytes)
                c->digests[p] =
                    digest_row(c->digests[p], (char *)page.parts[p] + row * bytes, bytes);
        }
        TRY(check_sizes(data, &data->features, page.features, row, first));
        TRY(check_sizes(data, &data->targets, page.targets, row, first));
    }
    return data->store.read ? DINN_OK : row_store_add(&data->store, page, c->most_in_memory);
}

dinn_status collector_open(row_sink *sink, dinn_data *data, size_t most_in_memory) {
    collector *c;
    TAKE(&data->memory, c, 1);
    c->most_in_memory = most_in_memory;
    *sink = (row_sink){begin, add, c};
    return arena_defer(&data->memory, spool_clear, &c->usable);
}

dinn_status collector_end(row_sink sink) {
    collector *c = sink.context;
    dinn_data *data = c->data;
    TRY(spool_add(&c->usable, &c->word, sizeof c->word));
    data->group_digest = c->digests[PART_GROUPS];
    c->digests[PART_GROUPS] = 0;
    data->digest = hash_bytes(0, c->digests, sizeof c->digests);
    return row_set_of(&data->rows, &data->memory, &data->store, (const uint64_t *)c->usable.bytes);
}
