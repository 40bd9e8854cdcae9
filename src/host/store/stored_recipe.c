// Reading data as a model was trained to.
#include "base/util.h"
#include "store/store.h"

dinn_status stored_recipe(dinn_recipe **recipe, const dinn_model *model,
                          const char *const *settings, size_t count) {
    bool sets_order = false;
    for (size_t i = 0; i < count; i++) {
        const char *setting = settings[i];
        if (!starts_with(setting, "data.") || starts_with(setting, "data.features") ||
            starts_with(setting, "data.targets") || starts_with(setting, "data.split") ||
            starts_with(setting, "data.categorical") || starts_with(setting, "data.window"))
            return BAD_INPUT("setting '%s': with a trained model, only how data is read can change",
                             setting);
        sets_order = sets_order || starts_with(setting, "data.date_order");
    }
    TRY(recipe_parse(recipe, "the model's recipe", model->record.recipe, settings, count));
    (*recipe)->data.window.step = model->record.time_step;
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

dinn_status model_request(data_request *request, dinn_recipe *recipe, const dinn_model *model,
                          bool targets) {
    *request = (data_request){.settings = &recipe->data, .with_targets = targets};
    TRY(model_columns(&request->features, &recipe->memory, &model->input));
    return model_columns(&request->targets, &recipe->memory, &model->output);
}

dinn_status data_load_for(dinn_data **data, dinn_recipe *recipe, const dinn_model *model,
                          const char *path, const dinn_table *arrays, bool targets) {
    data_request request;
    TRY(model_request(&request, recipe, model, targets));
    request.arrays = arrays;
    return data_load(data, path, &request);
}
