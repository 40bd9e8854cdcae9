#include "train/fingerprints.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/util.h"

// Rounding to float32 hides how the ends were rounded.
static uint64_t hash_midpoints(uint64_t hash, const span *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float middle = (float)span_middle(values[i]) + 0.0F;
        uint32_t bits;
        memcpy(&bits, &middle, sizeof bits);
        hash = random_bits(hash, bits);
    }
    return hash;
}

static double fingerprint(const dinn_model *model, examples e, size_t row) {
    size_t inputs = model->input.count, outputs = model->output.count;
    return (uint32_t)hash_midpoints(hash_midpoints(0, e.features + row * inputs, inputs),
                                    e.targets + row * outputs, outputs);
}

typedef struct {
    const dinn_model *model;
    double *all, highest; // none above that is kept
    size_t count, capacity;
} gatherer;

static void keep_lowest(gatherer *g) {
    size_t count = g->count;
    qsort(g->all, count, sizeof *g->all, compare_doubles);
    g->count = 0;
    for (size_t i = 0; i < count && g->count < MOST_FINGERPRINTS; i++) {
        if (i == 0 || g->all[i] != g->all[i - 1])
            g->all[g->count++] = g->all[i];
    }
    if (g->count == MOST_FINGERPRINTS)
        g->highest = g->all[g->count - 1];
}

static void offer(gatherer *g, double hash) {
    if (g->count == g->capacity)
        keep_lowest(g);
    if (hash <= g->highest)
        g->all[g->count++] = hash;
}

static dinn_status offer_page(void *context, examples page, size_t first) {
    gatherer *g = context;
    for (size_t row = 0; row < page.rows; row++)
        offer(g, fingerprint(g->model, page, row));
    return DINN_OK;
}

dinn_status fingerprints_add(dinn_model *model, row_set rows) {
    training_record *r = &model->record;
    gatherer g = {model, .highest = INFINITY,
                  .capacity =
                      size_min(r->fingerprint_count + rows.count, 2 * (size_t)MOST_FINGERPRINTS)};
    TAKE(&model->memory, g.all, g.capacity);
    for (size_t i = 0; i < r->fingerprint_count; i++)
        offer(&g, r->fingerprints[i]);
    TRY(row_set_visit(rows, WITH_VALUES, offer_page, &g));
    keep_lowest(&g);
    r->fingerprints = g.all;
    r->fingerprint_count = g.count;
    return DINN_OK;
}

familiarity fingerprints_judge(const dinn_model *model, examples page, size_t row) {
    const training_record *r = &model->record;
    double own = fingerprint(model, page, row);
    if (fingerprints_are_partial(model) && own > r->fingerprints[r->fingerprint_count - 1])
        return ROW_PERHAPS_SEEN;
    return bsearch(&own, r->fingerprints, r->fingerprint_count, sizeof own, compare_doubles)
               ? ROW_SEEN
               : ROW_NEW;
}
