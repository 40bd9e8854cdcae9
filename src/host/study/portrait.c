#include "study/portrait.h"

#include "base/util.h"
#include "store/store.h"
#include "study/assessment.h"
#include "train/rows.h"
#include "train/stage.h"

enum { MOST_CURVE_POINTS = 2000, LAYER_ROWS = 256 };

void portray_claims(json_t *result, const dinn_model *model) {
    const training_record *r = &model->record;
    const model_band *b = &model->band;
    json_t *band = !b->shape
                       ? nullptr
                       : json_pack("{sf sb}", "rate", b->rate, "empirical", b->kind == BAND_POOLED);
    json_auto_t *claims =
        json_pack("{ss ss ss ss so*}", "model_kind", model_kind_names[kind_of_model(model)],
                  "guarantees", *r->guarantees ? r->guarantees : "enclosure", "basis", r->basis,
                  "outcome", r->outcome, "band", band);
    json_object_update(result, claims);
}

void portray_curve(json_t *result, const dinn_model *model, const dinn_recipe *recipe) {
    static const struct {
        const char *name;
        size_t column;
    } columns[] = {{"epoch", HISTORY_EPOCH},
                   {"loss_lower", HISTORY_LOSS_LOWER},
                   {"loss_upper", HISTORY_LOSS_UPPER}};
    const training_record *r = &model->record;
    if (r->epochs == 0)
        return;
    size_t last = r->epochs - 1, first = last;
    double stage = r->history[HISTORY_STAGE][last];
    while (first > 0 && r->history[HISTORY_STAGE][first - 1] == stage)
        first--;
    // Epoch 0 has no loss. Thinning counts from the last epoch, where a blow-up shows.
    size_t stride = size_max(divide_up(last - first, MOST_CURVE_POINTS), 1),
           count = divide_up(last - first, stride);
    if (count == 0 || !(1 <= stage && stage <= (double)recipe->stage_count))
        return;
    const stage_settings *settings = &recipe->stages[(size_t)stage - 1];
    json_t *curve = json_pack("{ss ss sb}", "stage", stage_names[settings->kind], "optimizer",
                              optimizer_names[settings->optimizer], "blew_up",
                              strstr(r->outcome, UP_IN_EPOCH) != nullptr);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        json_object_set_new(
            curve, columns[i].name,
            numbers_json(r->history[columns[i].column] + last - (count - 1) * stride, count,
                         stride));
    json_object_set_new(result, "curve", curve);
}

dinn_status portray_layers(json_t *result, const predictor *p, row_set rows) {
    SCRATCH(memory);
    size_t count = p->model->layer_count + 1;
    examples sample;
    double *widths;
    if (p->model->process)
        return DINN_OK;
    TAKE(&memory, widths, 2 * count);
    TRY(row_set_sample(&sample, &memory, rows, LAYER_ROWS));
    TRY(layer_widths(widths, widths + count, p, sample.features, sample.rows));
    json_object_set_new(result, "layer_widths",
                        json_pack("{so so}", "box", numbers_json(widths, count, 1), "affine",
                                  numbers_json(widths + count, count, 1)));
    return DINN_OK;
}

// Of data that it was trained on, the rows that had the least say in the model.
static dinn_status choose_scored_rows(row_set *rows, json_t *entry, arena *memory,
                                      const dinn_model *model, const dinn_recipe *recipe,
                                      const dinn_data *data) {
    bool same = model_trained_on(model, data->digest), splits = recipe->data.split.by != SPLIT_NONE;
    row_marks marks;
    size_t seen = 0;
    *rows = data->rows;
    if (same) {
        TRY(data_split(&marks, memory, data, recipe->data.split, recipe->seed));
        for (size_t row = 0; !splits && row < data->rows.count; row++) {
            if (model_calibrated_on(model, row))
                marks_set(marks, row);
        }
        TRY(row_set_pick(rows, memory, data->rows, marks, true));
    }
    if (!same || (splits && recipe->model.from.text))
        TRY(count_seen_rows(&seen, model, data, *rows));
    const char *label = seen           ? "rows, some of which or of whose groups it was trained on"
                        : !same        ? "other rows"
                        : !rows->count ? "training rows, which flatter it"
                        : splits       ? "held-out rows"
                                       : "calibration rows, which its band was fitted to";
    *rows = rows->count ? *rows : data->rows;
    json_object_set_new(entry, "scored_on", json_sprintf("%zu %s", rows->count, label));
    return DINN_OK;
}

dinn_status portray_scores(json_t *entry, const predictor *p, dinn_recipe *recipe, const char *path,
                           const dinn_study_options *options) {
    SCRATCH(memory);
    dinn_data *data;
    row_set rows;
    assessment found;
    TRY(data_load_for(&data, recipe, p->model, path, nullptr, true));
    TRY(data_free_with(&memory, data));
    TRY(choose_scored_rows(&rows, entry, &memory, p->model, recipe, data));
    TRY(assessment_open(&found, &memory, data, options));
    TRY(assessment_add(&found, p, rows));
    TRY(assessment_write(entry, &found));
    return portray_layers(entry, p, rows);
}
