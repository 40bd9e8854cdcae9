#include "data/row_store.h"

#include <string.h>

#include "base/util.h"

size_t row_store_bytes(const row_store *store, unsigned parts) {
    size_t bytes = 0;
    for (int p = 0; p < PART_COUNT; p++)
        bytes += parts >> p & 1 ? store->bytes[p] : 0;
    return bytes;
}

size_t row_store_rows_in(const row_store *store, unsigned parts, size_t bytes) {
    return size_max(bytes / size_max(row_store_bytes(store, parts), 1), 1);
}

bool row_store_is_in_memory(const row_store *store) {
    return !store->read && !store->spools[PART_FEATURES].file;
}

dinn_status examples_take(examples *e, arena *memory, const row_store *like, unsigned parts,
                          size_t rows) {
    *e = (examples){rows};
    for (int p = 0; p < PART_COUNT; p++) {
        if (parts >> p & 1 && like->bytes[p])
            KEEP(e->parts[p], arena_take(memory, rows, like->bytes[p]));
    }
    return DINN_OK;
}

examples examples_slice(examples e, const row_store *like, size_t first, size_t rows) {
    e.rows = rows;
    for (int p = 0; p < PART_COUNT; p++)
        e.parts[p] = e.parts[p] ? (char *)e.parts[p] + first * like->bytes[p] : nullptr;
    return e;
}

void examples_copy(examples to, examples from, const row_store *like) {
    for (int p = 0; p < PART_COUNT; p++) {
        if (to.parts[p])
            memcpy(to.parts[p], from.parts[p], from.rows * like->bytes[p]);
    }
}

dinn_status row_store_add(row_store *store, examples page, size_t most_in_memory) {
    size_t most_rows = row_store_rows_in(store, WITH_EVERYTHING, most_in_memory);
    for (int p = 0; p < PART_COUNT; p++) {
        store->spools[p].most_in_memory = most_rows * store->bytes[p];
        TRY(spool_add(&store->spools[p], page.parts[p], page.rows * store->bytes[p]));
    }
    store->rows += page.rows;
    return DINN_OK;
}

dinn_status row_store_read(examples into, const row_store *store, size_t first) {
    if (store->read)
        return store->read(into, store->source, first);
    for (int p = 0; p < PART_COUNT; p++) {
        if (into.parts[p])
            TRY(spool_read(into.parts[p], &store->spools[p], first * store->bytes[p],
                           into.rows * store->bytes[p]));
    }
    return DINN_OK;
}

void row_store_clear(row_store *store) {
    for (int p = 0; p < PART_COUNT; p++)
        spool_clear(&store->spools[p]);
    store->rows = 0;
}
