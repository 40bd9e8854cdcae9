#include "model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/util.h"
#include "interval/draw.h"

const char *const model_kind_names[] = {"network", "dropout", "gaussian_process", NULL};
const double ladder_rates[] = {0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};

void dinn_model_free(dinn_model *model) {
    if (model) {
        dinn_model_free(model->band.shape);
        arena_free(&model->memory);
    }
    free(model);
}

dinn_precision dinn_model_precision(const dinn_model *model) { return model->precision; }

const char *dinn_model_summary(const dinn_model *model) {
    return model->record.summary ? model->record.summary : "";
}

dinn_status model_lay_out(dinn_model *model) {
    size_t count = 0;
    for (size_t i = 0; i < model->layer_count; i++) {
        model->layers[i].weights = count;
        count += model->layers[i].inputs * model->layers[i].outputs;
    }
    model->weight_count = count;
    for (size_t i = 0; i < model->layer_count; i++) {
        model->layers[i].biases = count;
        count += model->layers[i].outputs;
    }
    model->parameter_count = count;
    model->parameters = arena_take(&model->memory, count, 2 * sizeof(double));
    if (!model->parameters)
        return FAIL(DINN_FAILED, "out of memory for a network of %zu parameters", count);
    return DINN_OK;
}

void model_initialise(dinn_model *model, double scale, uint64_t stream) {
    for (size_t i = 0; i < model->layer_count; i++) {
        const layer *l = &model->layers[i];
        double deviation = scale * sqrt(2 / (double)l->inputs);
        for (size_t w = l->weights; w < l->weights + l->inputs * l->outputs; w++)
            model->parameters[w] = (float)(deviation * random_normal(stream, w));
    }
}

size_t model_widest_layer(const dinn_model *model) {
    size_t widest = 0;
    for (size_t i = 0; i < model->layer_count; i++)
        widest = size_max(widest, model->layers[i].outputs);
    return widest;
}

void model_set_parameter(dinn_model *model, size_t index, span x) {
    double mid = narrowed(span_middle(x), model->precision),
           radius = span_magnitude(span_sub(x, span_point(mid)));
    if (model->precision == DINN_FLOAT32)
        radius = (float)radius < radius ? nextafterf((float)radius, INFINITY) : (float)radius;
    model->parameters[index] = mid;
    model->parameters[model->parameter_count + index] = fabs(radius);
}

bool model_has_radii(const dinn_model *model) {
    for (size_t i = 0; i < model->parameter_count; i++) {
        if (model->parameters[model->parameter_count + i] > 0)
            return true;
    }
    return false;
}

dinn_status model_take_layers(dinn_model *model, const dinn_model *from) {
    TAKE(&model->memory, model->layers, from->layer_count);
    model->layer_count = from->layer_count;
    memcpy(model->layers, from->layers, from->layer_count * sizeof *from->layers);
    TRY(model_lay_out(model));
    memcpy(model->parameters, from->parameters,
           2 * from->parameter_count * sizeof *from->parameters);
    return DINN_OK;
}

dinn_status model_take_band(dinn_model *model) {
    TAKE(&model->memory, model->band.factor, model->output.count);
    TAKE(&model->memory, model->band.least_reach, model->output.count);
    TAKE(&model->memory, model->band.radius_limit, model->input.count);
    TAKE(&model->memory, model->band.relative_limit, model->input.count);
    TAKE(&model->memory, model->band.ladder, LADDER_RATES * model->output.count);
    for (size_t i = 0; i < LADDER_RATES * model->output.count; i++)
        model->band.ladder[i] = NAN;
    return DINN_OK;
}

void model_drop_band(dinn_model *model) {
    dinn_model_free(model->band.shape);
    model->band = (model_band){0};
}

bool model_trained_on(const dinn_model *model, uint64_t data_digest) {
    return strtoull(model->record.data_digest, NULL, 16) == data_digest;
}

dinn_status model_mark_calibration_row(dinn_model *model, size_t row, size_t rows) {
    training_record *r = &model->record;
    if (!r->calibration_mask) {
        r->mask_words = divide_up(rows, 32);
        TAKE(&model->memory, r->calibration_mask, r->mask_words);
    }
    r->calibration_mask[row / 32] += 1U << row % 32;
    return DINN_OK;
}

bool model_calibrated_on(const dinn_model *model, size_t row) {
    const training_record *r = &model->record;
    double word = row / 32 < r->mask_words ? r->calibration_mask[row / 32] : 0;
    return 0 < word && word <= UINT32_MAX && (uint32_t)word >> row % 32 & 1;
}

// The mean and standard deviation of the midpoints. The scale is never below the mean radius, so a
// column that hardly varies is not magnified until its uncertainty swamps the rest.
void scaling_fit(scaling *s, const column_profile *columns) {
    for (size_t c = 0; c < s->count; c++) {
        column_profile p = columns[c];
        s->shift[c] = p.mean;
        s->scale[c] = p.variance > 0 ? fmax(sqrt(p.variance), p.radius) : fmax(fabs(p.first), 1);
    }
}

static dinn_status unit_scaling(scaling *s, arena *memory, size_t count) {
    s->count = count;
    TAKE(memory, s->names, count);
    TAKE(memory, s->shift, count);
    TAKE(memory, s->scale, count);
    for (size_t i = 0; i < count; i++) {
        s->names[i] = "";
        s->scale[i] = 1;
    }
    return DINN_OK;
}

dinn_status model_create_bare(dinn_model **model, size_t inputs, size_t outputs) {
    KEEP(*model, calloc(1, sizeof **model));
    TRY(unit_scaling(&(*model)->input, &(*model)->memory, inputs));
    return unit_scaling(&(*model)->output, &(*model)->memory, outputs);
}

dinn_status model_create(dinn_model **model, const size_t *sizes, size_t size_count,
                         activation_id activation, double leak) {
    TRY(model_create_bare(model, sizes[0], sizes[size_count - 1]));
    dinn_model *m = *model;
    m->layer_count = size_count - 1;
    TAKE(&m->memory, m->layers, m->layer_count);
    for (size_t i = 0; i < m->layer_count; i++)
        m->layers[i] = (layer){.inputs = sizes[i],
                               .outputs = sizes[i + 1],
                               .activation = i + 2 < size_count ? activation : ACTIVATION_IDENTITY,
                               .leak = leak};
    return model_lay_out(m);
}
