// What `dinn info` shows of a file.
#include <jansson.h>

#include "data/profile.h"
#include "store/h5.h"
#include "store/store.h"

// JSON has no infinity.
static json_t *number(double x) { return isfinite(x) ? json_real(x) : json_null(); }

static json_t *names_of(const char **names, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_string(names[i]));
    return list;
}

static json_t *describe_layer(const dinn_model *model, const layer *l) {
    const double *radii = model->parameters + model->parameter_count + l->weights;
    double largest = 0;
    for (size_t i = 0; i < l->inputs * l->outputs; i++)
        largest = fmax(largest, radii[i]);
    return json_pack("{ss sI sI ss so}", "kind", "dense", "inputs", (json_int_t)l->inputs,
                     "outputs", (json_int_t)l->outputs, "activation",
                     activation_names[l->activation], "largest_weight_radius", number(largest));
}

static json_t *describe_model(const dinn_model *model) {
    const training_record *r = &model->record;
    json_t *layers = json_array();
    for (size_t i = 0; i < model->layer_count; i++)
        json_array_append_new(layers, describe_layer(model, &model->layers[i]));
    model_optimum o = model->optimum;
    const model_band *b = &model->band;
    json_t *optimum = !o.directions
                          ? NULL
                          : json_pack("{sI so so so}", "directions", (json_int_t)o.directions,
                                      "lambda", number(o.lambda), "share", number(o.share),
                                      "contraction", number(o.contraction));
    json_t *band = !b->shape
                       ? NULL
                       : json_pack("{sf sI sI ss}", "rate", b->rate, "rows", (json_int_t)b->rows,
                                   "groups", (json_int_t)b->groups, "basis",
                                   b->kind == BAND_POOLED ? "empirical" : "conformal");
    return json_pack("{ss si ss so so so sI ss so* so* ss ss ss ss ss}", "kind", "model",
                     "format_version", FORMAT_VERSION, "precision",
                     model->precision == DINN_FLOAT32 ? "float32" : "float64", "features",
                     names_of(model->input.names, model->input.count), "targets",
                     names_of(model->output.names, model->output.count), "layers", layers,
                     "parameters", (json_int_t)model->parameter_count, "guarantees",
                     *r->guarantees ? r->guarantees : "enclosure", "optimum", optimum, "band", band,
                     "basis", r->basis, "trained_on", r->backend, "outcome", r->outcome, "summary",
                     r->summary, "recipe", r->recipe);
}

static json_t *describe_columns(const column_set *set, const column_profile *columns) {
    json_t *list = json_array();
    for (size_t c = 0; c < set->count; c++)
        json_array_append_new(list, json_pack("{ss so so so}", "name", set->names[c], "lowest",
                                              number(columns[c].hull.lower), "highest",
                                              number(columns[c].hull.upper), "mean_width",
                                              number(2 * columns[c].radius)));
    return list;
}

static json_t *describe_data(const dinn_data *data, row_profile profile) {
    return json_pack("{ss si sI so so}", "kind", "data", "format_version", FORMAT_VERSION, "rows",
                     (json_int_t)data->rows.count, "features",
                     describe_columns(&data->features, profile.parts[PART_FEATURES]), "targets",
                     describe_columns(&data->targets, profile.parts[PART_TARGETS]));
}

dinn_status file_describe(char **json, const char *path) {
    h5_file file = h5_open(path, NULL);
    bool is_model = h5_has(&file, "/layers"), is_checkpoint = h5_has(&file, "/checkpoint");
    data_request request = {.settings = &(data_settings){0},
                            .with_targets = h5_has(&file, "/targets")};
    TRY(h5_close(&file));
    dinn_model *model = NULL;
    dinn_data *data = NULL;
    row_profile profile;
    TRY(is_model ? model_load(&model, path) : data_load(&data, path, &request));
    dinn_status status = is_model ? DINN_OK : profile_rows(&profile, &data->memory, data->rows);
    if (status != DINN_OK) {
        dinn_data_free(data);
        return status;
    }
    json_t *description = is_model ? describe_model(model) : describe_data(data, profile);
    if (is_model && is_checkpoint)
        json_object_set_new(description, "kind", json_string("checkpoint"));
    *json = json_dumps(description, JSON_INDENT(2));
    json_decref(description);
    dinn_model_free(model);
    dinn_data_free(data);
    return *json ? DINN_OK : BAD_INPUT("%s: it holds text that is not UTF-8", path);
}
