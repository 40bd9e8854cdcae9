// The commands for other programs' networks and properties: convert, export and verify.
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

constexpr double DEFAULT_TIMEOUT = 300.0;

static bool has_ending(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

static dinn_status check_out(invocation *call) {
    return call->options[OPTION_OUT] ? check_output(call, call->operands[0], nullptr)
                                     : misuse(call, "name the file to write with --out");
}

// One name with commas in it, where several are needed, is a list.
static dinn_status rename_columns(invocation *call, option_id id, size_t needed) {
    json_t *names = call->lists[id];
    if (!names)
        return DINN_OK;
    if (json_array_size(names) == 1 && needed > 1) {
        json_array_clear(names);
        for (const char *name = call->options[id]; name;
             name = strchr(name, ',') ? strchr(name, ',') + 1 : nullptr)
            json_array_append_new(names, json_stringn(name, strcspn(name, ",")));
    }
    TRY(option_texts(call, id));
    return dinn_model_rename(call->model, id == OPTION_TARGET, call->texts[id],
                             json_array_size(names));
}

dinn_status run_convert(invocation *call) {
    TRY(check_out(call));
    TRY(dinn_model_import(&call->model, call->operands[0]));
    size_t features = dinn_model_features(call->model), targets = dinn_model_targets(call->model);
    TRY(rename_columns(call, OPTION_FEATURE, features));
    TRY(rename_columns(call, OPTION_TARGET, targets));
    TRY(dinn_model_save(call->model, call->options[OPTION_OUT]));
    say(call, "wrote %s; features: %zu, targets: %zu\n", call->options[OPTION_OUT], features,
        targets);
    return DINN_OK;
}

static dinn_status load_either(invocation *call) {
    TRY((has_ending(call->operands[0], ".onnx") ? dinn_model_import : dinn_model_load)(
        &call->model, call->operands[0]));
    if (dinn_model_classifies(call->model))
        say(call, "the outputs here are the classes' logits, and not their probabilities\n");
    return DINN_OK;
}

dinn_status run_export(invocation *call) {
    const char *out = call->options[OPTION_OUT];
    TRY(check_out(call));
    bool is_c = has_ending(out, ".c");
    if (!is_c && (!has_ending(out, ".onnx") || call->options[OPTION_NAME]))
        return misuse(call, "--out must end in .c%s",
                      call->options[OPTION_NAME] ? " for --name" : " or .onnx");
    TRY(load_either(call));
    TRY(dinn_model_export(call->model, out, is_c ? DINN_FORMAT_C : DINN_FORMAT_ONNX,
                          call->options[OPTION_NAME]));
    say(call, "wrote %s\n", out);
    return DINN_OK;
}

// As VNN-COMP's results have it.
static void print_counterexample(const dinn_verification *v) {
    for (size_t i = 0; i < v->inputs + v->outputs; i++)
        printf("%s(%c_%zu %.17g)", i ? "\n " : "(", i < v->inputs ? 'X' : 'Y',
               i < v->inputs ? i : i - v->inputs, v->values[i]);
    puts(")");
}

dinn_status run_verify(invocation *call) {
    static const char *const outcomes[] = {
        [DINN_HOLDS] = "holds", [DINN_VIOLATED] = "violated", [DINN_UNKNOWN] = "unknown"};
    const char *timeout = call->options[OPTION_TIMEOUT];
    bool real = call->options[OPTION_REAL_ARITHMETIC];
    char *end = "";
    double seconds = timeout ? strtod(timeout, &end) : DEFAULT_TIMEOUT;
    dinn_verification *v;
    if (*end || !(seconds > 0))
        return misuse(call, "--timeout takes a positive number of seconds, not '%s'", timeout);
    TRY(load_either(call));
    TRY(open_backend(call, true));
    TRY(dinn_verify(&v, call->backend, call->model, call->operands[1], seconds, real));
    puts(outcomes[v->outcome]);
    if (v->outcome == DINN_VIOLATED)
        print_counterexample(v);
    fflush(stdout);
    say(call, "cases: %zu, boxes bounded: %zu\n", v->cases, v->pieces);
    if (v->outcome != DINN_UNKNOWN)
        say_guarantee(call, "tight",
                      dinn_backend_basis(call->backend, DINN_FLOAT64, DINN_PRODUCT_FAST));
    free(v);
    return DINN_OK;
}
