// The command that predicts, and the prediction that evaluate shares with it.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

// The options of `tight` imply it.
dinn_status method_options(dinn_predict_options *options, invocation *call) {
    static const char *const names[] = {"auto", "box", "affine", "tight"};
    const char *const *given = call->options, *method = given[OPTION_METHOD],
                      *gap = given[OPTION_GAP];
    if (!method && (gap || given[OPTION_BUDGET] || given[OPTION_ATTAINED]))
        method = "tight";
    while (method && strcmp(method, names[options->method]) != 0) {
        if (options->method++ == DINN_METHOD_TIGHT)
            return misuse(call, "--method takes box, affine or tight, not '%s'", method);
    }
    if (gap) {
        char *end;
        options->gap = strtod(gap, &end);
        options->gap /= strcmp(end, "%") == 0 ? 100 : 1;
        if ((*end && strcmp(end, "%") != 0) || !(options->gap > 0 && isfinite(options->gap)))
            return misuse(call, "--gap takes a positive share such as 0.01 or 1%%, not '%s'", gap);
    }
    return whole_option(&options->budget, call, OPTION_BUDGET, 2, DINN_MOST_BUDGET);
}

void say_guarantee(const invocation *call, const char *method, const char *basis) {
    say(call,
        "guarantee: Enclosure of the model's exact%s output, by the method %s, resting on %s\n",
        call->options[OPTION_REAL_ARITHMETIC] ? "" : " and floating-point", method,
        strcmp(basis, "probed") == 0 ? "a probed model of this device" : "IEEE 754 alone");
}

dinn_status make_prediction(const char **basis, invocation *call, bool targets) {
    TRY(option_texts(call, OPTION_LIMIT));
    dinn_predict_options options = {.real_arithmetic = call->options[OPTION_REAL_ARITHMETIC],
                                    .attained = call->options[OPTION_ATTAINED],
                                    .explain = call->options[OPTION_EXPLAIN],
                                    .limits = call->texts[OPTION_LIMIT],
                                    .limit_count = call->counts[OPTION_LIMIT]};
    TRY(method_options(&options, call));
    TRY(dinn_model_load(&call->model, call->operands[0]));
    options.precision = dinn_model_precision(call->model);
    TRY(arithmetic_options(&options.precision, &options.product, call));
    TRY(collect_settings(call, false));
    TRY(dinn_data_read_for(&call->data, call->model, call->operands[1], targets,
                           call->texts[OPTION_SET], call->counts[OPTION_SET]));
    say(call, "%s", dinn_data_summary(call->data));
    TRY(open_backend(call, true));
    TRY(targets ? dinn_evaluate(&call->totals, call->backend, call->model, call->data, &options)
                : dinn_predict_to(&call->totals, call->options[OPTION_OUT], call->backend,
                                  call->model, call->data, &options));
    say_backend_note(call);
    const dinn_totals *p = call->totals;
    *basis = dinn_backend_basis(call->backend, options.precision, options.product);
    say_guarantee(call, p->method, *basis);
    if (p->band_rate > 0)
        say(call, "band: for %g%% of true values (%s)\n", 100 * p->band_rate,
            p->band_is_empirical ? "empirical" : "Coverage");
    return DINN_OK;
}

static void say_widths(const invocation *call, size_t target) {
    dinn_widths w = call->totals->widths[target];
    say(call, "%s: mean width %.4g, of which %.4g from the inputs and %.4g from the parameters",
        call->totals->names[target], w.width, w.width - w.parameter_width, w.parameter_width);
    say(call, w.attained_width > 0 ? "; %.4f times the range attained\n" : "\n",
        w.width / w.attained_width);
}

dinn_status run_predict(invocation *call) {
    if (call->options[OPTION_OUT])
        TRY(check_output(call, call->operands[0], call->operands[1]));
    const char *basis;
    TRY(make_prediction(&basis, call, false));
    const dinn_totals *p = call->totals;
    say(call, "bounded %zu of %zu rows%s\n", p->bounded, p->rows,
        p->bounded < p->rows ? "; the status column says why not the rest" : "");
    if (p->outside)
        say(call, "%zu of them lie outside the range seen in training\n", p->outside);
    for (size_t t = 0; t < p->targets && p->bounded; t++)
        say_widths(call, t);
    return DINN_OK;
}
