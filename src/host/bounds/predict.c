// A prediction of some rows: the forecast of the complete ones, and every row's status.
#include "bounds/predict.h"

#include <stdlib.h>
#include <string.h>

#include "backend/backend.h"
#include "bounds/forecast.h"
#include "bounds/limit.h"

typedef struct {
    predictor p;
    const dinn_data *data;
    examples page;
    arena *memory, *scratch;
    const char **statuses; // by feature, each kind of status that has named it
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
    size_t count = 0, *rows, row_bytes = data->features.count * sizeof(span);
    span *features;
    forecast some;
    TAKE(job->scratch, rows, job->page.rows);
    TAKE(job->scratch, features, job->page.rows * data->features.count);
    for (size_t row = 0; row < job->page.rows; row++) {
        if (data_lack(data, data_first_missing(data, job->page, row)))
            continue;
        copy_row(features, count, job->page.features, row, row_bytes);
        rows[count++] = row;
    }
    if (count == 0)
        return DINN_OK;
    TRY(forecast_take(&some, job->scratch, &job->p, count));
    bool probed = backend->probed[job->p.options.precision];
    TRY(forecast_fill(some, &job->p, features, count));
    // What a backend computed before it failed a probe is not to be trusted.
    if (probed != backend->probed[job->p.options.precision])
        TRY(forecast_fill(some, &job->p, features, count));
    size_t number = job->p.model->output.count * sizeof(double);
    for (size_t i = 0; i < count; i++) {
        copy_row(all.mid, rows[i], some.mid, i, number);
        copy_row(all.parameter_width, rows[i], some.parameter_width, i, number);
        copy_row(all.mean, rows[i], some.mean, i, number);
        copy_row(all.deviation, rows[i], some.deviation, i, number);
        copy_row(all.shares, rows[i], some.shares, i, number * data->features.count);
        copy_row(all.bounds, rows[i], some.bounds, i, 2 * number);
        copy_row(all.possible, rows[i], some.possible, i, job->p.model->output.count);
        copy_row(all.band, rows[i], some.band, i, 2 * number);
        copy_row(all.attained, rows[i], some.attained, i, 2 * number);
    }
    return DINN_OK;
}

// The first feature whose middle lies outside all that training saw, or past the last.
static size_t unseen_feature(const dinn_model *model, const span *row) {
    for (size_t i = 0; model->seen && i < model->input.count; i++) {
        double middle = span_middle(row[i]);
        if (middle < model->seen[i].lower || middle > model->seen[i].upper)
            return i;
    }
    return model->input.count;
}

enum { MISSING, ASSUMED, UNSEEN, STATUS_KINDS };

static dinn_status name_in_status(const char **status, const prediction_job *job, size_t kind,
                                  size_t column) {
    static const char *const words[] = {STATUS_MISSING, STATUS_ASSUMED, STATUS_OUTSIDE};
    const char **text = &job->statuses[column * STATUS_KINDS + kind];
    if (!*text)
        KEEP(*text, arena_print(job->memory, "%s %s", words[kind],
                                kind == MISSING ? data_lack(job->data, column)
                                                : job->data->features.names[column]));
    *status = *text;
    return DINN_OK;
}

static dinn_status row_status(const char **status, const prediction_job *job, const span *bounds,
                              size_t row) {
    const dinn_model *model = job->p.model;
    size_t missing = data_first_missing(job->data, job->page, row);
    if (data_lack(job->data, missing))
        return name_in_status(status, job, MISSING, missing);
    *status = STATUS_UNBOUNDED;
    for (size_t t = 0; t < model->output.count; t++) {
        if (!isfinite(span_magnitude(bounds[row * model->output.count + t])))
            return DINN_OK;
    }
    if (job->page.assumed && !isnan(job->page.assumed[row]))
        return name_in_status(status, job, ASSUMED, (size_t)job->page.assumed[row]);
    size_t unseen = unseen_feature(model, job->page.features + row * model->input.count);
    *status = "ok";
    return unseen < model->input.count ? name_in_status(status, job, UNSEEN, unseen) : DINN_OK;
}

static dinn_status fill(dinn_prediction *shown, prediction_job *job) {
    static const char *const methods[] = {
        [DINN_METHOD_BOX] = "box", [DINN_METHOD_AFFINE] = "affine", [DINN_METHOD_TIGHT] = "tight"};
    const dinn_model *model = job->p.model;
    const dinn_predict_options *options = &job->p.options;
    arena *memory = job->memory;
    size_t rows = job->page.rows, targets = model->output.count, count = options->limit_count;
    const char **status, **verdicts;
    limit *limits;
    forecast f;
    TAKE(job->scratch, limits, count);
    for (size_t i = 0; i < count; i++)
        TRY(limit_read(&limits[i], job->scratch, &model->output, options->limits[i]));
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
                               .verdicts = verdicts,
                               .mean = f.mean,
                               .deviation = f.deviation,
                               .possible = f.possible};
    TRY(copy_names(&shown->names, memory, model->output.names, targets));
    TRY(copy_names(&shown->feature_names, memory, model->input.names, model->input.count));
    return copy_names(&shown->limits, memory, options->limits, count);
}

dinn_status predict_page(dinn_prediction *prediction, arena *memory, const predictor *p,
                         const dinn_data *data, examples page) {
    SCRATCH(scratch);
    prediction_job job = {*p, data, page, memory, &scratch};
    TAKE(&scratch, job.statuses, (data->features.count + data->targets.count) * STATUS_KINDS);
    return fill(prediction, &job);
}

forecast prediction_forecast(const dinn_prediction *p) {
    return (forecast){(double *)p->mid,  (double *)p->parameter_width, (double *)p->shares,
                      (double *)p->mean, (double *)p->deviation,       (span *)p->bounds,
                      (span *)p->band,   (span *)p->attained,          (bool *)p->possible};
}

dinn_status prediction_check_options(const dinn_predict_options *options) {
    if ((unsigned)options->precision > DINN_FLOAT64 ||
        (unsigned)options->product > DINN_PRODUCT_EXACT ||
        (unsigned)options->method > DINN_METHOD_TIGHT || !(options->gap >= 0) ||
        options->budget > DINN_MOST_BUDGET)
        return BAD_INPUT(
            "the precision, product, method, gap or budget of a prediction is out of range");
    if (options->method != DINN_METHOD_TIGHT &&
        (options->attained || options->gap || options->budget))
        return BAD_INPUT("only the method tight has a gap, a budget and an attained range");
    return DINN_OK;
}

dinn_status prediction_check(const predictor *p, const dinn_data *data) {
    const dinn_model *model = p->model;
    bool same = data->features.count == model->input.count;
    for (size_t c = 0; same && c < model->input.count; c++)
        same = strcmp(data->features.names[c], model->input.names[c]) == 0;
    TRY(model_check_images(model, data->shape, data->interleaved));
    if (model->classifies && (p->options.attained || p->options.explain))
        return BAD_INPUT("a classifier has no attained ranges and no shares of its widths");
    return same ? prediction_check_options(&p->options)
                : BAD_INPUT("%s: its features are not the model's", data->path);
}

typedef struct {
    dinn_prediction shown;
    arena memory;
} prediction_store;

dinn_status predict(dinn_prediction **prediction, const predictor *p, const dinn_data *data) {
    SCRATCH(scratch);
    examples all;
    prediction_store *store;
    TRY(prediction_check(p, data));
    TRY(examples_take(&all, &scratch, &data->store, WITH_EVERYTHING, data->rows.count));
    TRY(row_set_read(all, data->rows, 0));
    KEEP(store, calloc(1, sizeof *store));
    dinn_status status = predict_page(&store->shown, &store->memory, p, data, all);
    if (status == DINN_OK)
        *prediction = &store->shown;
    else
        dinn_prediction_free(&store->shown);
    return status;
}

void dinn_prediction_free(dinn_prediction *prediction) {
    prediction_store *store = (prediction_store *)prediction;
    if (store)
        arena_free(&store->memory);
    free(store);
}
