// The public functions that compute: each enters the library's scope and hands over.
#include <stdlib.h>
#include <string.h>

#include "api/scope.h"
#include "base/files.h"
#include "base/util.h"
#include "bounds/predict.h"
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

// The recipe that a model stores, with the order that its training dates turned out to have.
static dinn_status stored_recipe(dinn_recipe **recipe, const dinn_model *model,
                                 const char *const *settings, size_t count) {
    bool sets_order = false;
    for (size_t i = 0; i < count; i++) {
        const char *setting = settings[i];
        if (!starts_with(setting, "data.") || starts_with(setting, "data.features") ||
            starts_with(setting, "data.targets") || starts_with(setting, "data.split") ||
            starts_with(setting, "data.categorical"))
            return BAD_INPUT("setting '%s': with a trained model, only how data is read can change",
                             setting);
        sets_order = sets_order || starts_with(setting, "data.date_order");
    }
    TRY(recipe_parse(recipe, "the model's recipe", model->record.recipe, settings, count));
    for (date_order order = DATES_DAY_FIRST; order <= DATES_MONTH_FIRST && !sets_order; order++) {
        if (strcmp(model->record.date_order, date_order_names[order]) == 0)
            (*recipe)->data.date_order = order;
    }
    return DINN_OK;
}

static dinn_status model_columns(name_list *list, arena *memory, const scaling *columns) {
    list->count = columns->count;
    TAKE(memory, list->items, list->count);
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = (recipe_name){columns->names[i], "the model"};
    return DINN_OK;
}

static dinn_status read_by_recipe(dinn_data **data, dinn_recipe *recipe, const dinn_model *model,
                                  const char *path, bool targets) {
    data_request request = {.settings = &recipe->data, .with_targets = targets};
    TRY(model_columns(&request.features, &recipe->memory, &model->input));
    TRY(model_columns(&request.targets, &recipe->memory, &model->output));
    return data_load(data, path, &request);
}

dinn_status dinn_data_read_for(dinn_data **data, const dinn_model *model, const char *path,
                               bool targets, const char *const *settings, size_t count) {
    LIBRARY_SCOPE;
    dinn_recipe *recipe;
    TRY(stored_recipe(&recipe, model, settings, count));
    dinn_status status = read_by_recipe(data, recipe, model, path, targets);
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

dinn_status dinn_file_check_writable(const char *path) { return output_check(path); }

static dinn_status open_run(training_run *run, dinn_backend *backend, const dinn_recipe *recipe,
                            const dinn_data *data, const dinn_train_options *options) {
    *run = (training_run){backend, recipe, .options = options ? *options : (dinn_train_options){0}};
    dinn_team team = run->options.team;
    if (data->targets.count == 0)
        return BAD_INPUT("%s: it was read without targets", data->path);
    if (team.rank < 0 || (size_t)team.rank >= team_size(&team) || (team.size > 1 && !team.exchange))
        return BAD_INPUT("a team needs a rank below its size, and a way to exchange");
    recipe_name from = recipe->model.from;
    dinn_status status = from.text ? model_load(&run->model, from.text) : DINN_OK;
    return status == DINN_OK ? status : FAIL(status, "%s: %s", from.place, dinn_last_error());
}

dinn_status dinn_train_estimate(dinn_estimate **estimate, dinn_backend *backend,
                                const dinn_recipe *recipe, const dinn_data *data,
                                const dinn_train_options *options) {
    LIBRARY_SCOPE;
    training_run run;
    TRY(open_run(&run, backend, recipe, data, options));
    dinn_status status = estimate_run(estimate, &run, data);
    dinn_model_free(run.model);
    return status;
}

dinn_status dinn_train(dinn_model **model, dinn_backend *backend, const dinn_recipe *recipe,
                       const dinn_data *data, const dinn_train_options *options) {
    LIBRARY_SCOPE;
    training_run run;
    TRY(open_run(&run, backend, recipe, data, options));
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
