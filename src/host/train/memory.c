// What a stage needs is found by setting it up on a backend that only counts.
#include "train/memory.h"

#include <stdio.h>
#include <string.h>

#include "backend/tally.h"
#include "base/machine.h"
#include "base/util.h"
#include "train/tuning.h"

static bool exchange_nothing(void *context, int to, const void *sent, size_t sent_bytes, int from,
                             void *received, size_t received_bytes) {
    memset(received, 0, received_bytes);
    return true;
}

dinn_status stage_bytes(size_t *bytes, const training_run *run, size_t index, size_t batch) {
    memory_tally tally = {0};
    dinn_backend counting = tally_backend(&tally);
    training_run rehearsal = *run;
    stage_settings settings = settings_before_tuning(run, index);
    rehearsal.backend = &counting;
    rehearsal.options.team.exchange = exchange_nothing;
    settings.batch = batch;
    dinn_status status = stage_rehearse(&rehearsal, &settings);
    *bytes = tally.peak;
    return status;
}

// A midpoint and a radius in float64; and at least the parameter, its gradient and its best value.
enum { MODEL_BYTES = 16, LEAST_TRAINING_BYTES = 12 };

dinn_status check_model_memory(const training_run *run, const size_t *sizes, size_t count,
                               size_t others) {
    double parameters = (double)others, room = (double)machine_memory();
    for (size_t i = 1; i < count; i++)
        parameters += (double)(sizes[i - 1] + 1) * (double)sizes[i];
    double needed =
        parameters * (MODEL_BYTES + (run->backend->ops->on_host ? LEAST_TRAINING_BYTES : 0));
    if (needed <= room)
        return DINN_OK;
    return BAD_INPUT("model.hidden: a network of %.3g parameters needs over %.0f MiB, and this "
                     "process may have %.0f",
                     parameters, mebibytes(needed), mebibytes(room));
}

// Adds a sentence to `text` if the stage does not fit.
static dinn_status check_stage(char *text, const training_run *run, size_t index,
                               size_t available) {
    stage_settings settings = settings_before_tuning(run, index);
    if (!takes_steps(settings.kind))
        return DINN_OK;
    size_t asked = size_min(settings.batch, run->training.count), batch = 1, needed, bytes;
    TRY(stage_bytes(&needed, run, index, asked));
    if (needed <= available)
        return DINN_OK;
    while (2 * batch < asked)
        batch *= 2;
    TRY(stage_bytes(&bytes, run, index, batch));
    while (bytes > available && batch > 1)
        TRY(stage_bytes(&bytes, run, index, batch /= 2));
    char advice[MESSAGE_SIZE / 4];
    if (bytes <= available)
        snprintf(advice, sizeof advice, "; stages.%zu.batch=%zu would fit", index, batch);
    else
        snprintf(advice, sizeof advice,
                 ", and %.0f MiB even with a batch of 1; use a smaller network%s",
                 ceil(mebibytes((double)bytes)),
                 run->backend->ops->on_host ? "" : ", fewer rows or the cpu backend");
    size_t used = strlen(text);
    snprintf(text + used, MESSAGE_SIZE - used,
             ". Stage %zu (%s) needs %.0f MiB with a batch of %zu%s", index + 1,
             stage_names[settings.kind], ceil(mebibytes((double)needed)), asked, advice);
    return DINN_OK;
}

dinn_status check_stage_memory(const training_run *run) {
    dinn_backend *backend = run->backend;
    size_t room = machine_memory(),
           available = room - size_min(room, MODEL_BYTES * run->model->parameter_count);
    if (backend->ops->available)
        available = backend->ops->available(backend);
    TRY(backend->ops->finish(backend));
    char text[MESSAGE_SIZE] = "";
    for (size_t i = 0; i < run->recipe->stage_count; i++)
        TRY(check_stage(text, run, i, available));
    if (!*text)
        return DINN_OK;
    return FAIL(DINN_FAILED, "out of %smemory: %s has %.0f MiB to spare%s",
                backend->ops->available ? "device " : "",
                backend->ops->available ? backend->info.device : "this process",
                floor(mebibytes((double)available)), text);
}
