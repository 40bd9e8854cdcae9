// Follows the one row that flows through an ONNX graph, and hands each operation on it to the
// folding.
#include "base/files.h"
#include "base/util.h"
#include "exchange/exchange.h"
#include "exchange/folding.h"
#include "exchange/onnx_values.h"
#include "store/json.h"

// From this version on, constants are spread as NumPy would.
enum { LEAST_OPERATOR_SET = 7, MOST_NODE_INPUTS = 8 };

typedef struct {
    const char *path;
    arena memory;
    json_t *places; // of the values, by name
    onnx_value *values;
    size_t value_count, step;
    size_t batch;   // rows at a time; 1 if that is left open
    bool is_double; // whether the row is by now
    folding fold;
    // The node under way:
    const Onnx__Node *node;
    const onnx_value *in[MOST_NODE_INPUTS];
    onnx_value out;
} reader;

static const onnx_value *find(const reader *r, const char *name) {
    json_t *place = json_object_get(r->places, name);
    return place ? &r->values[json_integer_value(place)] : nullptr;
}

static dinn_status define(reader *r, const char *name, onnx_value v) {
    r->values[r->value_count] = v;
    return json_object_set_new_nocheck(r->places, name, json_integer((json_int_t)r->value_count++))
               ? OUT_OF_MEMORY()
               : DINN_OK;
}

static bool is_standard(const char *domain) { return !*domain || strcmp(domain, "ai.onnx") == 0; }

static bool is_op(const reader *r, const char *name) { return strcmp(r->node->op_type, name) == 0; }

// Input `which` must be the row as it now is, and the first `count` others constants. The result
// starts as that row, one step on.
static dinn_status take_row(reader *r, size_t which, size_t count) {
    for (size_t i = 0; i <= count; i++) {
        if (!r->in[i])
            return BAD_INPUT("it lacks an input");
        if (r->in[i]->is_of_a_shape)
            return BAD_INPUT("it computes with a shape, which may depend on the batch");
        if (i == which && r->in[i]->numbers)
            return BAD_INPUT("it computes on a constant, where dinn expects the network's values");
        if (!r->in[i]->numbers && (i != which || r->in[i]->step != r->step))
            return BAD_INPUT("the network branches here, and dinn reads only a chain of layers");
    }
    r->out = *r->in[which];
    r->out.step = ++r->step;
    return DINN_OK;
}

static dinn_status spread(const double **numbers, reader *r, onnx_value constant, size_t width) {
    return value_spread(numbers, &r->memory, constant, r->out, width);
}

static dinn_status read_arithmetic(reader *r) {
    size_t which = r->in[0]->numbers && r->in[1] && !r->in[1]->numbers;
    const double *constants;
    TRY(take_row(r, which, 1));
    TRY(spread(&constants, r, *r->in[1 - which], r->fold.width));
    while (r->out.rank < r->in[1 - which]->rank) { // the constant's leading axes, of 1
        memmove(r->out.dims + 1, r->out.dims, r->out.rank++ * sizeof *r->out.dims);
        r->out.dims[0] = 1;
    }
    for (size_t i = 0; is_op(r, "Div") && i < r->fold.width; i++) {
        if (which || constants[i] == 0)
            return BAD_INPUT("it divides by 0, or by the network's values");
    }
    return fold_constant(&r->fold,
                         is_op(r, "Add")   ? FOLD_ADD
                         : is_op(r, "Mul") ? FOLD_MULTIPLY
                         : is_op(r, "Div") ? FOLD_DIVIDE
                         : which           ? FOLD_SUBTRACT_FROM
                                           : FOLD_SUBTRACT,
                         constants);
}

// A weight that is a vector gives one output, and no axis for it.
static dinn_status read_product(reader *r) {
    bool is_gemm = is_op(r, "Gemm"), turned = node_number(r->node, "transB", 0) != 0;
    const double *biases = nullptr;
    TRY(take_row(r, 0, is_gemm && r->in[2] ? 2 : 1));
    const onnx_value *w = r->in[1];
    size_t width = r->fold.width, outputs = w->rank == 2 ? w->dims[!turned] : 1;
    if (node_number(r->node, "transA", 0) != 0 || r->out.rank == 0 ||
        r->out.dims[r->out.rank - 1] != width)
        return BAD_INPUT("it does not multiply whole rows of %zu values", width);
    if (w->rank < 1 || w->rank > 2 || w->count != width * outputs)
        return BAD_INPUT("its weights do not fit rows of %zu values", width);
    r->out.dims[r->out.rank - 1] = outputs;
    r->out.rank -= w->rank == 1;
    r->out.count = r->batch * outputs;
    if (is_gemm && r->in[2])
        TRY(spread(&biases, r, *r->in[2], outputs));
    return fold_dense(&r->fold, outputs, w->numbers,
                      (size_t[]){turned ? width : 1, turned ? 1 : outputs},
                      node_number(r->node, "alpha", 1), biases, node_number(r->node, "beta", 1));
}

static dinn_status read_window(reader *r) {
    bool convolves = is_op(r, "Conv");
    const onnx_value *weights = convolves ? r->in[1] : nullptr,
                     *biases = convolves ? r->in[2] : nullptr;
    stem_layer l;
    TRY(take_row(r, 0, convolves + (biases != nullptr)));
    TRY(node_window(&l, r->node, &r->out, weights));
    if (grid_size(l.in) != r->fold.width || (biases && biases->count != l.units))
        return BAD_INPUT("it does not take whole rows of %zu values, or its biases do not fit",
                         r->fold.width);
    r->out.dims[r->out.rank - 2] = l.out.height;
    r->out.dims[r->out.rank - 1] = l.out.width;
    r->out.dims[1] = l.out.channels;
    r->out.count = r->batch * grid_size(l.out);
    return fold_window(&r->fold, l, weights ? weights->numbers : nullptr,
                       biases ? biases->numbers : nullptr);
}

static dinn_status read_activation(reader *r, activation_id id) {
    double leak = id == ACTIVATION_LEAKY_RELU ? node_number(r->node, "alpha", 0.01F) : 0;
    if (leak != 0 && !(LEAST_LEAK <= leak && leak <= 1))
        return BAD_INPUT("its slope is %g, and dinn takes those from 0 to 1", leak);
    TRY(take_row(r, 0, 0));
    return fold_activation(&r->fold,
                           id == ACTIVATION_LEAKY_RELU && leak == 0 ? ACTIVATION_RELU : id, leak);
}

// Its constants run along axis 1. Up to version 13, more outputs are the only sign of training.
static dinn_status read_normalisation(reader *r) {
    const double *parts[4];
    double epsilon = node_number(r->node, "epsilon", 1e-5F);
    if (node_number(r->node, "training_mode", 0) != 0 || r->node->n_output > 1)
        return BAD_INPUT("it is in training mode; export the network in evaluation mode");
    TRY(take_row(r, 0, COUNT_OF(parts)));
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        onnx_value constant = *r->in[i + 1];
        while (constant.rank + 1 < r->out.rank)
            constant.dims[constant.rank++] = 1;
        TRY(spread(&parts[i], r, constant, r->fold.width));
    }
    for (size_t i = 0; i < r->fold.width; i++) {
        if (!(parts[3][i] >= 0 && epsilon >= 0 && parts[3][i] + epsilon >= 1e-30))
            return BAD_INPUT("a variance is not positive");
    }
    return fold_normalisation(&r->fold, parts, epsilon);
}

static dinn_status value_of_attribute(onnx_value *v, reader *r, const Onnx__Attribute *a) {
    Onnx__Tensor list = ONNX__TENSOR__INIT;
    bool real = a->has_f || a->n_floats, single = a->has_f || a->has_i;
    list.data_type = real ? ONNX_FLOAT : ONNX_INT64;
    list.n_float_data = list.n_int64_data = single ? 1 : a->n_floats + a->n_ints;
    list.float_data = single ? (float *)&a->f : a->floats;
    list.int64_data = single ? (int64_t *)&a->i : a->ints;
    list.n_dims = !single;
    list.dims = &(int64_t){(int64_t)(real ? a->n_floats : a->n_ints)};
    return value_of_tensor(v, &r->memory, a->t ? a->t : &list, r->path);
}

// scikit-learn's: (x - offset) * scale, always as float32.
static dinn_status read_scaler(reader *r) {
    TRY(take_row(r, 0, 0));
    for (int part = 0; part < 2; part++) {
        const Onnx__Attribute *given = node_attribute(r->node, part ? "scale" : "offset");
        const double *constants;
        onnx_value list;
        if (!given)
            return BAD_INPUT("it lacks its offset or scale");
        TRY(value_of_attribute(&list, r, given));
        TRY(spread(&constants, r, list, r->fold.width));
        TRY(fold_constant(&r->fold, part ? FOLD_MULTIPLY : FOLD_SUBTRACT, constants));
    }
    bool rounds = r->is_double;
    r->is_double = false;
    return rounds ? fold_rounding(&r->fold) : DINN_OK;
}

// The allowance covers the rounding of the inputs themselves.
static dinn_status read_cast(reader *r) {
    double to = node_number(r->node, "to", 0), *narrowed;
    if (r->in[0]->numbers) {
        r->out = *r->in[0];
        TAKE(&r->memory, narrowed, r->out.count);
        for (size_t i = 0; i < r->out.count; i++)
            narrowed[i] = to == ONNX_FLOAT    ? (float)r->out.numbers[i]
                          : to == ONNX_DOUBLE ? r->out.numbers[i]
                                              : trunc(r->out.numbers[i]);
        r->out.numbers = narrowed;
        return to == ONNX_FLOAT || to == ONNX_DOUBLE || to == ONNX_INT64 || to == ONNX_INT32
                   ? DINN_OK
                   : BAD_INPUT("it casts to ONNX's type %g", to);
    }
    if (to != ONNX_FLOAT && to != ONNX_DOUBLE)
        return BAD_INPUT("it casts to ONNX's type %g, and dinn computes in float32 or float64", to);
    bool rounds = r->is_double && to == ONNX_FLOAT && r->step > 0;
    r->is_double = to == ONNX_DOUBLE;
    TRY(take_row(r, 0, 0));
    return rounds ? fold_rounding(&r->fold) : DINN_OK;
}

static dinn_status apply(reader *r) {
    static const struct {
        const char *name;
        dinn_status (*read)(reader *r);
    } operators[] = {{"Gemm", read_product},
                     {"MatMul", read_product},
                     {"Conv", read_window},
                     {"MaxPool", read_window},
                     {"AveragePool", read_window},
                     {"GlobalMaxPool", read_window},
                     {"GlobalAveragePool", read_window},
                     {"Add", read_arithmetic},
                     {"Sub", read_arithmetic},
                     {"Mul", read_arithmetic},
                     {"Div", read_arithmetic},

                     {"BatchNormalization", read_normalisation},
                     {"Scaler", read_scaler},
                     {"Cast", read_cast}};
    const Onnx__Node *node = r->node;
    bool known = false,
         standard = is_standard(node->domain) || strcmp(node->domain, "ai.onnx.ml") == 0;
    if (standard && is_op(r, "Constant") && node->n_attribute == 1)
        return value_of_attribute(&r->out, r, node->attribute[0]);
    if (standard && r->in[0] && node->n_input <= MOST_NODE_INPUTS) {
        for (size_t i = 0; i < COUNT_OF(operators); i++) {
            if (is_op(r, operators[i].name))
                return operators[i].read(r);
        }
        for (activation_id id = 0; id < ACTIVATION_COUNT; id++) {
            if (onnx_activations[id] && is_op(r, onnx_activations[id]))
                return read_activation(r, id);
        }
        TRY(value_rearrange(&r->out, &known, &r->memory, node, r->in));
    }
    return known ? DINN_OK
                 : BAD_INPUT("dinn does not support the operator %s%s%s", node->domain,
                             *node->domain ? "." : "", node->op_type);
}

// With one row at a time, any shape holds it. With more, each must stay on a place of its own along
// the first axis.
static dinn_status read_node(reader *r, const Onnx__Node *node) {
    r->node = node;
    for (size_t i = 0; i < MOST_NODE_INPUTS; i++) {
        const char *name = i < node->n_input ? node->input[i] : "";
        if (!(r->in[i] = *name ? find(r, name) : nullptr) && *name)
            return BAD_INPUT("no node before it gives its input '%s'", name);
    }
    TRY(apply(r));
    r->out.is_of_a_shape = is_op(r, "Shape");
    for (size_t i = 0; i < MOST_NODE_INPUTS && r->out.numbers; i++)
        r->out.is_of_a_shape |= r->in[i] && r->in[i]->is_of_a_shape;
    if (!r->out.numbers && r->batch > 1 && (r->out.rank == 0 || r->out.dims[0] != r->batch))
        return BAD_INPUT("it mixes the rows of a batch");
    return node->n_output ? define(r, node->output[0], r->out) : BAD_INPUT("it has no output");
}

// The first axis of several is the batch. Older files list their constants among the inputs.
static dinn_status read_input(reader *r, const Onnx__Graph *graph) {
    const Onnx__Port *input = nullptr;
    size_t count = 0;
    for (size_t i = 0; i < graph->n_input; i++) {
        input = find(r, graph->input[i]->name) ? input : graph->input[i];
        count += input == graph->input[i];
    }
    if (count != 1)
        return BAD_INPUT("it has %zu inputs, and dinn reads networks with one, of any shape",
                         count);
    const Onnx__TensorType *type = input->type ? input->type->tensor_type : nullptr;
    if (!type || !type->shape || (type->elem_type != ONNX_FLOAT && type->elem_type != ONNX_DOUBLE))
        return BAD_INPUT("its input '%s' is not a float32 or float64 tensor of a known shape",
                         input->name);
    onnx_value row = {.count = 1};
    for (size_t i = 0; i < type->shape->n_dim; i++) {
        int64_t size = type->shape->dim[i]->dim_value;
        if (size <= 0 && i > 0)
            return BAD_INPUT("axis %zu of its input '%s' has no fixed size", i, input->name);
        TRY(value_add_axis(&row, fmax((double)size, 1)));
    }
    r->batch = row.rank > 1 ? row.dims[0] : 1;
    r->is_double = type->elem_type == ONNX_DOUBLE;
    r->fold = (folding){&r->memory, r->is_double ? DINN_FLOAT64 : DINN_FLOAT32,
                        row.count / r->batch, row.count / r->batch};
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__Node *node = graph->node[i];
        if (strcmp(node->op_type, "Scaler") == 0 ||
            (strcmp(node->op_type, "Cast") == 0 && node_number(node, "to", 0) == ONNX_FLOAT))
            r->fold.precision = DINN_FLOAT32;
    }
    return define(r, input->name, row);
}

static dinn_status read_graph(dinn_model **model, reader *r, const Onnx__Graph *graph) {
    TAKE(&r->memory, r->values, graph->n_initializer + graph->n_node + 1);
    for (size_t i = 0; i < graph->n_initializer; i++) {
        const Onnx__Tensor *t = graph->initializer[i];
        onnx_value v;
        dinn_status status = value_of_tensor(&v, &r->memory, t, r->path);
        TRY(status ? FAIL(status, "tensor '%s': %s", t->name, dinn_last_error())
                   : define(r, t->name, v));
    }
    TRY(read_input(r, graph));
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__Node *node = graph->node[i];
        dinn_status status = read_node(r, node);
        if (status != DINN_OK)
            return FAIL(status, "node %zu (%s%s%s): %s", i + 1, node->op_type,
                        *node->name ? " " : "", node->name, dinn_last_error());
    }
    const onnx_value *result = graph->n_output == 1 ? find(r, graph->output[0]->name) : nullptr;
    if (!result || result->numbers || result->step != r->step)
        return BAD_INPUT(
            "dinn reads networks whose one output is their last layer's; this has %zu output%s",
            graph->n_output, graph->n_output == 1 ? ", from elsewhere" : "s");
    return fold_end(model, &r->fold);
}

// Those that dinn itself has exported, or else numbered ones.
static dinn_status name_columns(scaling *columns, arena *memory, const Onnx__Model *file,
                                const char *key, char letter) {
    json_auto_t *names = nullptr;
    for (size_t i = 0; i < file->n_metadata_props && !names; i++) {
        if (strcmp(file->metadata_props[i]->key, key) == 0)
            names = json_loads(file->metadata_props[i]->value, 0, nullptr);
    }
    for (size_t i = 0; i < columns->count; i++) {
        const char *name = json_array_size(names) == columns->count
                               ? json_string_value(json_array_get(names, i))
                               : nullptr;
        KEEP(columns->names[i],
             name ? arena_print(memory, "%s", name) : arena_print(memory, "%c%zu", letter, i));
    }
    return DINN_OK;
}

static void free_file(void *file) { onnx__model__free_unpacked(file, nullptr); }

static dinn_status read_file(dinn_model **model, reader *r, const char *bytes, size_t size) {
    Onnx__Model *file = onnx__model__unpack(nullptr, size, (const uint8_t *)bytes);
    if (file)
        TRY(arena_defer(&r->memory, free_file, file));
    if (!file || !file->graph)
        return BAD_INPUT("not an ONNX model, or one that is cut short");
    for (size_t i = 0; i < file->n_opset_import; i++) {
        const Onnx__OperatorSet *set = file->opset_import[i];
        if (is_standard(set->domain) && set->version < LEAST_OPERATOR_SET)
            return BAD_INPUT(
                "its operators are of version %lld; export it with version %d or later",
                (long long)set->version, LEAST_OPERATOR_SET);
    }
    TRY(read_graph(model, r, file->graph));
    (*model)->record =
        (training_record){"", "", "", "", "", "enclosure", "imported from ONNX", "", DINN_VERSION};
    TRY(name_columns(&(*model)->input, &(*model)->memory, file, ONNX_FEATURES, 'x'));
    return name_columns(&(*model)->output, &(*model)->memory, file, ONNX_TARGETS, 'y');
}

dinn_status onnx_read(dinn_model **model, const char *path) {
    SCRATCH(memory);
    json_auto_t *places = json_object();
    reader r = {path, .places = places};
    dinn_model *read = nullptr;
    char *bytes;
    size_t size;
    TRY(file_read_bytes(&bytes, &size, &memory, path));
    dinn_status status = read_file(&read, &r, bytes, size);
    arena_free(&r.memory);
    if (status == DINN_OK)
        *model = read;
    else
        dinn_model_free(read);
    return status == DINN_OK ? status : FAIL(status, "%s: %s", path, dinn_last_error());
}
