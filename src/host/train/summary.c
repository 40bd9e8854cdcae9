#include "train/summary.h"

#include <string.h>

#include "base/util.h"
#include "bounds/forecast.h"
#include "train/linear_fit.h"

enum { MOST_FITTED_ROWS = 20000 };

typedef struct {
    const training_run *run;
    arena memory;
    examples rows, fitted; // to measure, and for a linear fit
    const char *label, *text;
    score_sums *sums; // by target
} writer;

#define ADD_LINE(w, ...) arena_add_line(&(w)->memory, &(w)->text, __VA_ARGS__)

// Rows that took no part in the weights, if there are any.
static dinn_status measure(writer *w) {
    const training_run *run = w->run;
    const dinn_model *model = run->model;
    bool calibration = !run->held_out && run->calibration.count > 0;
    row_set all = calibration ? run->calibration : run->watched;
    w->label = run->held_out_was_seen ? "held-out (but seen before)"
               : run->held_out        ? "held-out"
               : calibration          ? "calibration"
                                      : "training";
    TRY(row_set_sample(&w->rows, &w->memory, all, SUMMARY_ROWS));
    TRY(row_set_sample(&w->fitted, &w->memory, run->training,
                       model->classifies ? 1 : MOST_FITTED_ROWS));
    row_range part = team_own_part(&run->options.team, w->rows.rows);
    examples own = examples_slice(w->rows, all.store, part.first, part.count);
    predictor p = {
        run->backend, model, {model->precision, run->recipe->product, .real_arithmetic = true}};
    size_t targets = model->output.count;
    forecast f;
    TAKE(&w->memory, w->sums, targets);
    TRY(forecast_take(&f, &w->memory, &p, own.rows));
    if (own.rows)
        TRY(forecast_fill(f, &p, own.features, own.rows));
    for (size_t at = 0; at < own.rows * targets; at++)
        score_add(&w->sums[at % targets], forecast_scored(f, model, at), own.targets[at]);
    return team_add_scores(&run->options.team, w->sums, targets);
}

// `excess` gets the mean width beyond the target's own.
static dinn_status describe_target(writer *w, double *excess, size_t target) {
    const dinn_model *model = w->run->model;
    double linear;
    dinn_score s = score_means(&w->sums[target], w->rows.rows);
    *excess = s.mean_width - w->sums[target].target_widths / (double)s.rows;
    TRY(linear_fit_error(&linear, &w->memory, model, target, w->fitted, w->rows));
    TRY(ADD_LINE(w, "%s, on %zu %s rows:", model->output.names[target], s.rows, w->label));
    TRY(ADD_LINE(w, "  accuracy  the typical error (RMSE) is %.3g; a linear fit's is %.3g",
                 sqrt(s.midpoint_mse), linear));
    if (model->fits_ranges)
        TRY(ADD_LINE(
            w,
            "  ranges    their ends are off by %.3g (RMSE), and they overlap the bounds by %.0f%%",
            s.endpoint_rmse, 100 * s.overlap));
    TRY(ADD_LINE(w,
                 "  bounds    %.3g wide on average: %.3g from the inputs, %.3g from the parameters",
                 s.mean_width, s.mean_width - s.mean_parameter_width, s.mean_parameter_width));
    if (s.has_moments)
        TRY(ADD_LINE(w,
                     "  spread    the mean's RMSE is %.3g, and the standard deviation %.3g on "
                     "average; as a normal %g%% interval it covers %.1f%%",
                     sqrt(s.mean_mse), s.mean_sd, 100 * DINN_NORMAL_RATE, 100 * s.normal_coverage));
    if (!model->band.shape)
        return DINN_OK;
    return ADD_LINE(w, "  band      %.3g wide on average; it covers %.1f%% of these rows%s",
                    s.mean_band_width, 100 * s.band_coverage,
                    w->run->held_out ? "" : ", which it was fitted to");
}

static dinn_status describe_classes(writer *w) {
    const scaling *output = &w->run->model->output;
    dinn_score scores[MOST_CLASSES + 1];
    size_t commonest = 0;
    score_all(scores, w->sums, output->count);
    for (size_t t = 0; t < output->count; t++)
        commonest = size_max(commonest, w->sums[t].members);
    dinn_score s = scores[output->count];
    TRY(ADD_LINE(w, "%zu classes, on %zu %s rows:", output->count, s.rows, w->label));
    TRY(ADD_LINE(w, "  accuracy   %.1f%%; always naming the commonest class gives %.1f%%",
                 100 * s.accuracy, 100 * (double)commonest / (double)s.rows));
    return ADD_LINE(w, "  certified  %.1f%% are right for every input within its tolerance",
                    100 * s.certified_accuracy);
}

static dinn_status describe_guarantees(writer *w) {
    const dinn_model *model = w->run->model;
    const model_band *band = &model->band;
    TRY(ADD_LINE(w, "What is guaranteed:"));
    TRY(ADD_LINE(w, "  Enclosure   the bounds hold the model's output for every input within its "
                    "tolerance. They "
                    "need not hold the true value."));
    if (model->process)
        TRY(ADD_LINE(w, "              That output is the stored mean. The bounds say nothing of a "
                        "fit to other data."));
    if (model->dropout.samples)
        TRY(ADD_LINE(w, "              That output is the network's with no unit dropped, and not "
                        "the mean of its samples."));
    if (model_has_trajectory(model))
        TRY(ADD_LINE(
            w, "  Trajectory  the weights hold those of the last stage's steps on any data within "
               "the tolerances."));
    if (model->optimum.directions)
        TRY(ADD_LINE(w,
                     "  Optimum     they also hold the best correction of the output layer, in %zu "
                     "direction%s, for "
                     "any training data within its tolerances.",
                     model->optimum.directions, model->optimum.directions == 1 ? "" : "s"));
    if (band->shape && band->kind != BAND_POOLED)
        TRY(ADD_LINE(w,
                     "  Coverage    on average the band holds at least %g%% of new true values, if "
                     "new %s are like "
                     "the old. This is statistics, not proof.",
                     100 * band->rate, band->kind == BAND_GROUPS ? "groups" : "rows"));
    else if (band->shape)
        TRY(ADD_LINE(w,
                     "The band aims at %g%% of new true values. That rate is empirical, as the "
                     "groups are too few to guarantee it.",
                     100 * band->rate));
    return DINN_OK;
}

// A tolerance in per cent can swamp a reading that is far from zero, such as a density.
static dinn_status describe_swamped(writer *w) {
    const dinn_model *model = w->run->model;
    const column_profile *features = w->run->profile.parts[PART_FEATURES];
    size_t count = 0, first = 0;
    for (size_t c = model->input.count; !model->stem.count && c-- > 0;) {
        if (features[c].variance > 0 && features[c].radius > sqrt(features[c].variance)) {
            count++;
            first = c;
        }
    }
    if (count)
        TRY(ADD_LINE(w,
                     "Features that vary less than their uncertainty: %zu, such as '%s', known to "
                     "%.3g with a standard deviation of %.3g. Check their tolerances.",
                     count, model->input.names[first], features[first].radius,
                     sqrt(features[first].variance)));
    return DINN_OK;
}

static dinn_status write_summary(writer *w, bool judges_width) {
    dinn_model *model = w->run->model;
    double useless = 0, excess;
    TRY(measure(w));
    if (model->classifies)
        TRY(describe_classes(w));
    for (size_t t = 0; !model->classifies && t < model->output.count; t++) {
        TRY(describe_target(w, &excess, t));
        useless = excess <= USELESS_WIDTH * fabs(model->output.scale[t]) ? useless : excess;
    }
    TRY(describe_swamped(w));
    TRY(describe_guarantees(w));
    KEEP(model->record.summary, arena_print(&model->memory, "%s", w->text));
    if (!judges_width || useless == 0)
        return DINN_OK;
    KEEP(model->record.outcome,
         arena_print(&model->memory,
                     "the trained model's bounds are useless: their mean width is %.3g, "
                     "over %g standard deviations of a target",
                     useless, USELESS_WIDTH));
    return FAIL(
        DINN_BLEW_UP,
        "%s. A bounds stage or smaller weights narrow them: raise width_weight or l1, lower "
        "model.init_scale, or use fewer layers",
        model->record.outcome);
}

dinn_status summarise(const training_run *run, bool judges_width) {
    writer w = {run, .text = ""};
    dinn_status status = write_summary(&w, judges_width);
    arena_free(&w.memory);
    return status;
}
