#include "store/network_file.h"

#include <stdio.h>
#include <string.h>

static h5_name layer_name(const char *root, size_t index) {
    h5_name name;
    snprintf(name.text, sizeof name.text, "%s/layers/%zu", root, index);
    return name;
}

// One of a layer's four data sets, and its place among the parameters.
typedef struct {
    h5_name name;
    h5_shape shape;
    double *values;
    bool is_radius;
} layer_part;

enum { LAYER_PARTS = 4 };

static layer_part part_of(const char *root, const dinn_model *model, size_t index, size_t part) {
    static const char *const names[] = {"weight_mid", "weight_rad", "bias_mid", "bias_rad"};
    const layer *l = &model->layers[index];
    bool weights = part < 2, radius = part % 2;
    return (layer_part){h5_member(layer_name(root, index).text, names[part]),
                        weights ? H5_MATRIX(l->outputs, l->inputs) : H5_VECTOR(l->outputs),
                        model->parameters + (weights ? l->weights : l->biases) +
                            (radius ? model->parameter_count : 0),
                        radius};
}

void write_scaling(h5_file *file, const char *group, const scaling *s) {
    h5_write(file, h5_member(group, "shift").text, H5T_IEEE_F64LE, H5_VECTOR(s->count), s->shift,
             1);
    h5_write(file, h5_member(group, "scale").text, H5T_IEEE_F64LE, H5_VECTOR(s->count), s->scale,
             1);
    h5_write_texts(file, group, "names", H5_VECTOR(s->count), s->names);
}

// A trained model's parameters are exact in its precision. One that was loaded from a file with
// mixed precisions may have some that are not, and those stay in float64.
static hid_t stored_type(const dinn_model *model, layer_part part) {
    bool narrow = model->precision == DINN_FLOAT32;
    for (size_t i = 0; narrow && i < part.shape.rows * part.shape.columns; i++)
        narrow = (float)part.values[i] == part.values[i];
    return narrow ? H5T_IEEE_F32LE : H5T_IEEE_F64LE;
}

static void write_layer(h5_file *file, const char *root, const dinn_model *model, size_t index) {
    const layer *l = &model->layers[index];
    h5_name group = layer_name(root, index);
    for (size_t p = 0; p < LAYER_PARTS; p++) {
        layer_part part = part_of(root, model, index, p);
        h5_write(file, part.name.text, stored_type(model, part), part.shape, part.values, 1);
    }
    h5_write_texts(file, group.text, "kind", H5_SCALAR, (const char *[]){"dense"});
    h5_write_texts(file, group.text, "activation", H5_SCALAR, &activation_names[l->activation]);
    if (l->activation == ACTIVATION_LEAKY_RELU)
        h5_write_number(file, group.text, "leak", H5T_IEEE_F64LE, l->leak);
}

void write_network(h5_file *file, const char *root, const dinn_model *model) {
    write_scaling(file, h5_member(root, "input").text, &model->input);
    write_scaling(file, h5_member(root, "output").text, &model->output);
    for (size_t i = 0; i < model->layer_count; i++)
        write_layer(file, root, model, i);
}

dinn_status read_scaling(scaling *s, h5_file *file, const char *group, size_t count) {
    s->count = count;
    TAKE(file->memory, s->shift, count);
    TAKE(file->memory, s->scale, count);
    h5_read(s->shift, file, h5_member(group, "shift").text, H5_VECTOR(count), 1);
    h5_read(s->scale, file, h5_member(group, "scale").text, H5_VECTOR(count), 1);
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(s->shift[i]) || !isfinite(s->scale[i]) || s->scale[i] == 0)
            h5_reject(file, "%s: a shift or scale is not finite, or a scale is 0", group);
    }
    s->names = h5_read_texts(file, group, "names", count);
    return file->status;
}

static void read_layer_header(dinn_model *model, h5_file *file, const char *root, size_t index) {
    layer *l = &model->layers[index];
    h5_name group = layer_name(root, index);
    const char *kind = h5_read_text(file, group.text, "kind");
    const char *activation = h5_read_text(file, group.text, "activation");
    if (strcmp(kind, "dense") != 0)
        h5_reject(file, "%s is of kind '%s', which this dinn does not know", group.text, kind);
    while (l->activation < ACTIVATION_COUNT &&
           strcmp(activation, activation_names[l->activation]) != 0)
        l->activation++;
    if (l->activation == ACTIVATION_COUNT)
        h5_reject(file, "%s has the activation '%s', which this dinn does not know", group.text,
                  activation);
    l->leak = l->activation == ACTIVATION_LEAKY_RELU ? h5_read_number(file, group.text, "leak") : 0;
    if (l->leak != 0 && !(LEAST_LEAK <= l->leak && l->leak <= 1))
        h5_reject(file, "%s: leak must be 0, or from %g to 1", group.text, LEAST_LEAK);

    size_t bytes;
    h5_shape shape = h5_measure(file, h5_member(group.text, "weight_mid").text, 2, &bytes);
    l->outputs = shape.rows;
    l->inputs = shape.columns;
    if (bytes < sizeof(double))
        model->precision = DINN_FLOAT32;
    if (index > 0 && l->inputs != l[-1].outputs)
        h5_reject(file, "%s takes %zu inputs, but the layer before gives %zu", group.text,
                  l->inputs, l[-1].outputs);
}

static void read_part(h5_file *file, layer_part part) {
    h5_read(part.values, file, part.name.text, part.shape, 1);
    for (size_t i = 0; file->status == DINN_OK && i < part.shape.rows * part.shape.columns; i++) {
        if (part.is_radius ? !(part.values[i] >= 0) : !isfinite(part.values[i]))
            h5_reject(file, "%s holds %g", part.name.text, part.values[i]);
    }
}

dinn_status read_network(dinn_model *model, h5_file *file, const char *root) {
    h5_name layers = h5_member(root, "layers");
    while (h5_has(file, layers.text) && h5_has(file, layer_name(root, model->layer_count).text))
        model->layer_count++;
    if (model->layer_count == 0)
        h5_reject(file, "not a model: it has no %s/layers/0", root);
    if (h5_count_members(file, layers.text) != model->layer_count)
        h5_reject(file, "%s is missing or damaged", layer_name(root, model->layer_count).text);
    TRY(file->status);
    TAKE(&model->memory, model->layers, model->layer_count);
    model->precision = DINN_FLOAT64;
    for (size_t i = 0; i < model->layer_count; i++)
        read_layer_header(model, file, root, i);
    TRY(file->status);
    TRY(model_lay_out(model));
    for (size_t i = 0; i < model->layer_count * LAYER_PARTS; i++)
        read_part(file, part_of(root, model, i / LAYER_PARTS, i % LAYER_PARTS));
    TRY(read_scaling(&model->input, file, h5_member(root, "input").text, model->layers[0].inputs));
    return read_scaling(&model->output, file, h5_member(root, "output").text,
                        model->layers[model->layer_count - 1].outputs);
}
