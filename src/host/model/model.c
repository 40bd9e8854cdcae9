#include "model/model.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/util.h"

void dinn_model_free(dinn_model *model) {
    if (model)
        arena_free(&model->memory);
    free(model);
}

dinn_precision dinn_model_precision(const dinn_model *model) { return model->precision; }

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

static dinn_status unit_scaling(scaling *s, arena *memory, size_t count) {
    s->count = count;
    TAKE(memory, s->names, count);
    TAKE(memory, s->shift, count);
    TAKE(memory, s->scale, count);
    for (size_t i = 0; i < count; i++)
        s->scale[i] = 1;
    return DINN_OK;
}

dinn_status model_create(dinn_model **model, const size_t *sizes, size_t size_count,
                         activation_id activation, double leak) {
    KEEP(*model, calloc(1, sizeof **model));
    dinn_model *m = *model;
    m->layer_count = size_count - 1;
    TAKE(&m->memory, m->layers, m->layer_count);
    for (size_t i = 0; i < m->layer_count; i++)
        m->layers[i] = (layer){.inputs = sizes[i],
                               .outputs = sizes[i + 1],
                               .activation = i + 2 < size_count ? activation : ACTIVATION_IDENTITY,
                               .leak = leak};
    TRY(unit_scaling(&m->input, &m->memory, sizes[0]));
    TRY(unit_scaling(&m->output, &m->memory, sizes[size_count - 1]));
    return model_lay_out(m);
}
