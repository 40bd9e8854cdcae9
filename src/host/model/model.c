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

dinn_status model_lay_out_from(dinn_model *model, const dinn_model *from) {
    model->stem = from->stem;
    TRY(model_lay_out(model));
    for (size_t part = 0; part < 2; part++) {
        double *own = model->parameters + part * model->parameter_count;
        const double *old = from->parameters + part * from->parameter_count;
        memcpy(own, old, from->stem.weight_count * sizeof *own);
        memcpy(own + model->weight_count, old + from->weight_count,
               from->stem.bias_count * sizeof *own);
        for (size_t i = 0; i < size_min(from->layer_count, model->layer_count); i++) {
            const layer *l = &from->layers[i], *to = &model->layers[i];
            if (to->inputs != l->inputs || to->outputs < l->outputs)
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
    double mid = narrowed(span_middle(x), model->precision),
           radius = span_magnitude(span_sub(x, span_point(mid)));
    if (model->precision == DINN_FLOAT32)
        radius = (float)radius < radius ? nextafterf((float)radius, INFINITY) : (float)radius;
    model->parameters[index] = mid;
    model->parameters[model->parameter_count + index] = fabs(radius);
}

const char *class_label(const char *const *names, size_t count, size_t index) {
    size_t start = 0;
    for (size_t at = 0;; at++) {
        for (size_t i = 0; i < count; i++) {
            if (!names[i][at] || names[i][at] != names[0][at])
                return names[index] + start;
        }
        start = names[0][at] == '=' && start == 0 ? at + 1 : start;
    }
}

bool model_gives_logits(const dinn_model *model) {
    const scaling *s = &model->output;
    bool fits = kind_of_model(model) == MODEL_NETWORK && s->count >= 2 &&
                s->count <= MOST_CLASSES &&
                model->layers[model->layer_count - 1].activation == ACTIVATION_IDENTITY;
    for (size_t i = 0; i < s->count; i++)
        fits = fits && s->shift[i] == 0 && s->scale[i] == 1 && strchr(s->names[i], '=');
    return fits;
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
