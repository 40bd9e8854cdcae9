// The command that scores a model.
#include <math.h>
#include <stdio.h>

#include "cli/cli.h"

static const struct {
    dinn_rows rows;
    const char *key, *label;
} subsets[] = {{DINN_ROWS_HELD_OUT, "held_out", "held out"},
               {DINN_ROWS_CALIBRATION, "calibration", "calibration"},
               {DINN_ROWS_TRAINING, "training", "training"},
               {DINN_ROWS_ALL, "all", "all"}};
enum { SUBSET_COUNT = sizeof subsets / sizeof *subsets };

// JSON has no infinity.
static json_t *number(double x) { return isfinite(x) ? json_real(x) : json_null(); }

// Seventeen digits are within half a step of a number, so one step outward keeps the text a bound.
static json_t *score_as_json(dinn_score s, const dinn_totals *p) {
    json_t *score = json_pack("{sI so s[oo]}", "rows", (json_int_t)s.rows, "midpoint_mse",
                              number(s.midpoint_mse), "interval_mse",
                              number(nextafter(s.interval_mse.lower, 0)),
                              number(nextafter(s.interval_mse.upper, INFINITY)));
    const struct {
        const char *key;
        double value;
        bool applies;
    } more[] = {
        {"mean_width", s.mean_width, true},
        {"mean_input_width", s.mean_width - s.mean_parameter_width, true},
        {"mean_parameter_width", s.mean_parameter_width, true},
        {"targets_enclosed", s.targets_enclosed, true},
        {"endpoint_rmse", s.endpoint_rmse, s.interval_targets},
        {"containment", s.targets_enclosed, s.interval_targets},
        {"overlap", s.overlap, s.interval_targets},
        {"band_coverage", s.band_coverage, p->band_rate > 0},
        {"mean_band_width", s.mean_band_width, p->band_rate > 0},
        {"interval_score", s.interval_score, p->band_rate > 0},
    };
    for (size_t i = 0; i < sizeof more / sizeof *more; i++) {
        if (more[i].applies)
            json_object_set_new(score, more[i].key, number(more[i].value));
    }
    return score;
}

static void add_scores(json_t *report, const dinn_totals *p, size_t subset) {
    const dinn_score *scores = p->scores[subsets[subset].rows];
    if (scores->rows == 0)
        return;
    json_t *overall = score_as_json(scores[p->targets], p), *by_target = json_object();
    json_object_set_new(report, subsets[subset].key, overall);
    json_object_set_new(overall, "by_target", by_target);
    for (size_t t = 0; t < p->targets; t++)
        json_object_set_new(by_target, p->names[t], score_as_json(scores[t], p));
}

static void print_as_json(const invocation *call, const char *basis) {
    json_t *report = json_pack("{ss ss ss sb}", "guarantee", "enclosure", "basis", basis, "method",
                               call->totals->method, "real_arithmetic",
                               call->options[OPTION_REAL_ARITHMETIC] != NULL);
    if (call->totals->band_rate > 0)
        json_object_set_new(report, "band",
                            json_pack("{sf sb}", "rate", call->totals->band_rate, "empirical",
                                      call->totals->band_is_empirical));
    for (size_t subset = 0; subset < SUBSET_COUNT; subset++)
        add_scores(report, call->totals, subset);
    print_json(report);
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
    printf("%-24s", call->totals->names[target]);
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
    LINE("midpoint MSE", midpoint_mse, 1);
    LINE("interval MSE, from", interval_mse.lower, 1 - 6e-5);
    LINE("interval MSE, to", interval_mse.upper, 1 + 6e-5);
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
}

dinn_status run_evaluate(invocation *call) {
    const char *basis = NULL;
    TRY(make_prediction(&basis, call, true));
    if (call->options[OPTION_JSON])
        print_as_json(call, basis);
    for (size_t t = 0; !call->options[OPTION_JSON] && t < call->totals->targets; t++)
        print_target(call, t);
    return DINN_OK;
}
