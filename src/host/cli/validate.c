// The command that checks backends against the reference.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

static const char *const verdicts[] = {[DINN_VERDICT_PASSED] = "passed",
                                       [DINN_VERDICT_FAILED] = "FAILED",
                                       [DINN_VERDICT_ABSENT] = "absent"};

static const char *precision_name(const dinn_finding *f) {
    return f->precision == DINN_FLOAT32 ? "float32" : "float64";
}

static void print_report(const dinn_backend_options *options, const dinn_validation *report) {
    printf("%s (%s)%s%s\n", options->name, options->variant, report->device ? " on " : "",
           report->device ? report->device : "");
    if (report->count)
        printf("  %-24s %-9s %10s %21s %11s %18s\n", "operation", "precision", "cases",
               "containment failures", "mismatches", "worst width ratio");
    for (const dinn_finding *f = report->findings; f < report->findings + report->count; f++) {
        printf("  %-24s %-9s %10zu %21zu %11zu", f->operation, precision_name(f), f->cases,
               f->containment_failures, f->mismatches);
        if (f->worst_width_ratio > 0)
            printf(" %18.4f", f->worst_width_ratio);
        putchar('\n');
    }
    printf("  %s%s%s\n", verdicts[report->verdict], report->reason ? ": " : "",
           report->reason ? report->reason : "");
    fflush(stdout);
}

static json_t *report_as_json(const dinn_backend_options *options, const dinn_validation *report) {
    json_t *rows = json_array();
    for (const dinn_finding *f = report->findings; f < report->findings + report->count; f++) {
        double ratio = f->worst_width_ratio;
        json_array_append_new(
            rows, json_pack("{ss ss sI sI sI so}", "operation", f->operation, "precision",
                            precision_name(f), "cases", (json_int_t)f->cases,
                            "containment_failures", (json_int_t)f->containment_failures,
                            "mismatches", (json_int_t)f->mismatches, "worst_width_ratio",
                            ratio > 0 && isfinite(ratio) ? json_real(ratio) : json_null()));
    }
    return json_pack(
        "{ss ss ss* sb sb ss* so}", "backend", options->name, "variant", options->variant, "device",
        report->device, "available", report->verdict != DINN_VERDICT_ABSENT, "passed",
        report->verdict == DINN_VERDICT_PASSED, "reason", report->reason, "findings", rows);
}

static bool is_meant(const char *given, const char *name) {
    return !given || strcmp(given, "auto") == 0 || strcmp(given, name) == 0;
}

static dinn_status validate_each(size_t *counts, json_t *reports, invocation *call,
                                 dinn_backend_options wanted) {
    dinn_backend_options options;
    for (size_t i = 0; dinn_backend_list(&options, i); i++) {
        if (!is_meant(wanted.name, options.name) || !is_meant(wanted.variant, options.variant))
            continue;
        options.threads = wanted.threads;
        options.device = wanted.device;
        dinn_validation *report;
        TRY(dinn_validate(&report, &options, call->options[OPTION_QUICK] != nullptr));
        counts[report->verdict]++;
        json_array_append_new(reports, report_as_json(&options, report));
        if (!call->options[OPTION_JSON])
            print_report(&options, report);
        dinn_validation_free(report);
    }
    // Nothing has such a name, and the library says what there is.
    return json_array_size(reports) ? DINN_OK : dinn_backend_open(&call->backend, &wanted);
}

dinn_status run_validate(invocation *call) {
    dinn_backend_options wanted;
    TRY(backend_options(&wanted, call));
    size_t counts[3] = {0};
    json_t *reports = json_array();
    dinn_status status = validate_each(counts, reports, call, wanted);
    if (status == DINN_OK && call->options[OPTION_JSON])
        print_json(json_incref(reports));
    json_decref(reports);
    TRY(status);
    if (counts[DINN_VERDICT_PASSED] && !counts[DINN_VERDICT_FAILED])
        return DINN_OK;
    misuse(call, counts[DINN_VERDICT_FAILED]
                     ? "validation failed; do not trust that backend's bounds"
                     : "nothing was validated, as the backend does not run here");
    return DINN_FAILED;
}
