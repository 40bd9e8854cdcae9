// What `dinn info` shows of a file, and `dinn evaluate` of its scores.
#include "data/profile.h"
#include "process/process.h"
#include "store/h5.h"
#include "store/json.h"
#include "store/store.h"

static json_t *describe_layer(const dinn_model *model, const layer *l) {
    const double *radii = model->parameters + model->parameter_count + l->weights;
    double largest = 0;
    for (size_t i = 0; i < l->inputs * l->outputs; i++)
        largest = fmax(largest, radii[i]);
    return json_pack("{ss sI sI ss so}", "kind", "dense", "inputs", (json_int_t)l->inputs,
                     "outputs", (json_int_t)l->outputs, "activation",
                     activation_names[l->activation], "largest_weight_radius",
                     number_json(largest));
}

static json_t *describe_stem_layer(const stem_layer *l) {
    json_t *shown = json_pack("{ss s[III] s[III]}", "kind", stem_kind_names[l->kind], "input",
                              (json_int_t)l->in.channels, (json_int_t)l->in.height,
                              (json_int_t)l->in.width, "output", (json_int_t)l->out.channels,
                              (json_int_t)l->out.height, (json_int_t)l->out.width);
    json_auto_t *window =
        json_pack("{s[II] s[II]}", "kernel", (json_int_t)l->kernel[0], (json_int_t)l->kernel[1],
                  "stride", (json_int_t)l->stride[0], (json_int_t)l->stride[1]);
    if (!is_recurrent(l->kind))
        json_object_update(shown, window);
    if (l->activation != ACTIVATION_IDENTITY)
        json_object_set_new(shown, "activation", json_string(activation_names[l->activation]));
    return shown;
}

static json_t *describe_classes(const dinn_model *model) {
    json_t *labels = model->classifies ? json_array() : nullptr;
    for (size_t i = 0; labels && i < model->output.count; i++)
        json_array_append_new(
            labels, json_string(class_label(model->output.names, model->output.count, i)));
    return labels;
}

static json_t *describe_process(const gaussian_process *g) {
    return !g ? nullptr
              : json_pack("{sI sb so sf sf so}", "points", (json_int_t)g->points.count, "inducing",
                          g->inner != nullptr, "bandwidths",
                          numbers_json(g->bandwidths, g->points.columns, 1), "signal_variance",
                          g->signal_variance, "noise_variance", g->noise_variance,
                          "log_marginal_likelihood", number_json(g->log_likelihood));
}

static json_t *describe_model(const dinn_model *model) {
    const training_record *r = &model->record;
    json_t *layers = model->process ? nullptr : json_array();
    for (size_t i = 0; i < model->stem.count; i++)
        json_array_append_new(layers, describe_stem_layer(&model->stem.layers[i]));
    for (size_t i = 0; i < model->layer_count; i++)
        json_array_append_new(layers, describe_layer(model, &model->layers[i]));
    model_optimum o = model->optimum;
    const model_band *b = &model->band;
    json_t *optimum =
        !o.directions ? nullptr
                      : json_pack("{sI so so so}", "directions", (json_int_t)o.directions, "lambda",
                                  number_json(o.lambda), "share", number_json(o.share),
                                  "contraction", number_json(o.contraction));
    json_t *band = !b->shape
                       ? nullptr
                       : json_pack("{sf sI sI ss}", "rate", b->rate, "rows", (json_int_t)b->rows,
                                   "groups", (json_int_t)b->groups, "basis",
                                   b->kind == BAND_POOLED ? "empirical" : "conformal");
    model_dropout d = model->dropout;
    json_t *dropout = !d.samples ? nullptr
                                 : json_pack("{sf sf sI}", "rate", d.rate, "jitter", d.jitter,
                                             "samples", (json_int_t)d.samples);
    return json_pack("{ss ss si ss so so so* so* so* so* so* ss so* so* ss ss ss ss ss}", "kind",
                     "model", "model_kind", model_kind_names[kind_of_model(model)],
                     "format_version", FORMAT_VERSION, "precision",
                     model->precision == DINN_FLOAT32 ? "float32" : "float64", "features",
                     names_json(model->input.names, model->input.count), "targets",
                     names_json(model->output.names, model->output.count), "classes",
                     describe_classes(model), "layers", layers, "parameters",
                     layers ? json_integer((json_int_t)model->parameter_count) : nullptr, "dropout",
                     dropout, "process", describe_process(model->process), "guarantees",
                     *r->guarantees ? r->guarantees : "enclosure", "optimum", optimum, "band", band,
                     "basis", r->basis, "trained_on", r->backend, "outcome", r->outcome, "summary",
                     r->summary, "recipe", r->recipe);
}

static json_t *describe_columns(const column_set *set, const column_profile *columns) {
    json_t *list = json_array();
    for (size_t c = 0; c < set->count; c++)
        json_array_append_new(list, json_pack("{ss so so so}", "name", set->names[c], "lowest",
                                              number_json(columns[c].hull.lower + 0), "highest",
                                              number_json(columns[c].hull.upper), "mean_width",
                                              number_json(2 * columns[c].radius)));
    return list;
}

static json_t *describe_data(const dinn_data *data, row_profile profile) {
    return json_pack("{ss si sI so so}", "kind", "data", "format_version", FORMAT_VERSION, "rows",
                     (json_int_t)data->rows.count, "features",
                     describe_columns(&data->features, profile.parts[PART_FEATURES]), "targets",
                     describe_columns(&data->targets, profile.parts[PART_TARGETS]));
}

dinn_status model_describe(char **json, const dinn_model *model) {
    json_auto_t *description = describe_model(model);
    return description ? result_text(json, description)
                       : BAD_INPUT("the model holds text that is not UTF-8");
}

static dinn_status describe_model_file(json_t **description, const char *path, bool is_checkpoint) {
    dinn_model *model;
    TRY(model_load(&model, path));
    *description = describe_model(model);
    if (is_checkpoint)
        json_object_set_new(*description, "kind", json_string("checkpoint"));
    dinn_model_free(model);
    return DINN_OK;
}

static dinn_status describe_data_file(json_t **description, const char *path, bool has_targets) {
    SCRATCH(memory);
    dinn_data *data;
    row_profile profile;
    TRY(data_load(&data, path, &(data_request){&(data_settings){0}, .with_targets = has_targets}));
    TRY(data_free_with(&memory, data));
    TRY(profile_rows(&profile, &memory, data->rows));
    *description = describe_data(data, profile);
    return DINN_OK;
}

dinn_status file_describe(char **json, const char *path) {
    h5_file file = h5_open(path, nullptr);
    bool is_model = h5_holds_model(&file), is_checkpoint = h5_has(&file, "/checkpoint"),
         has_targets = h5_has(&file, "/targets");
    json_auto_t *description = nullptr;
    TRY(h5_close(&file));
    TRY(is_model ? describe_model_file(&description, path, is_checkpoint)
                 : describe_data_file(&description, path, has_targets));
    *json = json_dumps(description, JSON_INDENT(2));
    return *json ? DINN_OK : BAD_INPUT("%s: it holds text that is not UTF-8", path);
}

dinn_status totals_describe(char **json, const dinn_totals *totals) {
    static const char *const keys[] = {[DINN_ROWS_ALL] = "all",
                                       [DINN_ROWS_TRAINING] = "training",
                                       [DINN_ROWS_HELD_OUT] = "held_out",
                                       [DINN_ROWS_CALIBRATION] = "calibration"};
    json_auto_t *described = json_pack("{ss}", "method", totals->method);
    if (totals->band_rate > 0)
        json_object_set_new(described, "band",
                            json_pack("{sf sb}", "rate", totals->band_rate, "empirical",
                                      totals->band_is_empirical));
    for (size_t set = DINN_ROW_SETS; set-- > 0;) {
        if (totals->scores[set] && totals->scores[set]->rows)
            json_object_set_new(described, keys[set],
                                scores_json(totals->scores[set], totals->names, totals->targets));
    }
    return result_text(json, described);
}
