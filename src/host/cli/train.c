// The commands that follow a recipe: train and prepare.
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"

static const char *data_path(const invocation *call) {
    const char *path = call->options[OPTION_DATA];
    return path ? path : dinn_recipe_data_file(call->recipe);
}

dinn_status read_recipe(invocation *call, bool needs_out) {
    const char *out = call->options[OPTION_OUT];
    if (!out && needs_out)
        return misuse(call, "name the file to write with --out");
    TRY(collect_settings(call, true));
    TRY(dinn_recipe_read(&call->recipe, call->operands[0], call->texts[OPTION_SET],
                         call->counts[OPTION_SET]));
    const char *path = data_path(call);
    if (!path)
        return misuse(call, "no data: name a table with --data, or in the recipe's data.file");
    if (call->mpi && strcmp(path, "-") == 0)
        return misuse(call, "every rank reads the data, so it cannot come from standard input");
    return out && call->team.rank == 0 ? check_output(call, path, call->operands[0]) : DINN_OK;
}

dinn_status read_data(invocation *call) {
    TRY(dinn_data_read(&call->data, call->recipe, data_path(call)));
    say(call, "%s", dinn_data_summary(call->data));
    return call->options[OPTION_IN_MEMORY] ? dinn_data_hold(call->data) : DINN_OK;
}

dinn_status run_prepare(invocation *call) {
    char *summary;
    TRY(read_recipe(call, true));
    TRY(dinn_data_prepare(&summary, call->recipe, data_path(call), call->options[OPTION_OUT]));
    say(call, "%swrote %s\n", summary, call->options[OPTION_OUT]);
    free(summary);
    return DINN_OK;
}

static dinn_status train_and_save(invocation *call, dinn_train_options *options) {
    const char *files[] = {call->options[OPTION_OUT], options->checkpoint, call->operands[0],
                           data_path(call)};
    if (call->team.rank == 0)
        TRY(open_metrics(call, files, sizeof files / sizeof *files));
    hold_signals(options);
    TRY(open_backend(call, false));
    dinn_status status = dinn_train(&call->model, call->backend, call->recipe, call->data, options);
    if (!call->model || call->team.rank > 0)
        return status;
    TRY(dinn_model_save(call->model, call->options[OPTION_OUT]));
    if (options->checkpoint)
        unlink(options->checkpoint);
    say(call, "wrote %s\n", call->options[OPTION_OUT]);
    if (status == DINN_OK)
        say(call, "\n%s", dinn_model_summary(call->model));
    return status;
}

static double seconds_since(struct timespec start) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)(now.tv_sec - start.tv_sec) + 1e-9 * (double)(now.tv_nsec - start.tv_nsec);
}

dinn_status run_train(invocation *call) {
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (call->options[OPTION_JSON] && !call->options[OPTION_DRY_RUN])
        return misuse(call, "train prints JSON only with --dry-run; --metrics follows a real run");
    TRY(join_ranks(call));
    TRY(read_recipe(call, !call->options[OPTION_DRY_RUN]));
    progress_display display = {call};
    dinn_train_options options = {show_progress, .context = &display, .team = call->team};
    TRY(checkpoint_options(&options, call));
    TRY(read_data(call));
    if (!call->options[OPTION_DRY_RUN])
        return train_and_save(call, &options);
    TRY(open_backend(call, false));
    return dry_run(call, &options, seconds_since(start));
}
