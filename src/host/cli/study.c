// The commands that compare models: cv, search and report.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

enum { SHOWN_TRIALS = 10 };

static void say_line(const char *line, void *context) { say(context, "%s\n", line); }

// Two whole numbers with a mark between them.
static bool read_pair(size_t *first, size_t *second, const char *text, char mark) {
    size_t length = strspn(text, "0123456789");
    const char *rest = text + length + (text[length] == mark);
    *first = strtoull(text, nullptr, 10);
    *second = strtoull(rest, nullptr, 10);
    return length && text[length] == mark && *rest && !rest[strspn(rest, "0123456789")];
}

static dinn_status study_options(dinn_study_options *options, invocation *call) {
    const char *rows = call->options[OPTION_ROWS];
    dinn_predict_options method = {0};
    TRY(method_options(&method, call));
    *options = (dinn_study_options){method.method, .remark = say_line, .context = call};
    if (rows && !(read_pair(&options->first_row, &options->last_row, rows, '-') &&
                  1 <= options->first_row && options->first_row <= options->last_row))
        return misuse(call, "--rows takes data rows from 1, such as 800-967, not '%s'", rows);
    return DINN_OK;
}

// Folds are scored as `evaluate` would, so on another backend if the one for training rests on a
// probe.
static dinn_status begin_study(dinn_study_options *options, invocation *call, bool needs_out) {
    dinn_backend_options wanted;
    TRY(study_options(options, call));
    TRY(read_recipe(call, needs_out));
    TRY(read_data(call));
    TRY(open_backend(call, false));
    TRY(backend_options(&wanted, call));
    wanted.name = dinn_backend_describe(call->backend).name;
    wanted.ieee_only = true;
    if (strcmp(dinn_backend_describe(call->backend).basis, "probed") == 0)
        TRY(dinn_backend_open(&call->scoring, &wanted));
    options->scoring = call->scoring;
    return DINN_OK;
}

// Prints the text as it is with --json, and otherwise through `print`. Frees it.
static void show_result(const invocation *call, char *text,
                        void (*print)(const invocation *call, const json_t *result)) {
    json_auto_t *result = text ? json_loads(text, 0, nullptr) : nullptr;
    if (result && call->options[OPTION_JSON])
        puts(text);
    else if (result)
        print(call, result);
    free(text);
}

typedef struct {
    const char *label, *key;
    int item; // of a pair; -1 for a number
    double times;
} score_column;

// Five digits round a number by at most 5e-5 of itself, so the factors keep an interval's text a
// bound.
static const score_column columns[] = {{"rows", "rows", -1, 1},
                                       {"MSE", "midpoint_mse", -1, 1},
                                       {"MSE from", "interval_mse", 0, 1 - PRINTING_MARGIN},
                                       {"MSE to", "interval_mse", 1, 1 + PRINTING_MARGIN},
                                       {"width", "mean_width", -1, 1},
                                       {"mean's MSE", "mean_mse", -1, 1},
                                       {"sd", "mean_sd", -1, 1},
                                       {"band %", "band_coverage", -1, 100},
                                       {"band score", "interval_score", -1, 1}};

// `pooled` decides the columns. With no `scores`, prints their labels.
static void print_scores(const char *label, const json_t *scores, const json_t *pooled) {
    printf("%-6s", label);
    for (const score_column *c = columns; c < columns + sizeof columns / sizeof *c; c++) {
        const json_t *value = json_object_get(scores, c->key);
        value = c->item < 0 ? value : json_array_get(value, (size_t)c->item);
        if (!json_object_get(pooled, c->key))
            continue;
        if (json_is_number(value))
            printf(json_is_integer(value) ? " %10.0f"
                   : c->times == 100      ? " %10.1f"
                                          : " %10.5g",
                   c->times * json_number_value(value));
        else
            printf(" %10s", !scores                                    ? c->label
                            : value && json_object_get(scores, "rows") ? "unbounded"
                                                                       : "");
    }
}

static void print_folds(const invocation *call, const json_t *result) {
    const json_t *pooled = json_object_get(result, "scores"),
                 *by_target = json_object_get(pooled, "by_target");
    const char *name;
    json_t *item;
    size_t index;
    print_scores("fold", nullptr, pooled);
    json_array_foreach (json_object_get(result, "folds"), index, item) {
        char label[24];
        snprintf(label, sizeof label, "%zu", index + 1);
        putchar('\n');
        print_scores(label, json_object_get(item, "scores"), pooled);
        fputs(json_is_true(json_object_get(item, "blew_up")) ? "  blew up" : "", stdout);
    }
    putchar('\n');
    print_scores("all", pooled, pooled);
    putchar('\n');
    json_object_foreach ((json_t *)(json_object_size(by_target) > 1 ? by_target : nullptr), name,
                         item) {
        print_scores("", item, pooled);
        printf("  %s\n", name);
    }
    print_scores("sd", json_object_get(result, "fold_sd"), pooled);
    putchar('\n');
    if (call->options[OPTION_OUT])
        say(call, "wrote %s\n", call->options[OPTION_OUT]);
}

dinn_status run_cv(invocation *call) {
    dinn_study_options options;
    char *text = nullptr;
    TRY(begin_study(&options, call, false));
    dinn_status status = dinn_cross_validate(&text, call->options[OPTION_OUT], call->backend,
                                             call->recipe, call->data, &options);
    show_result(call, text, print_folds);
    return status;
}

static double trial_score(const json_t *trial) {
    const json_t *score = json_object_get(trial, "score");
    return json_is_number(score) ? json_number_value(score) : INFINITY;
}

static void print_trial(const json_t *trial) {
    json_t *setting;
    size_t index;
    printf("%5.0f ", json_number_value(json_object_get(trial, "trial")));
    if (isfinite(trial_score(trial)))
        printf("%14.5g ", trial_score(trial));
    else
        printf("%14s ", json_string_value(json_object_get(trial, "ending")));
    json_array_foreach (json_object_get(trial, "settings"), index, setting)
        printf(" %s", json_string_value(setting));
    putchar('\n');
}

// The best first.
static void print_trials(const invocation *call, const json_t *result) {
    json_t *trials = json_object_get(result, "trials");
    json_int_t left = json_integer_value(json_object_get(result, "trials_left"));
    printf("trial %14s  settings\n", json_string_value(json_object_get(result, "score")));
    for (size_t shown = 0; shown < SHOWN_TRIALS && json_array_size(trials); shown++) {
        size_t best = 0;
        for (size_t i = 1; i < json_array_size(trials); i++)
            best =
                trial_score(json_array_get(trials, i)) < trial_score(json_array_get(trials, best))
                    ? i
                    : best;
        print_trial(json_array_get(trials, best));
        json_array_remove(trials, best);
    }
    if (json_array_size(trials))
        say(call, "and %zu more, which --json lists\n", json_array_size(trials));
    if (left)
        say(call, "%lld trials are left to other parts; the last to finish writes the recipe\n",
            left);
    else if (json_object_get(result, "best"))
        say(call, "wrote %s\n", call->options[OPTION_OUT]);
}

dinn_status run_search(invocation *call) {
    const char *part = call->options[OPTION_PART];
    char *text = nullptr, folder[PATH_MAX + 16];
    dinn_search_options where = {call->options[OPTION_OUT], folder};
    dinn_study_options options;
    if (part && !(read_pair(&where.part, &where.parts, part, '/') && where.parts > 0 &&
                  where.part <= where.parts))
        return misuse(call,
                      "--part takes a job's number and the number of jobs, such as 3/8, not '%s'",
                      part);
    TRY(begin_study(&options, call, true));
    snprintf(folder, sizeof folder, "%s.trials", where.out);
    dinn_status status =
        dinn_search(&text, &where, call->backend, call->recipe, call->data, &options);
    show_result(call, text, print_trials);
    return status;
}

dinn_status run_report(invocation *call) {
    const char *data = call->options[OPTION_DATA];
    dinn_report_options what = {call->options[OPTION_OUT], call->options[OPTION_FIGURES]};
    dinn_study_options options;
    if (!what.out)
        return misuse(call, "name the page to write with --out");
    TRY(study_options(&options, call));
    TRY(collect_settings(call, false));
    what.settings = call->texts[OPTION_SET];
    what.setting_count = call->counts[OPTION_SET];
    for (; call->operands[what.file_count]; what.file_count++)
        TRY(check_output(call, call->operands[what.file_count], data));
    const char *files[what.file_count + 1];
    memcpy(files, call->operands, what.file_count * sizeof *files);
    if (data)
        files[what.file_count++] = data;
    what.files = files;
    TRY(open_backend(call, true));
    TRY(dinn_report(&what, call->backend, &options));
    say(call, "wrote %s\n", what.out);
    return DINN_OK;
}
