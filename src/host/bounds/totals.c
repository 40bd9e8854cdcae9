// Predicting a data set page by page, and what that comes to.
#include <stdlib.h>

#include "backend/backend.h"
#include "base/util.h"
#include "bounds/crew.h"
#include "bounds/predict.h"
#include "bounds/score.h"

typedef struct {
    dinn_totals shown;
    arena memory;
} totals_store;

typedef struct {
    totals_store *store;
    predictor p;
    const dinn_data *data;
    FILE *text;
    dinn_widths *widths; // sums, by target
    double *width_counts;
    score_sums *scores; // by set of rows, then by target; or NULL
    row_marks held_out; // NULL unless the model was trained on this data
} totaller;

static void add_widths(totaller *t, const dinn_prediction *p, size_t row) {
    const char *status = p->status[row];
    t->store->shown.bounded +=
        !starts_with(status, STATUS_MISSING) && !starts_with(status, STATUS_UNBOUNDED);
    t->store->shown.outside += starts_with(status, STATUS_OUTSIDE);
    for (size_t target = 0, at = row * p->targets; target < p->targets; target++, at++) {
        if (!isfinite(span_width(p->bounds[at])))
            continue;
        t->width_counts[target]++;
        t->widths[target].width += span_width(p->bounds[at]);
        t->widths[target].parameter_width += p->parameter_width[at];
        t->widths[target].attained_width += p->attained ? span_width(p->attained[at]) : 0;
    }
}

static void add_scores(totaller *t, dinn_rows set, const dinn_prediction *p, examples page,
                       size_t row) {
    score_sums *sums = t->scores + set * p->targets;
    for (size_t target = 0, at = row * p->targets; target < p->targets; target++, at++)
        score_add(&sums[target], forecast_scored(prediction_forecast(p), t->p.model, at),
                  page.targets[at]);
}

static dinn_rows set_of(const totaller *t, size_t row) {
    return marks_have(t->held_out, row)           ? DINN_ROWS_HELD_OUT
           : model_calibrated_on(t->p.model, row) ? DINN_ROWS_CALIBRATION
                                                  : DINN_ROWS_TRAINING;
}

// The names of the first page are the ones that are kept.
static dinn_status add_page(void *context, examples page, size_t first) {
    totaller *t = context;
    dinn_totals *shown = &t->store->shown;
    const bool *probed = &t->p.backend->probed[t->p.options.precision];
    bool trusted = *probed;
    SCRATCH(scratch);
    dinn_prediction p;
    TRY(predict_page(&p, first ? &scratch : &t->store->memory, &t->p, t->data, page));
    if (first && trusted != *probed)
        return FAIL(DINN_FAILED,
                    "the backend failed a probe after %zu rows, which cannot be trusted: %s", first,
                    t->p.backend->note);
    if (first == 0)
        *shown = (dinn_totals){t->data->rows.count,      p.targets,
                               .names = p.names,         .method = p.method,
                               .band_rate = p.band_rate, .band_is_empirical = p.band_is_empirical};
    for (size_t row = 0; row < page.rows; row++) {
        add_widths(t, &p, row);
        if (t->scores)
            add_scores(t, DINN_ROWS_ALL, &p, page, row);
        if (t->scores && t->held_out)
            add_scores(t, set_of(t, first + row), &p, page, row);
    }
    if (t->text)
        prediction_write(t->text, &p, first, t->p.options.precision);
    return t->text && ferror(t->text) ? DINN_FAILED : DINN_OK;
}

static dinn_status take_means(totaller *t) {
    dinn_totals *shown = &t->store->shown;
    size_t targets = shown->targets;
    for (size_t i = 0; i < targets; i++) {
        dinn_widths sum = t->widths[i];
        double count = fmax(t->width_counts[i], 1);
        t->widths[i] = (dinn_widths){sum.width / count, sum.parameter_width / count,
                                     sum.attained_width / count};
    }
    shown->widths = t->widths;
    for (size_t set = 0; t->scores && set < DINN_ROW_SETS; set++) {
        dinn_score *scores;
        TAKE(&t->store->memory, scores, targets + 1);
        score_all(scores, t->scores + set * targets, targets);
        shown->scores[set] = scores;
    }
    return DINN_OK;
}

static dinn_status add_up(totaller *t, const dinn_recipe *recipe) {
    const dinn_model *model = t->p.model;
    size_t targets = model->output.count;
    SCRATCH(scratch);
    TRY(prediction_check(&t->p, t->data));
    if (recipe && t->data->targets.count != targets)
        return BAD_INPUT("%s: it was not read with the model's targets", t->data->path);
    TAKE(&t->store->memory, t->widths, targets);
    TAKE(&scratch, t->width_counts, targets);
    if (recipe)
        TAKE(&scratch, t->scores, DINN_ROW_SETS * targets);
    if (recipe && model_trained_on(model, t->data->digest))
        TRY(data_split(&t->held_out, &scratch, t->data, recipe->data.split, recipe->seed));
    TRY(predictor_keep(&t->p, &scratch));
    TRY(row_set_visit(t->data->rows, WITH_VALUES | 1 << PART_ASSUMED, add_page, t));
    return take_means(t);
}

dinn_status predict_all(dinn_totals **totals, FILE *text, const predictor *p, const dinn_data *data,
                        const dinn_recipe *recipe) {
    totaller t = {nullptr, *p, data, text};
    KEEP(t.store, calloc(1, sizeof *t.store));
    dinn_status status = add_up(&t, recipe);
    if (status == DINN_OK)
        *totals = &t.store->shown;
    else
        dinn_totals_free(&t.store->shown);
    return status;
}

void dinn_totals_free(dinn_totals *totals) {
    totals_store *store = (totals_store *)totals;
    if (store)
        arena_free(&store->memory);
    free(store);
}
