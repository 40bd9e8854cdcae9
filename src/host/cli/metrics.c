// A line of JSON for each epoch, for other programs to follow.
#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/cli.h"

// It is only ever added to, so a resumed run keeps the lines before it.
dinn_status open_metrics(invocation *call, const char *const *other_files, size_t count) {
    const char *path = call->options[OPTION_METRICS];
    for (size_t i = 0; path && i < count; i++) {
        if (other_files[i] && is_same_place(path, other_files[i]))
            return misuse(call, "--metrics %s is a file that the run needs for something else",
                          path);
    }
    if (path && !(call->metrics = fopen(path, "ae")))
        return misuse(call, "%s: cannot write: %s", path, strerror(errno));
    return DINN_OK;
}

static json_t *number(double x) { return isfinite(x) ? json_real(x) : json_null(); }

// A full disk costs the lines, and not the run.
void write_metrics(invocation *call, const dinn_progress *p) {
    if (!call->metrics || !p->epoch_done)
        return;
    json_t *line = json_pack(
        "{sI ss sI sI so ss so so so so ss*}", "stage", (json_int_t)p->stage, "kind", p->kind,
        "epoch", (json_int_t)p->epoch, "step", (json_int_t)p->step, "seconds", number(p->seconds),
        "rows", p->held_out ? "held_out" : "training", "mse_lower", number(p->mse.lower),
        "mse_upper", number(p->mse.upper), "mean_width", number(p->mean_width), "step_milliseconds",
        number(p->epoch ? p->step_milliseconds : NAN), "ending", p->ending);
    json_dumpf(line, call->metrics, 0);
    json_decref(line);
    if (fputc('\n', call->metrics) == EOF || fflush(call->metrics) != 0) {
        fprintf(stderr, "dinn: %s gets no more lines: %s\n", call->options[OPTION_METRICS],
                strerror(errno));
        fclose(call->metrics);
        call->metrics = nullptr;
    }
}
