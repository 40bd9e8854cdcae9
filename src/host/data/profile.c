#include "data/profile.h"

typedef struct {
    row_profile profile;
    row_set rows;
    void (*add)(column_profile *column, span x, double rows);
} profiler;

// The mean is summed as an offset from the first value, so that a constant column has no variance.
static void add_to_means(column_profile *c, span x, double rows) {
    if (c->present++ == 0) {
        c->first = span_middle(x);
        c->hull = x;
    }
    c->hull.lower = x.lower < c->hull.lower ? x.lower : c->hull.lower;
    c->hull.upper = x.upper > c->hull.upper ? x.upper : c->hull.upper;
    c->mean += (span_middle(x) - c->first) / rows;
    c->radius += span_width(x) / 2 / rows;
    c->uncertain = c->uncertain || !span_is_reading(x);
}

static void add_to_variance(column_profile *c, span x, double rows) {
    double deviation = span_middle(x) - c->mean;
    c->variance += deviation * deviation / rows;
}

static dinn_status add_page(void *context, examples page, size_t first) {
    const profiler *p = context;
    for (int part = PART_FEATURES; part <= PART_TARGETS; part++) {
        size_t columns = row_store_columns(p->rows.store, part);
        const span *x = page.parts[part];
        for (size_t row = 0; row < page.rows; row++) {
            for (size_t c = 0; c < columns; c++, x++) {
                if (!isnan(x->lower))
                    p->add(&p->profile.parts[part][c], *x, (double)p->rows.count);
            }
        }
    }
    return DINN_OK;
}

dinn_status profile_rows(row_profile *profile, arena *memory, row_set rows) {
    for (int part = PART_FEATURES; part <= PART_TARGETS; part++)
        TAKE(memory, profile->parts[part], row_store_columns(rows.store, part));
    TRY(row_set_visit(rows, WITH_VALUES, add_page, &(profiler){*profile, rows, add_to_means}));
    for (int part = PART_FEATURES; part <= PART_TARGETS; part++) {
        for (size_t i = 0; i < row_store_columns(rows.store, part); i++) {
            column_profile *c = &profile->parts[part][i];
            c->mean += c->first;
            c->radius *= (double)rows.count / (double)c->present;
            c->hull = c->present ? c->hull : MISSING_SPAN;
        }
    }
    return row_set_visit(rows, WITH_VALUES, add_page, &(profiler){*profile, rows, add_to_variance});
}
