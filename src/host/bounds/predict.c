// A prediction of a data set: the forecast of its complete rows, and every row's status.
#include "bounds/predict.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "backend/backend.h"
#include "bounds/forecast.h"
#include "bounds/limit.h"

typedef struct {
    predictor p;
    const dinn_data *data;
    prediction_store *store;
    arena scratch;
} prediction_job;

static dinn_status copy_names(const char *const **to, arena *memory, const char *const *from,
                              size_t count) {
    const char **names;
    TAKE(memory, names, count);
    for (size_t i = 0; i < count; i++)
        KEEP(names[i], arena_print(memory, "%s", from[i]));
    *to = names;
    return DINN_OK;
}

static void copy_row(void *to, size_t row, const void *from, size_t index, size_t bytes) {
    if (to)
        memcpy((char *)to + row * bytes, (const char *)from + index * bytes, bytes);
}

static dinn_status forecast_complete_rows(forecast all, prediction_job *job) {
    const dinn_data *data = job->data;
    dinn_backend *backend = job->p.backend;
    row_set rows = {0};
    span *features;
    forecast some;
    TAKE(&job->scratch, rows.rows, data->rows);
    for (size_t row = 0; row < data->rows; row++) {
        if (!data_missing_column(data, row))
            rows.rows[rows.count++] = row;
    }
    if (rows.count == 0)
        return DINN_OK;
    TRY(data_select(&features, &job->scratch, &data->features, rows));
    TRY(forecast_take(&some, &job->scratch, &job->p, rows.count));
    bool probed = backend->probed[job->p.options.precision];
    TRY(forecast_fill(some, &job->p, features, rows.count));
    // What a backend computed before it failed a probe is not to be trusted.
    if (probed != backend->probed[job->p.options.precision])
        TRY(forecast_fill(some, &job->p, features, rows.count));
    size_t number = job->p.model->output.count * sizeof(double);
    for (size_t i = 0; i < rows.count; i++) {
        copy_row(all.mid, rows.rows[i], some.mid, i, number);
        copy_row(all.parameter_width, rows.rows[i], some.parameter_width, i, number);
        copy_row(all.shares, rows.rows[i], some.shares, i, number * data->features.count);
        copy_row(all.bounds, rows.rows[i], some.bounds, i, 2 * number);
        copy_row(all.band, rows.rows[i], some.band, i, 2 * number);
        copy_row(all.attained, rows.rows[i], some.attained, i, 2 * number);
    }
    return DINN_OK;
}

// The first feature whose middle lies outside all that training saw, or NULL.
static const char *unseen_feature(const dinn_model *model, const span *row) {
    for (size_t i = 0; model->seen && i < model->input.count; i++) {
        double middle = span_middle(row[i]);
        if (middle < model->seen[i].lower || middle > model->seen[i].upper)
            return model->input.names[i];
    }
    return NULL;
}

static dinn_status row_status(const char **status, const prediction_job *job, const span *bounds,
                              size_t row) {
    const dinn_model *model = job->p.model;
    const char *missing = data_missing_column(job->data, row);
    const char *assumed = job->data->assumed ? job->data->assumed[row] : NULL;
    *status = "ok";
    for (size_t t = 0; t < model->output.count; t++)
        *status =
            isfinite(span_magnitude(bounds[row * model->output.count + t])) ? *status : "unbounded";
    const char *format = missing   ? "missing %s"
                         : assumed ? "assumed the range of %s"
                                   : "outside the training range of %s";
    const char *column = missing;
    if (!missing && strcmp(*status, "ok") == 0)
        column = assumed
                     ? assumed
                     : unseen_feature(model, job->data->features.values + row * model->input.count);
    if (column)
        KEEP(*status, arena_print(&job->store->memory, format, column));
    return DINN_OK;
}

static dinn_status fill(prediction_job *job) {
    static const char *const methods[] = {
        [DINN_METHOD_BOX] = "box", [DINN_METHOD_AFFINE] = "affine", [DINN_METHOD_TIGHT] = "tight"};
    const dinn_model *model = job->p.model;
    const dinn_predict_options *options = &job->p.options;
    arena *memory = &job->store->memory;
    size_t rows = job->data->rows, targets = model->output.count, count = options->limit_count;
    const char **status, **verdicts;
    limit *limits;
    forecast f;
    TAKE(&job->scratch, limits, count);
    for (size_t i = 0; i < count; i++)
        TRY(limit_read(&limits[i], &job->scratch, &model->output, options->limits[i]));
    TAKE(memory, status, rows);
    TAKE(memory, verdicts, rows * count);
    TRY(forecast_take(&f, memory, &job->p, rows));
    TRY(forecast_complete_rows(f, job));
    for (size_t row = 0; row < rows; row++) {
        TRY(row_status(&status[row], job, f.bounds, row));
        for (size_t i = 0; i < count; i++)
            verdicts[row * count + i] =
                limit_verdict(limits[i], f.bounds[row * targets + limits[i].target]);
    }
    dinn_prediction *shown = &job->store->shown;
    *shown = (dinn_prediction){rows,
                               targets,
                               .mid = f.mid,
                               .bounds = f.bounds,
                               .status = status,
                               .method = methods[chosen_method(&job->p)],
                               .parameter_width = f.parameter_width,
                               .band = f.band,
                               .band_rate = model->band.rate,
                               .band_is_empirical = model->band.kind == BAND_POOLED,
                               .attained = f.attained,
                               .features = model->input.count,
                               .shares = f.shares,
                               .limit_count = count,
                               .verdicts = verdicts};
    TRY(copy_names(&shown->names, memory, model->output.names, targets));
    TRY(copy_names(&shown->feature_names, memory, model->input.names, model->input.count));
    return copy_names(&shown->limits, memory, options->limits, count);
}

dinn_status predict(dinn_prediction **prediction, dinn_backend *backend, const dinn_model *model,
                    const dinn_data *data, const dinn_predict_options *options) {
    bool same = data->features.count == model->input.count;
    for (size_t c = 0; same && c < model->input.count; c++)
        same = strcmp(data->features.names[c], model->input.names[c]) == 0;
    if (!same)
        return BAD_INPUT("%s: its features are not the model's", data->path);
    if ((unsigned)options->method > DINN_METHOD_TIGHT || !(options->gap >= 0) ||
        options->budget > DINN_MOST_BUDGET)
        return BAD_INPUT("the method, gap or budget of a prediction is out of range");
    if (options->method != DINN_METHOD_TIGHT &&
        (options->attained || options->gap || options->budget))
        return BAD_INPUT("only the method tight has a gap, a budget and an attained range");
    prediction_job job = {{backend, model, *options}, data};
    KEEP(job.store, calloc(1, sizeof *job.store));
    job.store->digits = options->precision == DINN_FLOAT32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    dinn_status status = fill(&job);
    arena_free(&job.scratch);
    if (status == DINN_OK)
        *prediction = &job.store->shown;
    else
        dinn_prediction_free(&job.store->shown);
    return status;
}

void dinn_prediction_free(dinn_prediction *prediction) {
    prediction_store *store = (prediction_store *)prediction;
    if (store)
        arena_free(&store->memory);
    free(store);
}
