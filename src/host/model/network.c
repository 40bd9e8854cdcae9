#include "model/network.h"

#include "interval/span.h"

static int arithmetic(const network *net) {
    return net->parameters.form == FORM_REAL ? PLAIN : RIGOROUS;
}

dinn_status network_open(network *net, tensor_pool *pool, const dinn_model *model,
                         dinn_precision precision, tensor_form form, dinn_product product) {
    span *leaks;
    TAKE(&pool->host, leaks, model->layer_count);
    for (size_t i = 0; i < model->layer_count; i++)
        leaks[i] = span_point(model->layers[i].leak);
    *net = (network){.backend = pool->backend, .model = model, .product = product};
    net->leaks = pool_intervals(pool, precision, 1, model->layer_count, leaks);
    net->parameters = pool_matrix(pool, precision, form, 1, model->parameter_count);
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

void dense_forward(const network *net, size_t i, tensor z, tensor x) {
    tensor weights = layer_weights(net, net->parameters, i);
    tensor biases = tensor_broadcast(layer_biases(net, net->parameters, i), z);
    RUN_PRODUCT(net->backend, z, x, tensor_transposed(weights), biases, net->product);
}

// dW = delta^T * x, db = the sum of delta's rows, and dx = delta * W if it is wanted.
static void dense_backward(const network *net, size_t i, tensor gradients, const tensor *dx,
                           tensor delta, tensor x) {
    dinn_backend *backend = net->backend;
    RUN_PRODUCT(backend, layer_weights(net, gradients, i), tensor_transposed(delta), x,
                .kind = net->product);
    backend->ops->reduce(backend, layer_biases(net, gradients, i), delta, ROW,
                         arithmetic(net) == PLAIN ? MAP_PLAIN_ADD : MAP_ADD);
    if (dx)
        RUN_PRODUCT(backend, *dx, delta, layer_weights(net, net->parameters, i),
                    .kind = net->product);
}

void activation_forward(const network *net, size_t i, tensor a, tensor z) {
    activation_id id = net->model->layers[i].activation;
    if (id != ACTIVATION_IDENTITY)
        RUN_MAP(net->backend, activations[id].forward[arithmetic(net)], {a}, {z},
                tensor_matrix(net->leaks, i, 1, 1));
}

// Turns dL/da into dL/dz, in place.
static void activation_backward(const network *net, size_t i, tensor delta, tensor z, tensor a) {
    activation_id id = net->model->layers[i].activation;
    if (id != ACTIVATION_IDENTITY)
        RUN_MAP(net->backend, activations[id].backward[arithmetic(net)], {delta}, {delta, z, a},
                tensor_matrix(net->leaks, i, 1, 1));
}

dinn_status tape_open(tape *t, tensor_pool *pool, const network *net, size_t rows) {
    const dinn_model *model = net->model;
    tensor like = net->parameters;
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
    return pool->status;
}

tensor network_forward(const network *net, const tape *t, tensor x) {
    size_t rows = x.shape[ROW];
    for (size_t i = 0; i < net->model->layer_count; i++) {
        tensor z = tensor_first_rows(t->z[i], rows);
        dense_forward(net, i, z, x);
        x = tensor_first_rows(t->a[i], rows);
        activation_forward(net, i, x, z);
    }
    return x;
}

static tensor layer_delta(const network *net, const tape *t, size_t i, size_t rows) {
    return tensor_matrix(t->deltas[i % 2], 0, rows, net->model->layers[i].outputs);
}

tensor tape_output_delta(const network *net, const tape *t, size_t rows) {
    return layer_delta(net, t, net->model->layer_count - 1, rows);
}

void network_backward(const network *net, const tape *t, tensor gradients, tensor x) {
    size_t rows = x.shape[ROW];
    for (size_t i = net->model->layer_count; i-- > 0;) {
        tensor delta = layer_delta(net, t, i, rows);
        activation_backward(net, i, delta, tensor_first_rows(t->z[i], rows),
                            tensor_first_rows(t->a[i], rows));
        if (i == 0) {
            dense_backward(net, i, gradients, NULL, delta, x);
        } else {
            tensor before = layer_delta(net, t, i - 1, rows);
            dense_backward(net, i, gradients, &before, delta, tensor_first_rows(t->a[i - 1], rows));
        }
    }
}
