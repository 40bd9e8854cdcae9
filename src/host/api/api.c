// The public functions that compute: each enters the library's scope and hands over.
#include "base/files.h"
#include "bounds/predict.h"
#include "interval/scope.h"
#include "store/store.h"
#include "train/train.h"
#include "validate/validate.h"

dinn_status dinn_backend_open(dinn_backend **backend, const dinn_backend_options *options) {
    LIBRARY_SCOPE;
    return backend_open(backend, options ? options : &(dinn_backend_options){0});
}

dinn_status dinn_validate(dinn_validation **report, const dinn_backend_options *options,
                          bool quick) {
    LIBRARY_SCOPE;
    return validate(report, options ? options : &(dinn_backend_options){0}, quick);
}

dinn_status dinn_recipe_read(dinn_recipe **recipe, const char *path, const char *const *settings,
                             size_t count) {
    LIBRARY_SCOPE;
    return recipe_read(recipe, path, settings, count);
}

static data_request training_request(const dinn_recipe *recipe) {
    const data_settings *settings = &recipe->data;
    return (data_request){settings, settings->features, settings->targets, .with_targets = true,
                          .for_training = true};
}

dinn_status dinn_data_read(dinn_data **data, const dinn_recipe *recipe, const char *path) {
    LIBRARY_SCOPE;
    data_request request = training_request(recipe);
    return data_load(data, path, &request);
}

dinn_status dinn_data_prepare(char **summary, const dinn_recipe *recipe, const char *path,
                              const char *out) {
    LIBRARY_SCOPE;
    data_request request = training_request(recipe);
    return data_prepare(summary, path, &request, out);
}

dinn_status dinn_data_read_for(dinn_data **data, const dinn_model *model, const char *path,
                               bool targets, const char *const *settings, size_t count) {
    LIBRARY_SCOPE;
    dinn_recipe *recipe;
    TRY(stored_recipe(&recipe, model, settings, count));
    dinn_status status = data_load_for(data, recipe, model, path, targets);
    dinn_recipe_free(recipe);
    return status;
}

dinn_status dinn_data_hold(dinn_data *data) {
    LIBRARY_SCOPE;
    return data_hold(data);
}

dinn_status dinn_model_load(dinn_model **model, const char *path) {
    LIBRARY_SCOPE;
    return model_load(model, path);
}

dinn_status dinn_model_save(const dinn_model *model, const char *path) {
    LIBRARY_SCOPE;
    return model_save(model, path);
}

dinn_status dinn_file_describe(char **json, const char *path) {
    LIBRARY_SCOPE;
    return file_describe(json, path);
}

dinn_status dinn_totals_describe(char **json, const dinn_totals *totals) {
    LIBRARY_SCOPE;
    return totals_describe(json, totals);
}

dinn_status dinn_file_check_writable(const char *path) { return output_check(path); }

dinn_status dinn_train_estimate(dinn_estimate **estimate, dinn_backend *backend,
                                const dinn_recipe *recipe, const dinn_data *data,
                                const dinn_train_options *options) {
    LIBRARY_SCOPE;
    training_run run;
    TRY(run_open(&run, backend, recipe, data, options));
    dinn_status status = estimate_run(estimate, &run, data);
    dinn_model_free(run.model);
    return status;
}

dinn_status dinn_train(dinn_model **model, dinn_backend *backend, const dinn_recipe *recipe,
                       const dinn_data *data, const dinn_train_options *options) {
    LIBRARY_SCOPE;
    training_run run;
    TRY(run_open(&run, backend, recipe, data, options));
    dinn_status status = train(&run, data);
    if (status == DINN_OK || status == DINN_BLEW_UP)
        *model = run.model;
    else
        dinn_model_free(run.model);
    return status;
}

dinn_status dinn_bench(dinn_bench_result *result, dinn_backend *backend,
                       const dinn_bench_options *options) {
    LIBRARY_SCOPE;
    return bench(result, backend, options);
}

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
    dinn_totals *found = NULL;
    output text;
    TRY(output_open(&text, path, false));
    dinn_status status = predict_all(&found, text.file, &p, data, NULL);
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
    TRY(stored_recipe(&recipe, model, NULL, 0));
    dinn_status status = predict_all(totals, NULL, &p, data, recipe);
    dinn_recipe_free(recipe);
    return status;
}
