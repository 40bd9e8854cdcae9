// The public functions for backends, models and training. Each one in this folder that computes
// enters the library's scope.
#include "base/files.h"
#include "interval/scope.h"
#include "store/store.h"
#include "train/train.h"
#include "validate/validate.h"

const char *dinn_version(void) { return DINN_VERSION; }

dinn_status dinn_backend_open(dinn_backend **backend, const dinn_backend_options *options) {
    LIBRARY_SCOPE;
    return backend_open(backend, options ? options : &(dinn_backend_options){0});
}

dinn_status dinn_validate(dinn_validation **report, const dinn_backend_options *options,
                          bool quick) {
    LIBRARY_SCOPE;
    return validate(report, options ? options : &(dinn_backend_options){0}, quick);
}

dinn_status dinn_model_load(dinn_model **model, const char *path) {
    LIBRARY_SCOPE;
    return model_load(model, path);
}

dinn_status dinn_model_save(const dinn_model *model, const char *path) {
    LIBRARY_SCOPE;
    return model_save(model, path);
}

size_t dinn_model_features(const dinn_model *model) { return model->input.count; }
size_t dinn_model_targets(const dinn_model *model) { return model->output.count; }

bool dinn_model_classifies(const dinn_model *model) { return model->classifies; }

const char *dinn_model_name(const dinn_model *model, bool target, size_t index) {
    const scaling *columns = target ? &model->output : &model->input;
    return index < columns->count ? columns->names[index] : nullptr;
}

dinn_status dinn_model_describe(char **json, const dinn_model *model) {
    LIBRARY_SCOPE;
    return model_describe(json, model);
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
