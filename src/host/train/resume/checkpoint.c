#include "train/resume/checkpoint.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "base/util.h"
#include "process/process.h"
#include "store/model_file.h"
#include "store/store.h"

constexpr double POLL_SECONDS = 0.02;
enum { MOST_NOTES = 1 << 16 };

static const char group[] = "/checkpoint";

static uint64_t hash_parameters(const dinn_model *model) {
    const gaussian_process *g = model->process;
    if (g)
        return hash_bytes(0, g->weights.values,
                          g->weights.count * g->weights.columns * sizeof(double));
    return hash_bytes(0, model->parameters, 2 * model->parameter_count * sizeof(double));
}

static uint64_t find_origin(const training_run *run, const dinn_data *data) {
    const scaling *columns[] = {&run->model->input, &run->model->output};
    uint64_t hash = run->recipe->model.from.text ? hash_parameters(run->model) : 0;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        for (size_t c = 0; c < columns[i]->count; c++)
            hash = hash_text(hash, columns[i]->names[c]);
    }
    // An earlier model has a say in which rows calibrate.
    const training_record *r = &run->model->record;
    hash = hash_bytes(hash, r->calibration_mask, r->mask_words * sizeof *r->calibration_mask);
    return random_bits(random_bits(hash, data->digest), data->group_digest);
}

// All that a run's bits depend on besides its recipe and data.
static const char *describe_writer(arena *memory, const training_run *run) {
    dinn_backend_info info = run->backend->info;
    size_t ranks = team_size(&run->options.team);
    const char *own =
        arena_print(memory, "dinn " DINN_VERSION " with %s (%s)%s%s", info.name, info.variant,
                    info.device ? " on " : "", info.device ? info.device : "");
    return own && ranks > 1 ? arena_print(memory, "%s, in %zu ranks", own, ranks) : own;
}

static dinn_status carry_own(carrier *c, keeper *k, size_t stages) {
    carry_count(c, "stage", &k->stage, stages - 1);
    carry_count(c, "trial_numbers", &k->noted, MOST_NOTES);
    if (!c->saving)
        TAKE(&k->memory, k->notes, k->noted);
    carry_numbers(c, "trials", k->notes, k->noted);
    return c->file->status;
}

// A text comes early, so that the file's seal has few bytes to cover. The stepper's state is
// carried whatever has failed, since the other ranks take part in that.
static dinn_status fill(h5_file *file, const training_run *run, carry_function *carry,
                        void *state) {
    dinn_model shown = *run->model;
    carrier c = {file, true, shown.parameters};
    const char *writer;
    carry_own(&c, run->keeper, run->recipe->stage_count);
    h5_write_text(file, group, "origin", run->keeper->origin);
    if (carry)
        carry(&c, state);
    TRY(file->status);
    KEEP(writer, describe_writer(file->memory, run));
    h5_write_text(file, group, "written_by", writer);
    shown.parameters = c.parameters;
    shown.band.shape = nullptr; // it is not fitted yet
    model_file_write(file, &shown);
    return file->status;
}

// The other ranks go through the motions with a file that has failed, and so takes nothing.
static dinn_status save(const training_run *run, carry_function *carry, void *state) {
    SCRATCH(memory);
    bool writes = run->options.team.rank == 0;
    h5_file file = writes ? h5_create(run->options.checkpoint)
                          : (h5_file){H5I_INVALID_HID, .status = DINN_FAILED};
    file.memory = &memory;
    file.status = fill(&file, run, carry, state);
    return writes ? h5_close(&file) : DINN_OK;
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
    bool stops = false;
    TRY(backend_check_cancel(run->backend));
    if (o->should_stop && (!carry || now - k->polled >= POLL_SECONDS)) {
        k->polled = now;
        stops = o->should_stop(o->context);
    }
    bool due = (o->checkpoint_steps && k->steps >= o->checkpoint_steps) ||
               (o->checkpoint_seconds > 0 && now - k->saved >= o->checkpoint_seconds);
    bool acts = stops || (due && o->checkpoint && o->team.rank == 0);
    TRY(team_any(&o->team, &acts));
    if (acts) {
        TRY(team_any(&o->team, &stops));
        if (stops)
            return stop(run, carry, state);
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
    return consider(run, nullptr, nullptr);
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
    if (!h5_has(file, group))
        h5_reject(file, "this is a model, and no checkpoint");
    else if (strcmp(now->recipe, then->recipe) != 0)
        h5_reject(file, "cannot resume with a changed recipe: it had '%.*s', and now has '%.*s'",
                  lengths[0], old, lengths[1], new);
    else if (strcmp(now->data_digest, then->data_digest) != 0)
        h5_reject(file, "cannot resume with changed data");
    else if (strcmp(h5_read_text(file, group, "origin"), run->keeper->origin) != 0)
        h5_reject(file, "cannot resume, as the data's names or groups%s have changed",
                  run->recipe->model.from.text ? ", or the model in model.from," : "");
    else if (saved->input.count != run->model->input.count ||
             saved->output.count != run->model->output.count ||
             kind_of_model(saved) != kind_of_model(run->model))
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
    KEEP(writer, describe_writer(&k->memory, run));

    dinn_model *fresh = run->model;
    run->model = *saved;
    *saved = fresh;
    run->model->precision = fresh->precision;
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

static dinn_status start_or_resume(training_run *run, bool *resumed) {
    const dinn_train_options *o = &run->options;
    if (!o->checkpoint || access(o->checkpoint, F_OK) != 0) {
        if (o->checkpoint && o->resume)
            run_remark(run, 0, "starts afresh, as there is no %s", o->checkpoint);
        return DINN_OK;
    }
    if (!o->resume)
        return BAD_INPUT("%s exists, and would be lost; resume from it with --resume, or delete it",
                         o->checkpoint);
    dinn_model *spare = nullptr;
    *resumed = true;
    dinn_status status = resume(run, &spare);
    dinn_model_free(spare);
    return status;
}

static dinn_status check_ranks_agree(const training_run *run, bool resumed) {
    static const char *const things[] = {"version of dinn", "recipe",
                                         "data, or model to start from,", "checkpoint"};
    const dinn_team *team = &run->options.team;
    const keeper *k = run->keeper;
    uint64_t place = random_bits(random_bits(k->stage, k->noted),
                                 resumed ? hash_parameters(run->model) : !run->options.checkpoint);
    uint64_t own[] = {hash_text(0, DINN_VERSION), hash_text(0, run->recipe->text),
                      hash_text(0, k->origin), place},
             *all;
    TAKE(&run->keeper->memory, all, team_size(team) * COUNT_OF(own));
    TRY(team_collect(all, team, own, sizeof own));
    for (size_t at = 0; at < team_size(team) * COUNT_OF(own); at++) {
        if (all[at] != all[at % COUNT_OF(own)])
            return BAD_INPUT("rank %zu has another %s than rank 0, and the ranks of a run train "
                             "one model together",
                             at / COUNT_OF(own), things[at % COUNT_OF(own)]);
    }
    return DINN_OK;
}

dinn_status checkpoint_begin(training_run *run, const dinn_data *data) {
    keeper *k = run->keeper;
    bool resumed = false;
    k->saved = k->polled = seconds_now();
    KEEP(k->origin, arena_print(&k->memory, "%016" PRIx64, find_origin(run, data)));
    TRY(start_or_resume(run, &resumed));
    return team_size(&run->options.team) > 1 ? check_ranks_agree(run, resumed) : DINN_OK;
}

void checkpoint_end(keeper *k) {
    if (k->waiting)
        stop_waiting(k);
    arena_free(&k->memory);
}
