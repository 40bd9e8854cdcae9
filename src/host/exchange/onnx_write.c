#include <onnx.pb-c.h>
#include <stdlib.h>

#include "exchange/exchange.h"
#include "store/json.h"

// Every runtime since 2021 reads these.
enum { IR_VERSION = 7, OPERATOR_SET = 13, FLOAT_ATTRIBUTE = 1, INT_ATTRIBUTE = 2 };

typedef struct {
    const dinn_model *model;
    arena memory;
    Onnx__Graph graph;
    char *row; // the name of the last node's output
} writer;

static int element_type(const writer *w) {
    return w->model->precision == DINN_FLOAT32 ? ONNX_FLOAT : ONNX_DOUBLE;
}

// A vector if it has 0 rows. It becomes the last node's next input.
static dinn_status add_constant(writer *w, const char *name, const double *values, size_t rows,
                                size_t columns) {
    Onnx__Node *node = w->graph.node[w->graph.n_node - 1];
    size_t count = (rows ? rows : 1) * columns;
    Onnx__Tensor *t;
    TAKE(&w->memory, t, 1);
    onnx__tensor__init(t);
    KEEP(t->name, arena_print(&w->memory, "%s.%s", node->name, name));
    TAKE(&w->memory, t->dims, 2);
    if (rows)
        t->dims[t->n_dims++] = (int64_t)rows;
    t->dims[t->n_dims++] = (int64_t)columns;
    t->has_data_type = true;
    t->data_type = element_type(w);
    if (t->data_type == ONNX_DOUBLE) {
        t->double_data = (double *)values;
        t->n_double_data = count;
    } else {
        TAKE(&w->memory, t->float_data, count);
        for (; t->n_float_data < count; t->n_float_data++)
            t->float_data[t->n_float_data] = (float)values[t->n_float_data];
    }
    node->input[node->n_input++] = t->name;
    w->graph.initializer[w->graph.n_initializer++] = t;
    return DINN_OK;
}

static dinn_status add_node(writer *w, const char *kind, const Onnx__Attribute *attribute) {
    Onnx__Node *node;
    TAKE(&w->memory, node, 1);
    onnx__node__init(node);
    node->op_type = (char *)kind;
    KEEP(node->name, arena_print(&w->memory, "%s_%zu", kind, w->graph.n_node));
    TAKE(&w->memory, node->input, 3);
    TAKE(&w->memory, node->output, 1);
    node->input[node->n_input++] = w->row;
    node->output[node->n_output++] = w->row = node->name;
    if (attribute) {
        KEEP(node->attribute,
             arena_take(&w->memory, node->n_attribute = 1, sizeof(Onnx__Attribute *)));
        TAKE(&w->memory, node->attribute[0], 1);
        *node->attribute[0] = *attribute;
    }
    w->graph.node[w->graph.n_node++] = node;
    return DINN_OK;
}

// Left out if it changes nothing.
static dinn_status add_scaling(writer *w, const char *kind, const double *values, size_t count,
                               double neutral) {
    bool needed = false;
    for (size_t i = 0; i < count; i++)
        needed = needed || values[i] != neutral;
    if (!needed)
        return DINN_OK;
    TRY(add_node(w, kind, nullptr));
    return add_constant(w, neutral ? "scale" : "shift", values, 0, count);
}

const char *const onnx_activations[ACTIVATION_COUNT] = {[ACTIVATION_RELU] = "Relu",
                                                        [ACTIVATION_LEAKY_RELU] = "LeakyRelu",
                                                        [ACTIVATION_TANH] = "Tanh",
                                                        [ACTIVATION_SIGMOID] = "Sigmoid"};

// ONNX has the slope of a leaky ReLU only in float32.
static dinn_status add_layer(writer *w, const layer *l) {
    Onnx__Attribute turned = ONNX__ATTRIBUTE__INIT, slope = ONNX__ATTRIBUTE__INIT;
    bool leaks = l->activation == ACTIVATION_LEAKY_RELU;
    turned.name = "transB";
    turned.has_type = turned.has_i = slope.has_type = slope.has_f = true;
    turned.type = INT_ATTRIBUTE;
    turned.i = 1;
    slope.name = "alpha";
    slope.type = FLOAT_ATTRIBUTE;
    slope.f = (float)l->leak;
    if (l->activation != ACTIVATION_IDENTITY && !onnx_activations[l->activation])
        return BAD_INPUT("dinn knows no ONNX operator for the activation %s",
                         activation_names[l->activation]);
    if (leaks && w->model->precision == DINN_FLOAT64 && slope.f != l->leak)
        return BAD_INPUT("ONNX would round the leak %g to float32, and the bounds of this float64 "
                         "model would not hold for that; train with one such as 0.0078125",
                         l->leak);
    TRY(add_node(w, "Gemm", &turned));
    TRY(add_constant(w, "weight", w->model->parameters + l->weights, l->outputs, l->inputs));
    TRY(add_constant(w, "bias", w->model->parameters + l->biases, 0, l->outputs));
    return l->activation == ACTIVATION_IDENTITY
               ? DINN_OK
               : add_node(w, onnx_activations[l->activation], leaks ? &slope : nullptr);
}

// With the parts that it points to.
typedef struct {
    Onnx__Port port, *list[1];
    Onnx__Type type;
    Onnx__TensorType tensor;
    Onnx__Shape shape;
    Onnx__Dimension axes[2], *axis_list[2];
    Onnx__Entry names;
} described_port;

static dinn_status describe_port(described_port *p, writer *w, const char *name,
                                 const scaling *columns, const char *key) {
    *p = (described_port){ONNX__PORT__INIT,       {&p->port},
                          ONNX__TYPE__INIT,       ONNX__TENSOR_TYPE__INIT,
                          ONNX__SHAPE__INIT,      {ONNX__DIMENSION__INIT, ONNX__DIMENSION__INIT},
                          {p->axes, p->axes + 1}, ONNX__ENTRY__INIT};
    p->port.name = (char *)name;
    p->port.type = &p->type;
    p->type.tensor_type = &p->tensor;
    p->tensor.has_elem_type = p->axes[1].has_dim_value = true;
    p->tensor.elem_type = element_type(w);
    p->tensor.shape = &p->shape;
    p->shape.n_dim = COUNT_OF(p->axes);
    p->shape.dim = p->axis_list;
    p->axes[0].dim_param = "rows";
    p->axes[1].dim_value = (int64_t)columns->count;
    json_auto_t *names = names_json(columns->names, columns->count);
    p->names.key = (char *)key;
    KEEP(p->names.value, json_dumps(names, 0));
    return arena_defer(&w->memory, free, p->names.value);
}

static dinn_status write_model(FILE *file, writer *w) {
    const dinn_model *model = w->model;
    const scaling *in = &model->input, *out = &model->output;
    size_t most = 2 * model->layer_count + 4;
    described_port input, output;
    KEEP(w->graph.node, arena_take(&w->memory, most, sizeof(Onnx__Node *)));
    KEEP(w->graph.initializer, arena_take(&w->memory, most, sizeof(Onnx__Tensor *)));
    TRY(describe_port(&input, w, w->row, in, ONNX_FEATURES));
    TRY(describe_port(&output, w, "targets", out, ONNX_TARGETS));
    TRY(add_scaling(w, "Sub", in->shift, in->count, 0));
    TRY(add_scaling(w, "Div", in->scale, in->count, 1));
    for (size_t i = 0; i < model->layer_count; i++)
        TRY(add_layer(w, &model->layers[i]));
    TRY(add_scaling(w, "Mul", out->scale, out->count, 1));
    TRY(add_scaling(w, "Add", out->shift, out->count, 0));
    Onnx__Graph graph = w->graph;
    graph.node[graph.n_node - 1]->output[0] = output.port.name;
    graph.name = "dinn";
    graph.n_input = graph.n_output = 1;
    graph.input = input.list;
    graph.output = output.list;

    Onnx__OperatorSet set = ONNX__OPERATOR_SET__INIT;
    Onnx__Model whole = ONNX__MODEL__INIT;
    set.has_version = whole.has_ir_version = true;
    set.version = OPERATOR_SET;
    whole.ir_version = IR_VERSION;
    whole.producer_name = "dinn";
    whole.producer_version = DINN_VERSION;
    whole.graph = &graph;
    whole.n_opset_import = 1;
    whole.opset_import = (Onnx__OperatorSet *[]){&set};
    whole.n_metadata_props = 2;
    whole.metadata_props = (Onnx__Entry *[]){&input.names, &output.names};
    size_t size = onnx__model__get_packed_size(&whole);
    uint8_t *bytes;
    if (size > INT32_MAX)
        return BAD_INPUT("the network takes over 2 GiB, which one ONNX file cannot hold");
    RESERVE(&w->memory, bytes, size);
    fwrite(bytes, 1, onnx__model__pack(&whole, bytes), file);
    return DINN_OK;
}

dinn_status onnx_write(FILE *file, const dinn_model *model) {
    writer w = {model, .graph = ONNX__GRAPH__INIT, .row = "features"};
    dinn_status status = write_model(file, &w);
    arena_free(&w.memory);
    return status;
}
