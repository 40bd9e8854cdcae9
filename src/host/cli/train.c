// The commands that follow a recipe: train and prepare.
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"

// JSON is YAML, so dumping a value quotes it for a setting.
static void add_setting(json_t *settings, const char *key, json_t *value) {
    char *text = json_dumps(value, JSON_ENCODE_ANY);
    json_array_insert_new(settings, 0, json_sprintf("%s=%s", key, text ? text : "?"));
    free(text);
    json_decref(value);
}

// Options that stand for settings come first, so that --set has the last word.
static dinn_status read_recipe(invocation *call) {
    const char *const *options = call->options;
    json_t *settings = call->settings;
    if (options[OPTION_TARGET])
        add_setting(settings, "data.targets", json_incref(call->targets));
    if (options[OPTION_TOLERANCE])
        add_setting(settings, "data.uncertainty",
                    json_pack("[{ss}]", "tolerance", options[OPTION_TOLERANCE]));
    const char *keys[OPTION_COUNT] = {
        [OPTION_PRECISION] = "precision", [OPTION_PRODUCT] = "product", [OPTION_SEED] = "seed"};
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (keys[id] && options[id])
            add_setting(settings, keys[id], json_string(options[id]));
    }
    size_t count = json_array_size(settings);
    const char *texts[count + 1];
    for (size_t i = 0; i < count; i++)
        texts[i] = json_string_value(json_array_get(settings, i));
    return dinn_recipe_read(&call->recipe, call->operands[0], texts, count);
}

static dinn_status read_inputs(invocation *call) {
    if (!call->options[OPTION_OUT])
        return misuse(call, "name the file to write with --out");
    TRY(read_recipe(call));
    const char *path = call->options[OPTION_DATA];
    path = path ? path : dinn_recipe_data_file(call->recipe);
    if (!path)
        return misuse(call, "no data: name a table with --data, or in the recipe's data.file");
    TRY(check_output(call, path, call->operands[0]));
    TRY(dinn_data_read(&call->data, call->recipe, path));
    say(call, "%s", dinn_data_summary(call->data));
    return DINN_OK;
}

dinn_status run_prepare(invocation *call) {
    TRY(read_inputs(call));
    TRY(dinn_data_save(call->data, call->options[OPTION_OUT]));
    say(call, "wrote %s\n", call->options[OPTION_OUT]);
    return DINN_OK;
}

dinn_status run_train(invocation *call) {
    TRY(read_inputs(call));
    TRY(open_backend(call, false));
    progress_display display = {0};
    dinn_status status = dinn_train(&call->model, call->backend, call->recipe, call->data,
                                    call->options[OPTION_QUIET] ? NULL : show_progress, &display);
    if (!call->model)
        return status;
    TRY(dinn_model_save(call->model, call->options[OPTION_OUT]));
    say(call, "wrote %s\n", call->options[OPTION_OUT]);
    return status;
}
