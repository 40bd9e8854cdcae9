#include "store/network_file.h"

#include <float.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "store/stem_file.h"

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

// The stem's layers count first. A pooling's parts have no rows.
static layer_part part_of(const char *root, const dinn_model *model, size_t index, size_t part) {
    static const char *const names[] = {"weight_mid", "weight_rad", "bias_mid", "bias_rad"};
    bool weights = part < 2, radius = part % 2;
    layer_part found = {h5_member(layer_name(root, index).text, names[part]),
                        .values = model->parameters + radius * model->parameter_count,
                        .is_radius = radius};
    if (index < model->stem.count) {
        const stem_layer *l = &model->stem.layers[index];
        found.shape = weights ? H5_MATRIX(l->rows, l->columns) : H5_VECTOR(l->bias_count);
        found.values += weights ? l->weights : model->weight_count + l->biases;
    } else {
        const layer *l = &model->layers[index - model->stem.count];
        found.shape = weights ? H5_MATRIX(l->outputs, l->inputs) : H5_VECTOR(l->outputs);
        found.values += weights ? l->weights : l->biases;
    }
    return found;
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
    const stem_layer *early = index < model->stem.count ? &model->stem.layers[index] : nullptr;
    layer l = early ? (layer){.activation = early->activation, .leak = early->leak}
                    : model->layers[index - model->stem.count];
    h5_name group = layer_name(root, index);
    h5_add_group(file, group.text);
    h5_write_text(file, group.text, "kind", early ? stem_kind_names[early->kind] : "dense");
    h5_write_text(file, group.text, "activation", activation_names[l.activation]);
    if (l.activation == ACTIVATION_LEAKY_RELU)
        h5_write_number(file, group.text, "leak", H5T_IEEE_F64LE, l.leak);
    if (early)
        write_stem_layer(file, group.text, *early);
}

void network_file_write(h5_file *file, const char *root, const dinn_model *model) {
    write_scaling(file, h5_member(root, "input").text, &model->input);
    write_scaling(file, h5_member(root, "output").text, &model->output);
    if (model->stem.count)
        write_grid(file, h5_member(root, "input").text, model->stem.input);
    for (size_t i = 0; i < model->stem.count + model->layer_count; i++)
        write_layer(file, root, model, i);
}

void network_file_write_parameters(h5_file *file, const char *root, const dinn_model *model) {
    for (size_t i = 0; i < (model->stem.count + model->layer_count) * LAYER_PARTS; i++) {
        layer_part part = part_of(root, model, i / LAYER_PARTS, i % LAYER_PARTS);
        if (part.shape.rows)
            h5_write(file, part.name.text, stored_type(model, part), part.shape, part.values, 1);
    }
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

static void read_activation(activation_id *id, double *leak, h5_file *file, const char *group) {
    const char *name = h5_read_text(file, group, "activation");
    *id = name_index(activation_names, ACTIVATION_COUNT, name);
    if (*id == ACTIVATION_COUNT)
        h5_reject(file, "%s has the activation '%s', which this dinn does not know", group, name);
    *leak = *id == ACTIVATION_LEAKY_RELU ? h5_read_number(file, group, "leak") : 0;
    if (*leak != 0 && !(LEAST_LEAK <= *leak && *leak <= 1))
        h5_reject(file, "%s: leak must be 0, or from %g to 1", group, LEAST_LEAK);
}

static h5_shape measure_weights(dinn_model *model, h5_file *file, const char *group) {
    h5_array weights = h5_measure(file, h5_member(group, "weight_mid").text, 2);
    if (weights.bytes < sizeof(double))
        model->precision = DINN_FLOAT32;
    return weights.shape;
}

static void read_dense_header(dinn_model *model, h5_file *file, const char *group) {
    layer *l = &model->layers[model->layer_count++];
    read_activation(&l->activation, &l->leak, file, group);
    h5_shape shape = measure_weights(model, file, group);
    l->outputs = shape.rows;
    l->inputs = shape.columns;
    size_t given = l > model->layers   ? l[-1].outputs
                   : model->stem.count ? grid_size(stem_output(&model->stem))
                                       : l->inputs;
    if (l->inputs != given)
        h5_reject(file, "%s takes %zu inputs, but the layer before gives %zu", group, l->inputs,
                  given);
}

static void read_stem_header(dinn_model *model, h5_file *file, const char *group, stem_kind kind) {
    stem_layer *l = &model->stem.layers[model->stem.count++];
    l->kind = kind;
    read_activation(&l->activation, &l->leak, file, group);
    read_stem_layer(l, file, group);
    if (model->layer_count || model->stem.count > MOST_STEM_LAYERS ||
        (kind > STEM_ELMAN && l->activation != ACTIVATION_IDENTITY))
        h5_reject(file,
                  "%s follows a dense layer or %d others, or has an activation that it cannot",
                  group, MOST_STEM_LAYERS);
    if (file->status == DINN_OK && stem_lay_out(&model->stem) != DINN_OK)
        h5_reject(file, "%s", dinn_last_error());
    h5_shape shape =
        is_pooling(kind) ? H5_MATRIX(l->rows, l->columns) : measure_weights(model, file, group);
    if (shape.rows != l->rows || shape.columns != l->columns)
        h5_reject(file, "%s needs %zu x %zu weights", group, l->rows, l->columns);
}

static void read_layer_header(dinn_model *model, h5_file *file, const char *root, size_t index) {
    h5_name group = layer_name(root, index);
    const char *name = h5_read_text(file, group.text, "kind");
    stem_kind kind = name_index(stem_kind_names, STEM_KINDS, name);
    if (kind < STEM_KINDS && index == 0)
        model->stem.input = read_grid(file, h5_member(root, "input").text);
    if (kind < STEM_KINDS)
        read_stem_header(model, file, group.text, kind);
    else if (strcmp(name, "dense") == 0)
        read_dense_header(model, file, group.text);
    else
        h5_reject(file, "%s is of kind '%s', which this dinn does not know", group.text, name);
}

static void read_part(h5_file *file, layer_part part) {
    if (part.shape.rows)
        h5_read_within(part.values, file, part.name.text, part.shape,
                       part.is_radius ? (span){0, INFINITY} : (span){-DBL_MAX, DBL_MAX});
}

dinn_status network_file_read(dinn_model *model, h5_file *file, const char *root) {
    h5_name layers = h5_member(root, "layers");
    size_t count = 0;
    while (h5_has(file, layers.text) && h5_has(file, layer_name(root, count).text))
        count++;
    if (count == 0)
        h5_reject(file, "not a model: it has no %s/layers/0", root);
    if (h5_count_members(file, layers.text) != count)
        h5_reject(file, "%s is missing or damaged", layer_name(root, count).text);
    TRY(file->status);
    TAKE(&model->memory, model->layers, count);
    TAKE(&model->memory, model->stem.layers, count);
    model->precision = DINN_FLOAT64;
    for (size_t i = 0; i < count && file->status == DINN_OK; i++)
        read_layer_header(model, file, root, i);
    if (model->layer_count == 0)
        h5_reject(file, "its last layer must be dense");
    TRY(file->status);
    TRY(model_lay_out(model));
    for (size_t i = 0; i < count * LAYER_PARTS; i++)
        read_part(file, part_of(root, model, i / LAYER_PARTS, i % LAYER_PARTS));
    TRY(read_scaling(&model->input, file, h5_member(root, "input").text,
                     model->stem.count ? grid_size(model->stem.input) : model->layers[0].inputs));
    return read_scaling(&model->output, file, h5_member(root, "output").text,
                        model->layers[model->layer_count - 1].outputs);
}
