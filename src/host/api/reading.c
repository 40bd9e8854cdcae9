// The public functions for recipes and data.
#include "interval/scope.h"
#include "store/store.h"

// What messages call a table in memory.
static const char arrays_name[] = "the table";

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

dinn_status dinn_data_copy(dinn_data **data, const dinn_recipe *recipe, const dinn_table *table) {
    LIBRARY_SCOPE;
    data_request request = training_request(recipe);
    request.arrays = table;
    return data_load(data, arrays_name, &request);
}

static dinn_status load_for(dinn_data **data, const dinn_model *model, const char *path,
                            const dinn_table *arrays, bool targets, const char *const *settings,
                            size_t count) {
    LIBRARY_SCOPE;
    SCRATCH(memory);
    dinn_recipe *recipe;
    TRY(stored_recipe(&recipe, model, settings, count));
    TRY(recipe_free_with(&memory, recipe));
    return data_load_for(data, recipe, model, path, arrays, targets);
}

dinn_status dinn_data_read_for(dinn_data **data, const dinn_model *model, const char *path,
                               bool targets, const char *const *settings, size_t count) {
    return load_for(data, model, path, nullptr, targets, settings, count);
}

dinn_status dinn_data_copy_for(dinn_data **data, const dinn_model *model, const dinn_table *table,
                               bool targets, const char *const *settings, size_t count) {
    return load_for(data, model, arrays_name, table, targets, settings, count);
}

dinn_status dinn_data_hold(dinn_data *data) {
    LIBRARY_SCOPE;
    return data_hold(data);
}

size_t dinn_data_rows(const dinn_data *data) { return data->rows.count; }

dinn_status dinn_data_features(dinn_interval *features, const dinn_data *data) {
    LIBRARY_SCOPE;
    return row_set_read((examples){data->rows.count, .features = features}, data->rows, 0);
}
