// The command that scores a model.
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"

static const struct {
    dinn_rows rows;
    const char *label;
} subsets[] = {{DINN_ROWS_HELD_OUT, "held out"},
               {DINN_ROWS_CALIBRATION, "calibration"},
               {DINN_ROWS_TRAINING, "training"},
               {DINN_ROWS_ALL, "all"}};
enum { SUBSET_COUNT = sizeof subsets / sizeof *subsets };

static dinn_status print_as_json(const invocation *call, const char *basis) {
    char *text;
    TRY(dinn_totals_describe(&text, call->totals));
    json_t *report = json_pack("{ss ss sb}", "guarantee", "enclosure", "basis", basis,
                               "real_arithmetic", call->options[OPTION_REAL_ARITHMETIC] != nullptr);
    json_t *scores = json_loads(text, 0, nullptr);
    json_object_update(report, scores);
    json_decref(scores);
    free(text);
    print_json(report);
    return DINN_OK;
}

static void print_line(const char *label, const dinn_score *scores, size_t field, double times,
                       const char *unit) {
    printf("  %-22s", label);
    for (const dinn_score *s = scores; s < scores + SUBSET_COUNT; s++) {
        char text[32];
        snprintf(text, sizeof text, *unit ? "%.1f%s" : "%.5g%s",
                 times * *(const double *)((const char *)s + field), unit);
        if (s->rows)
            printf(" %12s", text);
    }
    putchar('\n');
}

#define LINE(label, field, times) print_line(label, scores, offsetof(dinn_score, field), times, "")
#define SHARE(label, field) print_line(label, scores, offsetof(dinn_score, field), 100, "%")

// Five digits round a number by at most 5e-5 of itself, so these factors keep the text a bound.
static void print_target(const invocation *call, size_t target) {
    dinn_score scores[SUBSET_COUNT];
    printf("%-24s", target < call->totals->targets ? call->totals->names[target] : "all classes");
    for (size_t subset = 0; subset < SUBSET_COUNT; subset++) {
        scores[subset] = call->totals->scores[subsets[subset].rows][target];
        if (scores[subset].rows)
            printf(" %12s", subsets[subset].label);
    }
    printf("\n  %-22s", "rows");
    for (size_t subset = 0; subset < SUBSET_COUNT; subset++) {
        if (scores[subset].rows)
            printf(" %12zu", scores[subset].rows);
    }
    putchar('\n');
    if (target == call->totals->targets) {
        SHARE("accuracy", accuracy);
        SHARE("certified accuracy", certified_accuracy);
        LINE("mean width", mean_width, 1);
        return;
    }
    LINE("midpoint MSE", midpoint_mse, 1);
    LINE("interval MSE, from", interval_mse.lower, 1 - PRINTING_MARGIN);
    LINE("interval MSE, to", interval_mse.upper, 1 + PRINTING_MARGIN);
    LINE("mean width", mean_width, 1);
    LINE("  of the parameters", mean_parameter_width, 1);
    SHARE("targets contained", targets_enclosed);
    if (scores[SUBSET_COUNT - 1].interval_targets) {
        LINE("endpoint RMSE", endpoint_rmse, 1);
        SHARE("overlap", overlap);
    }
    if (call->totals->band_rate > 0) {
        SHARE("band coverage", band_coverage);
        LINE("mean band width", mean_band_width, 1);
        LINE("interval score", interval_score, 1);
    }
    if (scores[SUBSET_COUNT - 1].has_moments) {
        LINE("MSE of the mean", mean_mse, 1);
        LINE("mean sd", mean_sd, 1);
        SHARE("normal 90% coverage", normal_coverage);
        LINE("its interval score", normal_score, 1);
    }
}

dinn_status run_evaluate(invocation *call) {
    const char *basis = nullptr;
    TRY(make_prediction(&basis, call, true));
    if (call->options[OPTION_JSON])
        return print_as_json(call, basis);
    size_t targets = call->totals->targets;
    if (call->totals->scores[DINN_ROWS_ALL][targets].class_rows)
        print_target(call, targets);
    else
        for (size_t t = 0; t < targets; t++)
            print_target(call, t);
    return DINN_OK;
}
