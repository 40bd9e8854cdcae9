// A whole run: each stage, and a last look at the bounds.
#include "train/train.h"

#include <string.h>

#include "bounds/methods.h"
#include "train/band/calibrate.h"
#include "train/fingerprints.h"
#include "train/gaussian/fit.h"
#include "train/resume/checkpoint.h"
#include "train/rows.h"
#include "train/settle/settle.h"
#include "train/summary.h"
#include "train/tuning.h"

// What the inputs' widths cannot give of the ranges' goes into the output layer's biases.
static dinn_status widen_to_ranges(const training_run *run) {
    dinn_model *model = run->model;
    size_t targets = model->output.count;
    predictor p = {run->backend, model, {model->precision, .real_arithmetic = true}};
    SCRATCH(memory);
    examples e;
    span *boxes;
    TRY(run_sample(&e, &memory, run));
    TAKE(&memory, boxes, e.rows * targets);
    TRY(enclose_rows((enclosures){boxes}, &p, e.features, e.rows));
    double *radii =
        model->parameters + model->parameter_count + model->layers[model->layer_count - 1].biases;
    for (size_t t = 0; t < targets; t++) {
        double wanted = run->profile.parts[PART_TARGETS][t].radius, given = 0;
        for (size_t row = 0; row < e.rows; row++)
            given += span_width(boxes[row * targets + t]) / 2;
        double lacking = wanted - given / (double)e.rows;
        radii[t] = lacking > 0.05 * wanted ? (float)(lacking / fabs(model->output.scale[t])) : 0;
    }
    return team_agree(&run->options.team, radii, targets * sizeof *radii);
}

static dinn_status take_steps(const training_run *run, size_t index) {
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
    return settings.fits_ranges ? widen_to_ranges(run) : DINN_OK;
}

static dinn_status add_guarantee(dinn_model *model, bool holds, const char *name) {
    if (holds)
        KEEP(model->record.guarantees,
             arena_print(&model->memory, "%s, %s", model->record.guarantees, name));
    return DINN_OK;
}

static dinn_status run_stage(const training_run *run, size_t index) {
    dinn_model *model = run->model;
    stage_kind kind = run->recipe->stages[index].kind;
    TRY(checkpoint_before_stage(run, index));
    if (index == 0 && kind != STAGE_CALIBRATE)
        TRY(fingerprints_add(model, run->training));
    if (run->recipe->stages[index].patience)
        TRY(fingerprints_add(model, run->watched));
    if (takes_steps(kind))
        return take_steps(run, index);
    if (kind == STAGE_FIT)
        return fit_process(run, index);
    if (kind == STAGE_SETTLE) {
        TRY(settle(run, index));
        return add_guarantee(model, model->optimum.directions, "optimum");
    }
    TRY(calibrate(run, index));
    return add_guarantee(model, model->band.shape && model->band.kind != BAND_POOLED, "coverage");
}

static dinn_status run_stages(training_run *run, const dinn_data *data) {
    SCRATCH(memory);
    TRY(run_set_up(run, &memory, data));
    TRY(checkpoint_begin(run, data));
    for (size_t i = run->keeper->stage; i < run->recipe->stage_count; i++)
        TRY(run_stage(run, i));
    // An enclose stage has judged its own widths, and the other kinds are not made for their
    // bounds.
    bool judges_width =
        kind_of_model(run->model) == MODEL_NETWORK && !model_has_trajectory(run->model);
    return run->is_fold && !judges_width ? DINN_OK : summarise(run, judges_width);
}

dinn_status train(training_run *run, const dinn_data *data) {
    keeper kept = {0};
    run->keeper = &kept;
    dinn_status status = run_stages(run, data);
    checkpoint_end(&kept);
    run->keeper = nullptr;
    return status;
}
