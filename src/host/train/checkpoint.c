#include "train/checkpoint.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "base/util.h"
#include "store/model_file.h"
#include "store/store.h"

#define POLL_SECONDS 0.02
enum { MOST_NOTES = 1 << 16 };

static const char group[] = "/checkpoint";

static uint64_t hash_columns(uint64_t hash, const scaling *s, const span *values, size_t rows) {
    for (size_t c = 0; c < s->count; c++)
        hash = hash_bytes(hash, s->names[c], strlen(s->names[c]));
    return hash_bytes(hash, values, rows * s->count * sizeof *values);
}

static dinn_status find_origin(const training_run *run) {
    keeper *k = run->keeper;
    const examples *sets[] = {&run->training, &run->watched, &run->calibration};
    uint64_t hash = k->start;
    for (size_t i = 0; i < COUNT_OF(sets) && !k->origin; i++) {
        const examples *e = sets[i];
        hash = hash_columns(hash, &run->model->input, e->features, e->rows);
        hash = hash_columns(hash, &run->model->output, e->targets, e->rows);
        hash = hash_bytes(hash, e->groups, e->groups ? e->rows * sizeof *e->groups : 0);
    }
    if (!k->origin)
        KEEP(k->origin, arena_print(&k->memory, "%016" PRIx64, hash));
    return DINN_OK;
}

// All that a run's bits depend on besides its recipe and data.
static const char *describe_writer(arena *memory, const dinn_backend *backend) {
    dinn_backend_info info = backend->info;
    return arena_print(memory, "dinn " DINN_VERSION " with %s (%s)%s%s", info.name, info.variant,
                       info.device ? " on " : "", info.device ? info.device : "");
}

static dinn_status carry_own(carrier *c, keeper *k, size_t stages) {
    carry_count(c, "stage", &k->stage, stages - 1);
    carry_count(c, "trial_numbers", &k->noted, MOST_NOTES);
    if (!c->saving)
        TAKE(&k->memory, k->notes, k->noted);
    carry_numbers(c, "trials", k->notes, k->noted);
    return c->file->status;
}

static dinn_status fill(h5_file *file, const training_run *run, carry_function *carry,
                        void *state) {
    dinn_model shown = *run->model;
    carrier c = {file, true, shown.parameters};
    const char *writer;
    TRY(find_origin(run));
    KEEP(writer, describe_writer(file->memory, run->backend));
    TRY(carry_own(&c, run->keeper, run->recipe->stage_count));
    if (carry)
        carry(&c, state);
    h5_write_texts(file, group, "origin", H5_SCALAR, &run->keeper->origin);
    h5_write_texts(file, group, "written_by", H5_SCALAR, &writer);
    shown.parameters = c.parameters;
    shown.band.shape = NULL; // it is not fitted yet
    write_model(file, &shown);
    return file->status;
}

static dinn_status save(const training_run *run, carry_function *carry, void *state) {
    arena memory = {0};
    h5_file file = h5_create(run->options.checkpoint);
    file.memory = &memory;
    file.status = fill(&file, run, carry, state);
    dinn_status status = h5_save(&file);
    arena_free(&memory);
    return status;
}

static dinn_status stop(const training_run *run, carry_function *carry, void *state) {
    size_t stage = run->keeper->stage + 1;
    if (!run->options.checkpoint)
        return FAIL(DINN_STOPPED, "stopped in stage %zu, with no checkpoint", stage);
    if (save(run, carry, state) != DINN_OK)
        return FAIL(DINN_FAILED, "stopped in stage %zu, but could not save: %s", stage,
                    dinn_last_error());
    return FAIL(DINN_STOPPED, "stopped in stage %zu, and saved %s", stage, run->options.checkpoint);
}

// A save that fails leaves the last checkpoint as it was, and is no reason to lose the run.
static dinn_status consider(const training_run *run, carry_function *carry, void *state) {
    const dinn_train_options *o = &run->options;
    keeper *k = run->keeper;
    double now = seconds_now();
    if (o->should_stop && (!carry || now - k->polled >= POLL_SECONDS)) {
        k->polled = now;
        if (o->should_stop(o->context))
            return stop(run, carry, state);
    }
    bool due = (o->checkpoint_steps && k->steps >= o->checkpoint_steps) ||
               (o->checkpoint_seconds > 0 && now - k->saved >= o->checkpoint_seconds);
    if (o->checkpoint && due) {
        if (save(run, carry, state) != DINN_OK)
            run_remark(run, k->stage, "goes on without a new checkpoint: %s", dinn_last_error());
        k->steps = 0;
        k->saved = seconds_now();
    }
    return DINN_OK;
}

dinn_status checkpoint_before_stage(const training_run *run, size_t index) {
    keeper *k = run->keeper;
    if (index == k->stage) // the run starts here, and has nothing new to save
        return DINN_OK;
    if (k->waiting || k->recalled < k->noted)
        return BAD_INPUT("%s: its state does not fit this run", run->options.checkpoint);
    k->stage = index;
    k->noted = k->recalled = 0;
    return consider(run, NULL, NULL);
}

dinn_status checkpoint_before_step(const training_run *run, carry_function *carry, void *state) {
    dinn_status status = consider(run, carry, state);
    run->keeper->steps++;
    return status;
}

bool checkpoint_recall(const training_run *run, double *results, size_t count) {
    keeper *k = run->keeper;
    if (k->recalled + count > k->noted)
        return false;
    memcpy(results, k->notes + k->recalled, count * sizeof *results);
    k->recalled += count;
    return true;
}

dinn_status checkpoint_note(const training_run *run, const double *results, size_t count) {
    keeper *k = run->keeper;
    double *notes;
    TAKE(&k->memory, notes, k->noted + count);
    for (size_t i = 0; i < k->noted + count; i++)
        notes[i] = i < k->noted ? k->notes[i] : results[i - k->noted];
    k->notes = notes;
    k->recalled = k->noted += count;
    return DINN_OK;
}

static dinn_status stop_waiting(keeper *k) {
    k->waiting = false;
    return h5_close(&k->unread);
}

dinn_status checkpoint_restore(bool *restored, const training_run *run, carry_function *carry,
                               void *state) {
    keeper *k = run->keeper;
    *restored = k->waiting;
    if (!k->waiting)
        return DINN_OK;
    carry(&(carrier){&k->unread}, state);
    return stop_waiting(k);
}

// The key and value at which a recipe first differs from another.
static const char *differing_entry(int *length, const char *text, const char *other) {
    const char *entry = text;
    for (size_t i = 0; text[i] && text[i] == other[i]; i++)
        entry = strchr("\n,{", text[i]) ? text + i + 1 : entry;
    entry += strspn(entry, " -\n");
    *length = (int)strcspn(entry, "\n,}");
    return entry;
}

static dinn_status check_same_run(h5_file *file, const training_run *run, const dinn_model *saved) {
    const training_record *now = &run->model->record, *then = &saved->record;
    int lengths[2];
    const char *old = differing_entry(&lengths[0], then->recipe, now->recipe);
    const char *new = differing_entry(&lengths[1], now->recipe, then->recipe);
    TRY(find_origin(run));
    if (!h5_has(file, group))
        h5_reject(file, "this is a model, and no checkpoint");
    else if (strcmp(now->recipe, then->recipe) != 0)
        h5_reject(file, "cannot resume with a changed recipe: it had '%.*s', and now has '%.*s'",
                  lengths[0], old, lengths[1], new);
    else if (strcmp(now->data_digest, then->data_digest) != 0)
        h5_reject(file, "cannot resume with changed data");
    else if (strcmp(h5_read_text(file, group, "origin"), run->keeper->origin) != 0)
        h5_reject(file, "cannot resume, as the data's names or groups%s have changed",
                  run->keeper->start ? ", or the model in model.from," : "");
    else if (saved->input.count != run->model->input.count ||
             saved->output.count != run->model->output.count)
        h5_reject(file, "its model does not fit the data");
    return file->status;
}

static dinn_status resume(training_run *run, dinn_model **saved) {
    keeper *k = run->keeper;
    const char *path = run->options.checkpoint, *writer;
    TRY(model_load(saved, path));
    k->unread = h5_open(path, &k->memory);
    k->waiting = true;
    TRY(check_same_run(&k->unread, run, *saved));
    TRY(carry_own(&(carrier){&k->unread}, k, run->recipe->stage_count));
    const char *written_by = h5_read_text(&k->unread, group, "written_by");
    TRY(h5_has(&k->unread, "/checkpoint/step") ? DINN_OK : stop_waiting(k));
    KEEP(writer, describe_writer(&k->memory, run->backend));

    dinn_model *fresh = run->model;
    run->model = *saved;
    *saved = fresh;
    run->model->precision = run->recipe->precision;
    run->model->record.version = DINN_VERSION;
    if (strcmp(writer, written_by) == 0)
        run_remark(run, k->stage, "resumes from %s", path);
    else
        run_remark(run, k->stage,
                   "resumes from %s, which %s wrote; the guarantees hold, but the bits may not be "
                   "those of an unbroken run",
                   path, written_by);
    return DINN_OK;
}

dinn_status checkpoint_begin(training_run *run, bool warm_start) {
    keeper *k = run->keeper;
    const dinn_train_options *o = &run->options;
    const dinn_model *model = run->model;
    k->saved = k->polled = seconds_now();
    if (warm_start)
        k->start = hash_bytes(0, model->parameters, 2 * model->parameter_count * sizeof(double));
    if (!o->checkpoint || access(o->checkpoint, F_OK) != 0) {
        if (o->checkpoint && o->resume)
            run_remark(run, 0, "starts afresh, as there is no %s", o->checkpoint);
        return DINN_OK;
    }
    if (!o->resume)
        return BAD_INPUT("%s exists, and would be lost; resume from it with --resume, or delete it",
                         o->checkpoint);
    dinn_model *spare = NULL;
    dinn_status status = resume(run, &spare);
    dinn_model_free(spare);
    return status;
}

void checkpoint_end(keeper *k) {
    if (k->waiting)
        stop_waiting(k);
    arena_free(&k->memory);
}
