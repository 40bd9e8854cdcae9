#include "data/readings.h"

#include "base/util.h"
#include "data/conversion.h"

struct reading_rules {
    data_request request;
    dinn_data data;
    intake in;
    dinn_column *columns;
    conversion c;
};

static void close_rules(void *context) {
    reading_rules *r = context;
    arena_free(&r->c.scratch);
    arena_free(&r->in.memory);
    arena_free(&r->data.memory);
}

static dinn_status keep_nothing(void *context, dinn_data *data) { return DINN_OK; }

dinn_status readings_open(reading_rules **opened, arena *memory, const data_request *request) {
    static const double any;
    reading_rules *r;
    name_list wanted, features = request->features;
    if (request->settings->window.length)
        return BAD_INPUT("the model cuts its windows from a table, so it needs dinn_data_copy_for");
    TAKE(memory, r, 1);
    TAKE(memory, r->columns, features.count);
    TRY(arena_defer(memory, close_rules, r));
    for (size_t i = 0; i < features.count; i++)
        r->columns[i] = (dinn_column){features.items[i].text, &any, .stride = features.count};
    r->request = *request;
    r->in = (intake){&r->data, &r->request, {keep_nothing}};
    conversion *c = &r->c;
    *c = (conversion){&r->in, &r->data, request->settings};
    TRY(headings_wanted(&wanted, &c->scratch, request));
    TRY(table_open_arrays(&c->t, &c->scratch, "the readings",
                          &(dinn_table){1, features.count, r->columns}));
    TRY(survey_open(&c->found, &c->scratch, &c->t, &r->request, wanted));
    TRY(conversion_begin(c));
    *opened = r;
    return DINN_OK;
}

dinn_status readings_convert(span *features, reading_rules *r, const double *readings,
                             size_t rows) {
    size_t count = r->request.features.count;
    examples *page = &r->in.page;
    for (size_t i = 0; i < count; i++)
        r->columns[i].numbers = readings + i;
    for (size_t first = 0; first < rows; first += page->rows) {
        page->features = features + first * count;
        TRY(conversion_rows(&r->c, first, size_min(page->rows, rows - first)));
    }
    return DINN_OK;
}
