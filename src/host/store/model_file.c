#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/h5.h"
#include "store/store.h"

static const char *const history_names[HISTORY_COLUMNS] = {
    "stage", "epoch", "rate", "loss_lower", "loss_upper", "mse_lower", "mse_upper", "mean_width"};

#define RECORD_TEXT(name)                                                                          \
    { #name, offsetof(training_record, name) }
static const struct {
    const char *name;
    size_t offset;
} record_texts[] = {RECORD_TEXT(recipe),  RECORD_TEXT(data_digest), RECORD_TEXT(date_order),
                    RECORD_TEXT(backend), RECORD_TEXT(basis),       RECORD_TEXT(guarantees),
                    RECORD_TEXT(outcome)};

typedef struct {
    char text[64];
} object_name;

static object_name member(const char *group, const char *name) {
    object_name joined;
    snprintf(joined.text, sizeof joined.text, "%.40s/%.20s", group, name);
    return joined;
}

static object_name layer_name(size_t index) {
    object_name name;
    snprintf(name.text, sizeof name.text, "/layers/%zu", index);
    return name;
}

// One of a layer's four data sets, and its place among the parameters.
typedef struct {
    object_name name;
    h5_shape shape;
    double *values;
    bool is_radius;
} layer_part;

enum { LAYER_PARTS = 4 };

static layer_part part_of(const dinn_model *model, size_t index, size_t part) {
    static const char *const names[] = {"weight_mid", "weight_rad", "bias_mid", "bias_rad"};
    const layer *l = &model->layers[index];
    bool weights = part < 2, radius = part % 2;
    return (layer_part){member(layer_name(index).text, names[part]),
                        weights ? H5_MATRIX(l->outputs, l->inputs) : H5_VECTOR(l->outputs),
                        model->parameters + (weights ? l->weights : l->biases) +
                            (radius ? model->parameter_count : 0),
                        radius};
}

static void write_scaling(h5_file *file, const char *group, const scaling *s) {
    h5_write(file, member(group, "shift").text, H5T_IEEE_F64LE, H5_VECTOR(s->count), s->shift, 1);
    h5_write(file, member(group, "scale").text, H5T_IEEE_F64LE, H5_VECTOR(s->count), s->scale, 1);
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

static void write_layer(h5_file *file, const dinn_model *model, size_t index) {
    const layer *l = &model->layers[index];
    object_name group = layer_name(index);
    for (size_t p = 0; p < LAYER_PARTS; p++) {
        layer_part part = part_of(model, index, p);
        h5_write(file, part.name.text, stored_type(model, part), part.shape, part.values, 1);
    }
    h5_write_texts(file, group.text, "kind", H5_SCALAR, (const char *[]){"dense"});
    h5_write_texts(file, group.text, "activation", H5_SCALAR, &activation_names[l->activation]);
    if (l->activation == ACTIVATION_LEAKY_RELU)
        h5_write_number(file, group.text, "leak", H5T_IEEE_F64LE, l->leak);
}

dinn_status model_save(const dinn_model *model, const char *path) {
    const training_record *r = &model->record;
    h5_file file = h5_create(path);
    write_scaling(&file, "/input", &model->input);
    write_scaling(&file, "/output", &model->output);
    for (size_t i = 0; i < model->layer_count; i++)
        write_layer(&file, model, i);
    for (size_t i = 0; i < COUNT_OF(record_texts); i++)
        h5_write_texts(&file, "/", record_texts[i].name, H5_SCALAR,
                       (const char *const *)((const char *)r + record_texts[i].offset));
    for (size_t c = 0; r->epochs && c < HISTORY_COLUMNS; c++)
        h5_write(&file, member("/history", history_names[c]).text,
                 c <= HISTORY_EPOCH ? H5T_STD_I64LE : H5T_IEEE_F64LE, H5_VECTOR(r->epochs),
                 r->history[c], 1);
    return h5_save(&file);
}

static dinn_status read_scaling(scaling *s, h5_file *file, const char *group, size_t count) {
    s->count = count;
    TAKE(file->memory, s->shift, count);
    TAKE(file->memory, s->scale, count);
    h5_read(s->shift, file, member(group, "shift").text, H5_VECTOR(count), 1);
    h5_read(s->scale, file, member(group, "scale").text, H5_VECTOR(count), 1);
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(s->shift[i]) || !isfinite(s->scale[i]) || s->scale[i] == 0)
            h5_reject(file, "%s: a shift or scale is not finite, or a scale is 0", group);
    }
    s->names = h5_read_texts(file, group, "names", count);
    return file->status;
}

static void read_layer_header(dinn_model *model, h5_file *file, size_t index) {
    layer *l = &model->layers[index];
    object_name group = layer_name(index);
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
    h5_shape shape = h5_measure(file, member(group.text, "weight_mid").text, 2, &bytes);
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

static dinn_status read_record(training_record *r, h5_file *file) {
    for (size_t i = 0; i < COUNT_OF(record_texts); i++) {
        const char *name = record_texts[i].name;
        *(const char **)((char *)r + record_texts[i].offset) =
            h5_has_attribute(file, "/", name) ? h5_read_text(file, "/", name) : "";
    }
    size_t bytes;
    r->epochs = h5_has(file, "/history") ? h5_measure(file, "/history/epoch", 1, &bytes).rows : 0;
    for (size_t c = 0; r->epochs && c < HISTORY_COLUMNS; c++) {
        TAKE(file->memory, r->history[c], r->epochs);
        h5_read(r->history[c], file, member("/history", history_names[c]).text,
                H5_VECTOR(r->epochs), 1);
    }
    return file->status;
}

static dinn_status read_model(dinn_model *model, h5_file *file) {
    while (h5_has(file, layer_name(model->layer_count).text))
        model->layer_count++;
    if (model->layer_count == 0)
        h5_reject(file, "not a model: it has no /layers/0");
    H5G_info_t members;
    if (H5Gget_info_by_name(file->id, "/layers", &members, H5P_DEFAULT) < 0 ||
        members.nlinks != model->layer_count)
        h5_reject(file, "%s is missing or damaged", layer_name(model->layer_count).text);
    TRY(file->status);
    TAKE(&model->memory, model->layers, model->layer_count);
    model->precision = DINN_FLOAT64;
    for (size_t i = 0; i < model->layer_count; i++)
        read_layer_header(model, file, i);
    TRY(file->status);
    TRY(model_lay_out(model));
    for (size_t i = 0; i < model->layer_count * LAYER_PARTS; i++)
        read_part(file, part_of(model, i / LAYER_PARTS, i % LAYER_PARTS));
    TRY(read_scaling(&model->input, file, "/input", model->layers[0].inputs));
    TRY(read_scaling(&model->output, file, "/output",
                     model->layers[model->layer_count - 1].outputs));
    return read_record(&model->record, file);
}

dinn_status model_load(dinn_model **model, const char *path) {
    dinn_model *loaded;
    KEEP(loaded, calloc(1, sizeof *loaded));
    h5_file file = h5_open(path, &loaded->memory);
    file.status = read_model(loaded, &file);
    if (h5_close(&file) == DINN_OK)
        *model = loaded;
    else
        dinn_model_free(loaded);
    return file.status;
}
