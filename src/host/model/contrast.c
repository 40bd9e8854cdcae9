#include "model/contrast.h"

#include "interval/span.h"

dinn_status contrast_open(contrast *c, tensor_pool *pool, const network *net, size_t rows) {
    const layer *l = &net->model->layers[net->model->layer_count - 1];
    dinn_precision precision = net->parameters.precision;
    size_t classes = l->outputs, pairs = classes * classes;
    double *signs;
    TAKE(&pool->host, signs, pairs * classes);
    for (size_t pair = 0; pair < pairs; pair++) {
        signs[pair * classes + pair % classes]++;
        signs[pair * classes + pair / classes]--;
    }
    tensor *by_input[] = {&c->differences, &c->sizes, &c->by_size};
    for (size_t i = 0; i < COUNT_OF(by_input); i++)
        *by_input[i] = pool_matrix(pool, precision, FORM_REAL, pairs, l->inputs);
    c->by_pair = pool_matrix(pool, precision, FORM_REAL, rows, pairs);
    c->signs = pool_matrix(pool, precision, FORM_REAL, pairs, classes);
    return pool_write_numbers(pool, tensor_matrix(c->signs, 0, 1, pairs * classes), signs);
}

// A matrix of rows x classes, as rows x own class x other class; it is the same for each of the
// second or of the third.
static tensor spread(tensor t, int same_along) {
    size_t classes = t.shape[COLUMN];
    tensor wide = {
        t.buffer,    t.offset, 0, {t.shape[ROW], classes, classes}, {t.stride[ROW], 1, 1},
        t.precision, FORM_REAL};
    wide.stride[same_along] = 0;
    return wide;
}

static tensor cubed(const contrast *c, tensor like) {
    size_t rows = like.shape[ROW], classes = like.shape[COLUMN];
    return tensor_batched(tensor_matrix(c->by_pair, 0, rows * classes, classes), rows);
}

void contrast_forward(const network *net, const contrast *c, tensor out, tensor radii,
                      tensor labels) {
    dinn_backend *backend = net->backend;
    size_t rows = out.shape[ROW];
    RUN_PRODUCT(backend, c->differences, c->signs,
                layer_weights(net, net->parameters, net->model->layer_count - 1));
    RUN_MAP(backend, MAP_PLAIN_ABS, {c->sizes}, {c->differences});
    RUN_PRODUCT(backend, tensor_first_rows(c->by_pair, rows), radii, tensor_transposed(c->sizes));
    RUN_MAP(backend, MAP_PLAIN_MUL, {cubed(c, out)}, {cubed(c, out), spread(labels, COLUMN)});
    backend->ops->reduce(backend, tensor_batched(out, rows), cubed(c, out), ROW, MAP_PLAIN_ADD);
}

void contrast_backward(const network *net, const contrast *c, tensor gradient, tensor before,
                       tensor delta, tensor radii, tensor labels) {
    dinn_backend *backend = net->backend;
    tensor by_pair = tensor_first_rows(c->by_pair, delta.shape[ROW]);
    RUN_MAP(backend, MAP_PLAIN_MUL, {cubed(c, delta)},
            {spread(delta, ROW), spread(labels, COLUMN)});
    if (before.buffer)
        RUN_PRODUCT(backend, before, by_pair, c->sizes);
    RUN_PRODUCT(backend, c->by_size, tensor_transposed(by_pair), radii);
    // A class's signs against itself are 0.
    tensor zero = tensor_broadcast(tensor_matrix(c->signs, 0, 1, 1), c->by_size);
    RUN_MAP(backend, MAP_PLAIN_ADD_SIGNED, {c->by_size}, {zero, c->by_size, c->differences});
    RUN_PRODUCT(backend, gradient, tensor_transposed(c->signs), c->by_size, gradient);
}
