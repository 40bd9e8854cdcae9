// The commands that follow a recipe: train and prepare.
#include <unistd.h>

#include "cli/cli.h"

static const char *data_path(const invocation *call) {
    const char *path = call->options[OPTION_DATA];
    return path ? path : dinn_recipe_data_file(call->recipe);
}

static dinn_status read_inputs(invocation *call) {
    if (!call->options[OPTION_OUT])
        return misuse(call, "name the file to write with --out");
    TRY(collect_settings(call, true));
    TRY(dinn_recipe_read(&call->recipe, call->operands[0], call->texts[OPTION_SET],
                         json_array_size(call->lists[OPTION_SET])));
    const char *path = data_path(call);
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
    progress_display display = {call};
    dinn_train_options options = {show_progress, .context = &display};
    TRY(checkpoint_options(&options, call));
    const char *files[] = {call->options[OPTION_OUT], options.checkpoint, call->operands[0],
                           data_path(call)};
    TRY(open_metrics(call, files, sizeof files / sizeof *files));
    hold_signals(&options);
    TRY(open_backend(call, false));
    dinn_status status =
        dinn_train(&call->model, call->backend, call->recipe, call->data, &options);
    if (!call->model)
        return status;
    TRY(dinn_model_save(call->model, call->options[OPTION_OUT]));
    if (options.checkpoint)
        unlink(options.checkpoint);
    say(call, "wrote %s\n", call->options[OPTION_OUT]);
    if (status == DINN_OK)
        say(call, "\n%s", dinn_model_summary(call->model));
    return status;
}
