#include "model/network.h"

#include "interval/span.h"
#include "model/stem_pass.h"

dinn_status network_open(network *net, tensor_pool *pool, const dinn_model *model,
                         dinn_precision precision, tensor_form form, dinn_product product) {
    span *leaks;
    TAKE(&pool->host, leaks, model->layer_count);
    for (size_t i = 0; i < model->layer_count; i++)
        leaks[i] = span_point(model->layers[i].leak);
    *net = (network){.backend = pool->backend, .model = model, .product = product};
    net->leaks = pool_intervals(pool, precision, 1, model->layer_count, leaks);
    net->parameters = pool_matrix(pool, precision, form, 1, model->parameter_count);
    if (model->stem.count)
        TRY(device_stem_open(net, pool));
    return pool_write_balls(pool, net->parameters, model->parameters);
}

tensor layer_weights(const network *net, tensor parameters, size_t i) {
    const layer *l = &net->model->layers[i];
    return tensor_matrix(parameters, l->weights, l->outputs, l->inputs);
}

tensor layer_biases(const network *net, tensor parameters, size_t i) {
    const layer *l = &net->model->layers[i];
    return tensor_matrix(parameters, l->biases, 1, l->outputs);
}

static bool is_identity(const network *net, size_t i) {
    return net->model->layers[i].activation == ACTIVATION_IDENTITY;
}

static product_call dense_product(const network *net, size_t i, tensor z, tensor x) {
    tensor weights = layer_weights(net, net->parameters, i);
    tensor biases = tensor_broadcast(layer_biases(net, net->parameters, i), z);
    return (product_call){z, x, tensor_transposed(weights), biases, net->product};
}

static map_call activation_map(const network *net, size_t i, tensor a, tensor z) {
    map_id id =
        activations[net->model->layers[i].activation].forward[arithmetic_of(net->parameters)];
    return (map_call){id, {a}, {z}, layer_leak(net, i)};
}

void dense_forward(const network *net, size_t i, tensor z, tensor x) {
    product_call call = dense_product(net, i, z, x);
    net->backend->ops->product(net->backend, &call);
}

void activation_forward(const network *net, size_t i, tensor a, tensor z) {
    map_call call = activation_map(net, i, a, z);
    if (!is_identity(net, i))
        net->backend->ops->map(net->backend, &call);
}

dinn_status tape_open(tape *t, tensor_pool *pool, const network *net, size_t rows) {
    const dinn_model *model = net->model;
    tensor like = net->parameters;
    *t = (tape){0};
    TAKE(&pool->host, t->z, model->layer_count);
    TAKE(&pool->host, t->a, model->layer_count);
    for (size_t i = 0; i < model->layer_count; i++) {
        size_t units = model->layers[i].outputs;
        t->a[i] = t->z[i] = pool_matrix(pool, like.precision, like.form, rows, units);
        if (model->layers[i].activation != ACTIVATION_IDENTITY)
            t->a[i] = pool_matrix(pool, like.precision, like.form, rows, units);
    }
    for (size_t i = 0; i < COUNT_OF(t->deltas); i++)
        t->deltas[i] =
            pool_matrix(pool, like.precision, like.form, rows, model_widest_layer(model));
    TRY(pool->status);
    return stem_tape_open(&t->stem, pool, net, rows, FOR_GRADIENTS);
}

static bool drops(const network *net, const tape *t, size_t i) {
    return t->masks && i + 1 < net->model->layer_count;
}

// What layer i hands to the next.
static tensor tape_output(const network *net, const tape *t, size_t i, size_t rows) {
    return tensor_first_rows(drops(net, t, i) ? t->kept[i] : t->a[i], rows);
}

tensor tape_input(const network *net, const tape *t, size_t i, tensor x) {
    size_t rows = x.shape[ROW];
    return i         ? tape_output(net, t, i - 1, rows)
           : t->stem ? stem_values(t->stem, net->stem->c.output, 0, rows)
                     : x;
}

static void apply_mask(const network *net, const tape *t, size_t i, tensor out, tensor in) {
    if (drops(net, t, i))
        RUN_MAP(net->backend, MAP_PLAIN_MUL, {out},
                {in, tensor_first_rows(t->masks[i], in.shape[ROW])});
}

tensor network_forward(const network *net, const tape *t, tensor x) {
    size_t rows = x.shape[ROW];
    x = stem_forward(net, t->stem, x);
    for (size_t i = 0; i < net->model->layer_count; i++) {
        tensor z = tensor_first_rows(t->z[i], rows), a = tensor_first_rows(t->a[i], rows);
        product_call dense = dense_product(net, i, z, x);
        map_call activation = activation_map(net, i, a, z);
        run_product_then(net->backend, &dense, is_identity(net, i) ? nullptr : &activation);
        x = tape_output(net, t, i, rows);
        apply_mask(net, t, i, x, a);
    }
    return x;
}

tensor tape_delta(const network *net, const tape *t, size_t i, size_t rows) {
    return tensor_matrix(t->deltas[i % 2], 0, rows, net->model->layers[i].outputs);
}

tensor tape_output_delta(const network *net, const tape *t, size_t rows) {
    return tape_delta(net, t, net->model->layer_count - 1, rows);
}

// Turns layer i's dL/da into dL/dz, in place.
static map_call slope_map(const network *net, const tape *t, size_t i, size_t rows) {
    map_id id =
        activations[net->model->layers[i].activation].backward[arithmetic_of(net->parameters)];
    tensor delta = tape_delta(net, t, i, rows);
    return (map_call){id,
                      {delta},
                      {delta, tensor_first_rows(t->z[i], rows), tensor_first_rows(t->a[i], rows)},
                      layer_leak(net, i)};
}

void dense_gradients(const network *net, size_t i, tensor gradients, tensor delta, tensor x) {
    RUN_PRODUCT(net->backend, layer_weights(net, gradients, i), tensor_transposed(delta), x,
                .kind = net->product);
    net->backend->ops->reduce(net->backend, layer_biases(net, gradients, i), delta, ROW,
                              addition_of(delta));
}

static void backward(const network *net, const tape *t, tensor gradients, tensor x, bool to_input) {
    size_t rows = x.shape[ROW], last = net->model->layer_count - 1;
    map_call slope = slope_map(net, t, last, rows);
    if (!is_identity(net, last))
        net->backend->ops->map(net->backend, &slope);
    for (size_t i = last; i > 0; i--) {
        tensor delta = tape_delta(net, t, i, rows);
        dense_gradients(net, i, gradients, delta, tape_input(net, t, i, x));
        // The layer before has dL/da = delta * W.
        product_call back = {tape_delta(net, t, i - 1, rows), delta,
                             layer_weights(net, net->parameters, i), .kind = net->product};
        slope = slope_map(net, t, i - 1, rows);
        run_product_then(net->backend, &back, is_identity(net, i - 1) ? nullptr : &slope);
        apply_mask(net, t, i - 1, back.out, back.out);
    }
    const circuit *c = t->stem ? &net->stem->c : nullptr;
    tensor delta = tape_delta(net, t, 0, rows);
    dense_gradients(net, 0, gradients, delta, tape_input(net, t, 0, x));
    if (c || to_input)
        RUN_PRODUCT(net->backend, c ? stem_deltas(t->stem, c->output, 0, rows) : x, delta,
                    layer_weights(net, net->parameters, 0), .kind = net->product);
    if (c)
        stem_backward(net, t->stem, rows, (tensor){0}, gradients, to_input);
    if (c && to_input)
        net->backend->ops->convert(net->backend, x, stem_deltas(t->stem, c->input, 0, rows));
}

void network_backward(const network *net, const tape *t, tensor gradients, tensor x) {
    backward(net, t, gradients, x, false);
}

void network_backward_to_input(const network *net, const tape *t, tensor gradients, tensor x) {
    backward(net, t, gradients, x, true);
}
