// All that comes before a run's first stage: the rows, the starting model and its record.
#include <inttypes.h>
#include <string.h>

#include "base/random.h"
#include "store/store.h"
#include "train/architecture.h"
#include "train/gaussian/fit.h"
#include "train/memory.h"
#include "train/rows.h"
#include "train/scaling.h"
#include "train/train.h"
#include "train/tuning.h"

// Interval targets whose half-widths are on average over this share of their scale count as ranges.
constexpr double RANGE_SHARE = 0.25;

static dinn_status fit_columns(scaling *s, arena *memory, const column_set *columns,
                               const column_profile *profile) {
    if (profile)
        scaling_fit(s, profile);
    for (size_t c = 0; c < s->count; c++)
        KEEP(s->names[c], arena_print(memory, "%s", columns->names[c]));
    return DINN_OK;
}

static dinn_status new_model(training_run *run, arena *scratch, const dinn_data *data) {
    if (run->recipe->model.kind == MODEL_PROCESS) {
        TRY(model_create_bare(&run->model, data->features.count, data->targets.count));
        TRY(fit_set_up(run));
    } else {
        TRY(new_network(run, data));
    }
    dinn_model *model = run->model;
    const column_profile *features = run->profile.parts[PART_FEATURES];
    if (model->stem.count)
        TRY(pool_channels(&features, scratch, model, features));
    TRY(fit_columns(&model->input, &model->memory, &data->features, features));
    return fit_columns(&model->output, &model->memory, &data->targets,
                       data->has_classes ? nullptr : run->profile.parts[PART_TARGETS]);
}

static dinn_status check_columns(recipe_name from, const char *what, const scaling *s,
                                 const column_set *columns) {
    if (s->count != columns->count)
        return BAD_INPUT("%s: %s has %zu %ss, but the data has %zu", from.place, from.text,
                         s->count, what, columns->count);
    for (size_t c = 0; c < s->count; c++) {
        if (strcmp(s->names[c], columns->names[c]) != 0)
            return BAD_INPUT("%s: %s %zu is '%s' in %s, but '%s' in the data", from.place, what,
                             c + 1, s->names[c], from.text, columns->names[c]);
    }
    return DINN_OK;
}

// Those of a warm start stand until its weights change.
static const char *standing_guarantees(const dinn_model *model) {
    if (model_has_trajectory(model))
        return "enclosure, trajectory";
    return model->optimum.directions ? "enclosure, optimum" : "enclosure";
}

static dinn_status record_calibration_rows(const training_run *run, const dinn_data *data) {
    SCRATCH(scratch);
    row_marks marks;
    TRY(row_set_mark(&marks, &scratch, data->rows, run->calibration));
    for (size_t row = 0; row < data->rows.count; row++) {
        if (marks_have(marks, row))
            TRY(model_mark_calibration_row(run->model, row, data->rows.count));
    }
    return DINN_OK;
}

static dinn_status start_record(const training_run *run, const dinn_data *data) {
    dinn_model *model = run->model;
    arena *memory = &model->memory;
    training_record *r = &model->record;

    *r = (training_record){.date_order = date_order_names[data->date_order],
                           .time_step = data->time_step,
                           .backend = r->backend ? r->backend : "",
                           .basis = r->basis ? r->basis : "",
                           .guarantees = standing_guarantees(model),
                           .fingerprints = r->fingerprints,
                           .fingerprint_count = r->fingerprint_count,
                           .outcome = "",
                           .summary = "",
                           .version = DINN_VERSION};
    KEEP(r->recipe, arena_print(memory, "%s", run->recipe->text));
    KEEP(r->data_digest, arena_print(memory, "%016" PRIx64, data->digest));
    const span *earlier = model->seen;
    TAKE(memory, model->seen, model->input.count);
    for (size_t c = 0; c < model->input.count; c++) {
        span own = run->profile.parts[PART_FEATURES][c].hull;
        model->seen[c] = earlier ? span_hull(earlier[c], own) : own;
    }
    return record_calibration_rows(run, data);
}

// A tolerance gives an error, and so do two columns that are close together.
static bool targets_are_ranges(const training_run *run, const dinn_data *data) {
    const data_settings *settings = &run->recipe->data;
    const scaling *output = &run->model->output;
    bool ranges = settings->target_kind == TARGETS_RANGES;
    for (size_t t = 0; t < output->count && settings->target_kind == TARGETS_AUTOMATIC; t++) {
        bool ruled = false;
        for (size_t r = 0; r < settings->rule_count && !data->paired_targets; r++)
            ruled = ruled || name_list_has(settings->rules[r].columns, output->names[t]);
        double radius = run->profile.parts[PART_TARGETS][t].radius;
        ranges = ranges || (!ruled && radius > RANGE_SHARE * fabs(output->scale[t]));
    }
    return ranges;
}

static dinn_status check_warm_start(const training_run *run, const dinn_data *data) {
    recipe_name from = run->recipe->model.from;
    TRY(check_columns(from, "feature", &run->model->input, &data->features));
    TRY(check_columns(from, "target", &run->model->output, &data->targets));
    if (run->model->process && run->recipe->stages[0].kind != STAGE_CALIBRATE)
        return BAD_INPUT(
            "%s: %s is a Gaussian process, so calibrate is the only stage that can follow",
            from.place, from.text);
    if (run->recipe->stages[0].kind == STAGE_SETTLE && model_has_radii(run->model))
        return BAD_INPUT("%s: settle needs real weights, and those of %s are intervals", from.place,
                         from.text);
    return DINN_OK;
}

// Once its weights change, nobody will evaluate it as it was before the folding.
static void forget_folding(dinn_model *model) {
    memset(model->parameters + model->parameter_count, 0, model->parameter_count * sizeof(double));
    model->is_imported = false;
}

// Only steps round the weights of a float64 model to float32.
static dinn_precision precision_of(const training_run *run, bool is_new) {
    bool rounds = is_new;
    for (size_t i = 0; i < run->recipe->stage_count; i++)
        rounds = rounds || takes_steps(run->recipe->stages[i].kind);
    return run->model->process || (!rounds && run->model->precision == DINN_FLOAT64)
               ? DINN_FLOAT64
               : run->recipe->precision;
}

dinn_status run_open(training_run *run, dinn_backend *backend, const dinn_recipe *recipe,
                     const dinn_data *data, const dinn_train_options *options) {
    *run = (training_run){backend, recipe, .options = options ? *options : (dinn_train_options){0}};
    dinn_team team = run->options.team;
    if (data->targets.count == 0)
        return BAD_INPUT("%s: it was read without targets", data->path);
    if (team.rank < 0 || (size_t)team.rank >= team_size(&team) || (team.size > 1 && !team.exchange))
        return BAD_INPUT("a team needs a rank below its size, and a way to exchange");
    recipe_name from = recipe->model.from;
    dinn_status status = from.text ? model_load(&run->model, from.text) : DINN_OK;
    return status == DINN_OK ? status : FAIL(status, "%s: %s", from.place, dinn_last_error());
}

dinn_status run_set_up(training_run *run, arena *memory, const dinn_data *data) {
    if (data->too_large)
        return BAD_INPUT("%s", data->too_large);
    if (run->model)
        TRY(model_check_images(run->model, data->shape, data->interleaved));
    if (run->model && run->model->is_imported && run->recipe->stages[0].kind != STAGE_CALIBRATE)
        forget_folding(run->model);
    if (run->model)
        TRY(check_warm_start(run, data));
    TRY(choose_rows(run, memory, data, run->model));
    TRY(profile_rows(&run->profile, memory, run->training));
    bool is_new = !run->model;
    if (is_new)
        TRY(new_model(run, memory, data));
    model_drop_band(run->model);
    if (run->recipe->stages[0].kind != STAGE_CALIBRATE)
        run->model->dropout = run->recipe->model.dropout;
    run->model->precision = precision_of(run, is_new);
    run->model->classifies = data->has_classes;
    if (data->has_classes && !model_gives_logits(run->model))
        return BAD_INPUT("%s: the target holds classes, which need a model of kind network whose "
                         "outputs are unscaled logits",
                         data->path);
    if (run->model->stem.count && run->model->dropout.samples)
        return BAD_INPUT("%s: a dropout network has only dense layers",
                         run->recipe->model.from.place);
    run->ranges = !data->has_classes && targets_are_ranges(run, data);
    TRY(check_stage_memory(run));
    double scale = run->recipe->model.init_scale;
    if (is_new &&
        !run->model->process) // only now, as it takes long for a network that is too large
        model_initialise(run->model, isnan(scale) ? init_scale_for(run->model) : scale,
                         random_bits(run->recipe->seed, RANDOM_WEIGHTS));
    return start_record(run, data);
}
