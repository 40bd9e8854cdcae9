#include "model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/util.h"
#include "interval/format.h"

const char *const model_kind_names[] = {"network", "dropout", "gaussian_process", nullptr};

void dinn_model_free(dinn_model *model) {
    if (model) {
        dinn_model_free(model->band.shape);
        arena_free(&model->memory);
    }
    free(model);
}

static void release(void *model) { dinn_model_free(model); }

dinn_status model_free_with(arena *memory, dinn_model *model) {
    return arena_defer(memory, release, model);
}

dinn_precision dinn_model_precision(const dinn_model *model) { return model->precision; }

const char *dinn_model_summary(const dinn_model *model) {
    return model->record.summary ? model->record.summary : "";
}

dinn_status model_lay_out(dinn_model *model) {
    size_t count = model->stem.weight_count;
    for (size_t i = 0; i < model->layer_count; i++) {
        model->layers[i].weights = count;
        count += model->layers[i].inputs * model->layers[i].outputs;
    }
    model->weight_count = count;
    count += model->stem.bias_count;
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

dinn_status model_derive(dinn_model *model, const dinn_model *from, size_t outputs,
                         size_t appended) {
    size_t count = from->layer_count;
    model->precision = from->precision;
    model->input = from->input;
    model->stem = from->stem;
    model->layer_count = count + (appended > 0);
    TAKE(&model->memory, model->layers, model->layer_count);
    memcpy(model->layers, from->layers, count * sizeof *model->layers);
    model->layers[count - 1].outputs = outputs;
    if (appended)
        model->layers[count] = (layer){outputs, appended, .activation = ACTIVATION_IDENTITY};
    model->output.count = appended ? appended : outputs;
    TRY(model_lay_out(model));
    for (size_t part = 0; part < 2; part++) {
        double *own = model->parameters + part * model->parameter_count;
        const double *old = from->parameters + part * from->parameter_count;
        memcpy(own, old, from->stem.weight_count * sizeof *own);
        memcpy(own + model->weight_count, old + from->weight_count,
               from->stem.bias_count * sizeof *own);
        for (size_t i = 0; i < count; i++) {
            const layer *l = &from->layers[i], *to = &model->layers[i];
            if (to->outputs < l->outputs)
                continue;
            memcpy(own + to->weights, old + l->weights, l->inputs * l->outputs * sizeof *own);
            memcpy(own + to->biases, old + l->biases, l->outputs * sizeof *own);
        }
    }
    return DINN_OK;
}

// A sixth of He's variance, since a box widens in every layer and at every step.
static void initialise_stem(dinn_model *model, uint64_t stream) {
    for (const stem_layer *l = model->stem.layers; l < model->stem.layers + model->stem.count;
         l++) {
        double deviation = sqrt(1 / (3 * (double)l->columns));
        for (size_t w = l->weights; w < l->weights + l->rows * l->columns; w++)
            model->parameters[w] = (float)(deviation * random_normal(stream, w));
    }
}

void model_initialise(dinn_model *model, double scale, uint64_t stream) {
    initialise_stem(model, stream);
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
    double mid = narrowed(span_middle(x), model->precision), radius = span_reach(x, mid);
    if (model->precision == DINN_FLOAT32)
        radius = (float)radius < radius ? nextafterf((float)radius, INFINITY) : (float)radius;
    model->parameters[index] = mid;
    model->parameters[model->parameter_count + index] = fabs(radius);
}

// A sequence may be an image's rows on purpose.
dinn_status model_check_images(const dinn_model *model, grid shape, bool interleaved) {
    grid own = model->stem.input;
    if (interleaved && model->is_imported && !model->stem.count)
        return BAD_INPUT("the images have their channels last, and an imported dense network does "
                         "not say where it wants them; give it a table of pixels");
    return shape.height > 1 && own.height > 1 &&
                   (shape.height != own.height || shape.width != own.width)
               ? BAD_INPUT("the images are %zu x %zu, and the model takes %zu x %zu", shape.height,
                           shape.width, own.height, own.width)
               : DINN_OK;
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

dinn_status model_add_layers(dinn_model *m, const stem *first, const size_t *hidden,
                             size_t hidden_count, activation_id activation, double leak) {
    m->stem = *first;
    TAKE(&m->memory, m->stem.layers, first->count);
    for (size_t i = 0; i < first->count; i++)
        m->stem.layers[i] = first->layers[i];
    m->layer_count = hidden_count + 1;
    TAKE(&m->memory, m->layers, m->layer_count);
    for (size_t i = 0; i < m->layer_count; i++)
        m->layers[i] = (layer){.inputs = i              ? hidden[i - 1]
                                         : first->count ? grid_size(stem_output(first))
                                                        : m->input.count,
                               .outputs = i < hidden_count ? hidden[i] : m->output.count,
                               .activation = i < hidden_count ? activation : ACTIVATION_IDENTITY,
                               .leak = leak};
    return model_lay_out(m);
}

dinn_status model_create(dinn_model **model, const size_t *sizes, size_t size_count,
                         activation_id activation, double leak) {
    TRY(model_create_bare(model, sizes[0], sizes[size_count - 1]));
    return model_add_layers(*model, &(stem){0}, sizes + 1, size_count - 2, activation, leak);
}
