// What `train --dry-run` prints.
#include <math.h>
#include <stdlib.h>

#include "cli/cli.h"

// In the unit that suits the longer.
static void print_time(dinn_interval seconds) {
    bool hours = seconds.upper >= 7200, minutes = seconds.upper >= 120;
    double unit = hours ? 3600 : minutes ? 60 : 1;
    if (seconds.upper > 1.05 * seconds.lower)
        printf("%.1f to ", seconds.lower / unit);
    printf("%.1f %s", seconds.upper / unit, hours ? "h" : minutes ? "min" : "s");
}

static double mebibytes(size_t bytes) { return ceil((double)bytes / (1 << 20)); }

static void print_estimate(const dinn_estimate *e, dinn_interval total, bool in_a_team) {
    if (e->parameters)
        printf("%zu parameters, ", e->parameters);
    printf("%zu training rows, %s\n", e->training_rows,
           e->streams ? "streamed from disk" : "in memory");
    printf("memory: %.0f MiB", mebibytes(e->host_bytes));
    if (e->device_bytes)
        printf(", and %.0f MiB on the device", mebibytes(e->device_bytes));
    printf("%s\ntime: ", in_a_team ? " for each rank" : "");
    print_time(total);
    for (const dinn_cost *cost = e->costs; cost < e->costs + e->count; cost++) {
        printf("\n  %-10s ", cost->kind);
        print_time(cost->seconds);
        if (!isnan(cost->step_milliseconds))
            printf(", at %.3g ms a step", cost->step_milliseconds);
    }
    putchar('\n');
}

static json_t *as_json(const dinn_estimate *e, dinn_interval total) {
    json_t *parts = json_array();
    for (const dinn_cost *cost = e->costs; cost < e->costs + e->count; cost++)
        json_array_append_new(parts,
                              json_pack("{ss s[ff] so*}", "kind", cost->kind, "seconds",
                                        cost->seconds.lower, cost->seconds.upper,
                                        "step_milliseconds", json_real(cost->step_milliseconds)));
    return json_pack("{sI sI sb sI sI s[ff] so}", "parameters", (json_int_t)e->parameters,
                     "training_rows", (json_int_t)e->training_rows, "streams", e->streams,
                     "host_bytes", (json_int_t)e->host_bytes, "device_bytes",
                     (json_int_t)e->device_bytes, "seconds", total.lower, total.upper, "parts",
                     parts);
}

dinn_status dry_run(invocation *call, const dinn_train_options *options, double reading_seconds) {
    dinn_estimate *e;
    TRY(dinn_train_estimate(&e, call->backend, call->recipe, call->data, options));
    dinn_interval *set_up = &e->costs[0].seconds, total = {0, 0};
    set_up->lower = set_up->upper += reading_seconds;
    for (size_t i = 0; i < e->count; i++)
        total = (dinn_interval){total.lower + e->costs[i].seconds.lower,
                                total.upper + e->costs[i].seconds.upper};
    if (call->team.rank == 0 && call->options[OPTION_JSON])
        print_json(as_json(e, total));
    else if (call->team.rank == 0)
        print_estimate(e, total, call->mpi);
    free(e);
    return DINN_OK;
}
