// What a run says between the reports of its epochs.
#include <stdarg.h>
#include <stdio.h>

#include "train/run.h"

static void tell(const training_run *run, size_t index, const char *text) {
    dinn_progress progress = {.stage = index + 1,
                              .stages = run->recipe->stage_count,
                              .kind = stage_names[run->recipe->stages[index].kind],
                              .optimizer = "",
                              .remark = text};
    if (run->options.callback)
        run->options.callback(&progress, run->options.context);
}

static void phrase(char text[MESSAGE_SIZE], const training_run *run, size_t index,
                   const char *format, va_list arguments) {
    int used = snprintf(text, MESSAGE_SIZE, "stage %zu (%s) ", index + 1,
                        stage_names[run->recipe->stages[index].kind]);
    vsnprintf(text + used, MESSAGE_SIZE - (size_t)used, format, arguments);
    tell(run, index, text);
}

void run_remark(const training_run *run, size_t index, const char *format, ...) {
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    phrase(text, run, index, format, arguments);
    va_end(arguments);
}

dinn_status run_conclude(const training_run *run, size_t index, const char *format, ...) {
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    phrase(text, run, index, format, arguments);
    va_end(arguments);
    const char **outcome = &run->model->record.outcome;
    KEEP(*outcome,
         arena_print(&run->model->memory, "%s%s%s", *outcome, **outcome ? "; " : "", text));
    return DINN_OK;
}
