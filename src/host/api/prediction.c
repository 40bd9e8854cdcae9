// The public functions that predict.
#include <stdint.h>
#include <stdlib.h>

#include "backend/backend.h"
#include "base/files.h"
#include "bounds/band.h"
#include "bounds/crew.h"
#include "bounds/predict.h"
#include "data/readings.h"
#include "interval/scope.h"
#include "store/store.h"

static predictor predictor_for(dinn_backend *backend, const dinn_model *model,
                               const dinn_predict_options *options) {
    return (predictor){backend, model,
                       options ? *options : (dinn_predict_options){model->precision}};
}

dinn_status dinn_predict(dinn_prediction **prediction, dinn_backend *backend,
                         const dinn_model *model, const dinn_data *data,
                         const dinn_predict_options *options) {
    LIBRARY_SCOPE;
    predictor p = predictor_for(backend, model, options);
    return predict(prediction, &p, data);
}

dinn_status dinn_predict_to(dinn_totals **totals, const char *path, dinn_backend *backend,
                            const dinn_model *model, const dinn_data *data,
                            const dinn_predict_options *options) {
    LIBRARY_SCOPE;
    predictor p = predictor_for(backend, model, options);
    dinn_totals *found = nullptr;
    output text;
    TRY(output_open(&text, path, false));
    dinn_status status = predict_all(&found, text.file, &p, data, nullptr);
    status = output_close(&text, ferror(text.file) ? output_blame(&text) : status);
    if (status == DINN_OK)
        *totals = found;
    else
        dinn_totals_free(found);
    return status;
}

dinn_status dinn_evaluate(dinn_totals **totals, dinn_backend *backend, const dinn_model *model,
                          const dinn_data *data, const dinn_predict_options *options) {
    LIBRARY_SCOPE;
    predictor p = predictor_for(backend, model, options);
    dinn_recipe *recipe;
    TRY(stored_recipe(&recipe, model, nullptr, 0));
    dinn_status status = predict_all(totals, nullptr, &p, data, recipe);
    dinn_recipe_free(recipe);
    return status;
}

struct dinn_predictor {
    predictor p;
    arena memory, rules_memory;
    reading_rules *rules; // once they have been used
};

static dinn_status set_up(dinn_predictor *kept) {
    const dinn_predict_options *options = &kept->p.options;
    TRY(prediction_check_options(options));
    if (options->attained || options->explain || options->limit_count)
        return BAD_INPUT("only dinn_predict gives attained ranges, shares and verdicts");
    return predictor_keep(&kept->p, &kept->memory);
}

dinn_status dinn_predictor_open(dinn_predictor **opened, dinn_backend *backend,
                                const dinn_model *model, const dinn_predict_options *options) {
    LIBRARY_SCOPE;
    dinn_predictor *kept;
    KEEP(kept, calloc(1, sizeof *kept));
    kept->p = predictor_for(backend, model, options);
    dinn_status status = set_up(kept);
    if (status == DINN_OK)
        *opened = kept;
    else
        dinn_predictor_close(kept);
    return status;
}

void dinn_predictor_close(dinn_predictor *kept) {
    if (kept) {
        arena_free(&kept->rules_memory);
        arena_free(&kept->memory);
    }
    free(kept);
}

static dinn_status open_rules(dinn_predictor *kept, arena *memory) {
    dinn_recipe *recipe;
    data_request request;
    TRY(stored_recipe(&recipe, kept->p.model, nullptr, 0));
    TRY(recipe_free_with(memory, recipe));
    TRY(model_request(&request, recipe, kept->p.model, false));
    return readings_open(&kept->rules, memory, &request);
}

dinn_status dinn_predictor_read(dinn_interval *features, dinn_predictor *kept,
                                const double *readings, size_t rows) {
    LIBRARY_SCOPE;
    if (!kept->rules) {
        arena_free(&kept->rules_memory);
        TRY(open_rules(kept, &kept->rules_memory));
    }
    return readings_convert(features, kept->rules, readings, rows);
}

typedef dinn_status prediction_part(void *out, const predictor *p, const span *features,
                                    size_t rows);

typedef struct {
    char *out;
    size_t item_bytes;
    prediction_part *part;
    const span *features;
} part_job;

static dinn_status predict_run(void *context, const predictor *p, size_t first, size_t rows) {
    const part_job *job = context;
    return job->part(job->out + first * p->model->output.count * job->item_bytes, p,
                     job->features + first * p->model->input.count, rows);
}

static dinn_status predict_part(void *out, size_t item_bytes, prediction_part *part,
                                const predictor *p, const span *features, size_t rows) {
    LIBRARY_SCOPE;
    const scaling *input = &p->model->input;
    for (size_t at = 0; at < rows * input->count; at++) {
        if (!span_is_valid(features[at]))
            return BAD_INPUT("row %zu, feature %s: [%g, %g] is not an interval",
                             at / input->count + 1, input->names[at % input->count],
                             features[at].lower, features[at].upper);
    }
    if (rows == 0)
        return DINN_OK;
    uintptr_t from = (uintptr_t)features, to = (uintptr_t)out;
    if (from < to + rows * p->model->output.count * item_bytes &&
        to < from + rows * input->count * sizeof(span))
        return BAD_INPUT("a predictor's results cannot take the place of its features");
    bool probed = p->backend->probed[p->options.precision];
    part_job job = {out, item_bytes, part, features};
    TRY(crew_share(p, rows, predict_run, &job));
    // What a backend computed before it failed a probe is not to be trusted.
    return probed == p->backend->probed[p->options.precision]
               ? DINN_OK
               : crew_share(p, rows, predict_run, &job);
}

static dinn_status bounds_part(void *out, const predictor *p, const span *features, size_t rows) {
    return forecast_bounds((enclosures){out}, nullptr, p, features, rows);
}

static dinn_status mid_part(void *out, const predictor *p, const span *features, size_t rows) {
    return forecast_middles(out, p, features, rows);
}

static dinn_status band_part(void *out, const predictor *p, const span *features, size_t rows) {
    SCRATCH(memory);
    double *mid;
    TAKE(&memory, mid, rows * p->model->output.count);
    TRY(forecast_middles(mid, p, features, rows));
    return band_predict(out, p, features, mid, rows);
}

dinn_status dinn_predictor_bounds(dinn_interval *out, dinn_predictor *kept,
                                  const dinn_interval *features, size_t rows) {
    return predict_part(out, sizeof *out, bounds_part, &kept->p, features, rows);
}

dinn_status dinn_predictor_mid(double *out, dinn_predictor *kept, const dinn_interval *features,
                               size_t rows) {
    return predict_part(out, sizeof *out, mid_part, &kept->p, features, rows);
}

dinn_status dinn_predictor_band(dinn_interval *out, dinn_predictor *kept,
                                const dinn_interval *features, size_t rows) {
    if (!kept->p.model->band.shape)
        return BAD_INPUT(
            "the model has no band: its recipe had no calibrate stage, or its rows were too few");
    return predict_part(out, sizeof *out, band_part, &kept->p, features, rows);
}
