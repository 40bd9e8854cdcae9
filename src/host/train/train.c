// A whole run: the split, the starting model, each stage, and a last look at the bounds.
#include "train/train.h"

#include <inttypes.h>
#include <string.h>

#include "base/random.h"
#include "base/util.h"
#include "bounds/methods.h"
#include "train/calibrate.h"
#include "train/checkpoint.h"
#include "train/fingerprints.h"
#include "train/memory.h"
#include "train/rows.h"
#include "train/settle.h"
#include "train/summary.h"
#include "train/tuning.h"

// Larger numbers could overflow a variance.
#define LARGEST_TRAINING_VALUE 1e150
// Interval targets whose half-widths are on average over this share of their scale count as ranges.
#define RANGE_SHARE 0.25

static dinn_status check_bounded(const dinn_data *data, const column_set *columns) {
    for (size_t at = 0; at < data->rows * columns->count; at++) {
        span x = columns->values[at];
        if (fmax(-x.lower, x.upper) > LARGEST_TRAINING_VALUE)
            return BAD_INPUT("%s: data row %.0f, column %s: [%g, %g] is too large to train on",
                             data->path, data->source_row[at / columns->count],
                             columns->names[at % columns->count], x.lower, x.upper);
    }
    return DINN_OK;
}

static dinn_status fit_columns(scaling *s, arena *memory, const column_set *columns,
                               const span *values, size_t rows) {
    scaling_fit(s, values, rows);
    for (size_t c = 0; c < s->count; c++)
        KEEP(s->names[c], arena_print(memory, "%s", columns->names[c]));
    return DINN_OK;
}

static dinn_status new_model(training_run *run, arena *scratch, const dinn_data *data) {
    const model_settings *settings = &run->recipe->model;
    bool automatic = settings->hidden_count == AUTOMATIC_COUNT;
    examples e = run->training;
    size_t hidden = automatic ? 3 : settings->hidden_count, *sizes;
    TAKE(scratch, sizes, hidden + 2);
    if (automatic)
        hidden = hidden_layers_for(sizes + 1, e.rows);
    else
        memcpy(sizes + 1, settings->hidden, hidden * sizeof *sizes);
    sizes[0] = data->features.count;
    sizes[hidden + 1] = data->targets.count;
    TRY(model_create(&run->model, sizes, hidden + 2, settings->activation, settings->leak));
    dinn_model *model = run->model;
    model_initialise(model,
                     isnan(settings->init_scale) ? init_scale_for(model) : settings->init_scale,
                     random_bits(run->recipe->seed, RANDOM_WEIGHTS));
    TRY(fit_columns(&model->input, &model->memory, &data->features, e.features, e.rows));
    return fit_columns(&model->output, &model->memory, &data->targets, e.targets, e.rows);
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
    if (model->record.guarantees && strstr(model->record.guarantees, "trajectory"))
        return "enclosure, trajectory";
    return model->optimum.directions ? "enclosure, optimum" : "enclosure";
}

static dinn_status start_record(const training_run *run, const dinn_data *data,
                                row_set calibrating) {
    dinn_model *model = run->model;
    arena *memory = &model->memory;
    training_record *r = &model->record;

    *r = (training_record){.date_order = date_order_names[data->date_order],
                           .backend = r->backend ? r->backend : "",
                           .basis = r->basis ? r->basis : "",
                           .guarantees = standing_guarantees(model),
                           .fingerprints = r->fingerprints,
                           .fingerprint_count = r->fingerprint_count,
                           .outcome = "",
                           .summary = "",
                           .version = DINN_VERSION,
                           .calibration_count = calibrating.count};
    KEEP(r->recipe, arena_print(memory, "%s", run->recipe->text));
    KEEP(r->data_digest, arena_print(memory, "%016" PRIx64, data->digest));
    TAKE(memory, r->calibration_rows, calibrating.count);
    for (size_t i = 0; i < calibrating.count; i++)
        r->calibration_rows[i] = (double)calibrating.rows[i];
    size_t inputs = model->input.count;
    if (!model->seen) {
        TAKE(memory, model->seen, inputs);
        memcpy(model->seen, run->training.features, inputs * sizeof(span));
    }
    for (size_t at = 0; at < run->training.rows * inputs; at++)
        model->seen[at % inputs] = span_hull(model->seen[at % inputs], run->training.features[at]);
    return DINN_OK;
}

static double mean_radius(const span *values, size_t rows, size_t columns, size_t column) {
    double sum = 0;
    for (size_t row = 0; row < rows; row++)
        sum += span_width(values[row * columns + column]) / 2;
    return sum / (double)rows;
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
        double radius = mean_radius(run->training.targets, run->training.rows, output->count, t);
        ranges = ranges || (!ruled && radius > RANGE_SHARE * fabs(output->scale[t]));
    }
    return ranges;
}

// What the inputs' widths cannot give of the ranges' goes into the output layer's biases.
static dinn_status widen_to_ranges(const training_run *run, arena *memory) {
    dinn_model *model = run->model;
    examples e = run->training;
    size_t targets = model->output.count;
    predictor p = {run->backend, model, {model->precision, .real_arithmetic = true}};
    span *boxes;
    TAKE(memory, boxes, e.rows * targets);
    TRY(enclose_rows((enclosures){boxes}, &p, e.features, e.rows));
    double *radii =
        model->parameters + model->parameter_count + model->layers[model->layer_count - 1].biases;
    for (size_t t = 0; t < targets; t++) {
        double wanted = mean_radius(e.targets, e.rows, targets, t);
        double lacking = wanted - mean_radius(boxes, e.rows, targets, t);
        radii[t] = lacking > 0.05 * wanted ? (float)(lacking / fabs(model->output.scale[t])) : 0;
    }
    return DINN_OK;
}

static dinn_status take_steps(const training_run *run, arena *memory, size_t index) {
    dinn_model *model = run->model;
    stage_settings settings;
    if (run->recipe->stages[index].kind == STAGE_BOUNDS && run->ranges)
        run_remark(
            run, index,
            "takes the targets for observed ranges, and fits their ends; see data.target_kind");
    TRY(tune_stage(&settings, run, index));
    model->optimum = (model_optimum){0};
    if (settings.kind == STAGE_BOUNDS)
        run_remark(
            run, index, "uses %zu epochs, batch %zu, rate %.3g, l2 %.3g and width weight %.3g",
            settings.epochs, settings.batch, settings.rate, settings.l2, settings.width_weight);
    if (settings.kind != STAGE_ENCLOSE)
        model->fits_ranges = settings.fits_ranges;
    model->record.guarantees =
        settings.kind == STAGE_ENCLOSE ? "enclosure, trajectory" : "enclosure";
    TRY(stage_run(run, index, &settings));
    return settings.fits_ranges ? widen_to_ranges(run, memory) : DINN_OK;
}

static dinn_status add_guarantee(dinn_model *model, bool holds, const char *name) {
    if (holds)
        KEEP(model->record.guarantees,
             arena_print(&model->memory, "%s, %s", model->record.guarantees, name));
    return DINN_OK;
}

static dinn_status run_stage(const training_run *run, arena *memory, size_t index) {
    dinn_model *model = run->model;
    stage_kind kind = run->recipe->stages[index].kind;
    TRY(checkpoint_before_stage(run, index));
    if (index == 0 && kind != STAGE_CALIBRATE)
        TRY(fingerprints_add(model, run->training));
    if (run->recipe->stages[index].patience)
        TRY(fingerprints_add(model, run->watched));
    if (takes_steps(kind))
        return take_steps(run, memory, index);
    if (kind == STAGE_SETTLE) {
        TRY(settle(run, index));
        return add_guarantee(model, model->optimum.directions, "optimum");
    }
    TRY(calibrate(run, index));
    return add_guarantee(model, model->band.shape && model->band.kind != BAND_POOLED, "coverage");
}

static dinn_status check_warm_start(const training_run *run, const dinn_data *data) {
    recipe_name from = run->recipe->model.from;
    TRY(check_columns(from, "feature", &run->model->input, &data->features));
    TRY(check_columns(from, "target", &run->model->output, &data->targets));
    if (run->recipe->stages[0].kind == STAGE_SETTLE && model_has_radii(run->model))
        return BAD_INPUT("%s: settle needs real weights, and those of %s are intervals", from.place,
                         from.text);
    return DINN_OK;
}

static dinn_status run_stages(training_run *run, tensor_pool *pool, const dinn_data *data) {
    const dinn_recipe *recipe = run->recipe;
    row_set calibrating;
    TRY(check_bounded(data, &data->features));
    TRY(check_bounded(data, &data->targets));
    if (run->model)
        TRY(check_warm_start(run, data));
    TRY(choose_rows(run, &calibrating, &pool->host, data, run->model));
    if (!run->model)
        TRY(new_model(run, &pool->host, data));
    model_drop_band(run->model);
    run->model->precision = recipe->precision;
    run->ranges = targets_are_ranges(run, data);
    TRY(check_device_memory(run));
    TRY(start_record(run, data, calibrating));
    TRY(checkpoint_begin(run, recipe->model.from.text));
    for (size_t i = run->keeper->stage; i < recipe->stage_count; i++)
        TRY(run_stage(run, &pool->host, i));
    // An enclose stage has judged its own widths.
    return summarise(run, !strstr(run->model->record.guarantees, "trajectory"));
}

dinn_status train(training_run *run, const dinn_data *data) {
    tensor_pool pool = {.backend = run->backend};
    keeper kept = {0};
    run->keeper = &kept;
    dinn_status status = run_stages(run, &pool, data);
    checkpoint_end(&kept);
    run->keeper = NULL;
    pool_free(&pool);
    return status;
}
