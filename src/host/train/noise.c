#include "train/noise.h"

#include "base/random.h"

enum { PLACES = 1 << 18 };

typedef double drawing(model_dropout d, uint64_t stream, size_t position);

// Kept units are scaled up, so the stored network needs no change to run without dropout.
static double draw_mask(model_dropout d, uint64_t stream, size_t position) {
    return random_uniform(stream, position) < d.rate ? 0 : 1 / (1 - d.rate);
}

static double draw_jitter(model_dropout d, uint64_t stream, size_t position) {
    return d.jitter * random_normal(stream, position);
}

static dinn_status make_strip(tensor *strip, tensor_pool *pool, const network *net, size_t stretch,
                              drawing *draw, uint64_t stream) {
    SCRATCH(memory);
    double *values;
    RESERVE(&memory, values, PLACES + stretch);
    for (size_t i = 0; i < PLACES + stretch; i++)
        values[i] = draw(net->model->dropout, stream, i);
    *strip = pool_matrix(pool, net->parameters.precision, FORM_REAL, 1, PLACES + stretch);
    return pool_write_numbers(pool, *strip, values);
}

dinn_status noise_open(noise *n, tensor_pool *pool, const network *net, tape *t, uint64_t stream) {
    const dinn_model *model = net->model;
    dinn_precision precision = net->parameters.precision;
    size_t hidden = model->layer_count - 1, rows = t->a[0].shape[ROW], units = 0;
    *n = (noise){.stream = random_bits(~stream, RANDOM_DROPOUT)};
    TAKE(&pool->host, t->masks, hidden);
    TAKE(&pool->host, t->kept, hidden);
    for (size_t i = 0; i < hidden; i++) {
        t->masks[i] = pool_matrix(pool, precision, FORM_REAL, rows, model->layers[i].outputs);
        t->kept[i] = pool_matrix(pool, precision, FORM_REAL, rows, model->layers[i].outputs);
        units += model->layers[i].outputs;
    }
    TRY(make_strip(&n->masks, pool, net, units, draw_mask, n->stream + 1));
    if (model->dropout.jitter == 0)
        return DINN_OK;
    n->drawn = pool_matrix(pool, precision, FORM_REAL, rows, model->input.count);
    return make_strip(&n->jitter, pool, net, model->input.count, draw_jitter, n->stream + 2);
}

double noise_place(const noise *n, size_t epoch, size_t position) {
    return (double)(random_bits(random_bits(n->stream, epoch), position) % PLACES);
}

// The strip is seen as a matrix whose rows overlap, each one number further on.
static void take_stretches(dinn_backend *backend, tensor out, tensor strip, size_t first,
                           tensor places) {
    tensor stretches = tensor_matrix(strip, first, PLACES, out.shape[COLUMN]);
    stretches.stride[ROW] = 1;
    backend->ops->gather(backend, out, stretches, places);
}

void noise_apply(const noise *n, const network *net, const tape *t, tensor x, tensor places) {
    size_t rows = x.shape[ROW];
    for (size_t i = 0, first = 0; i + 1 < net->model->layer_count;
         first += net->model->layers[i++].outputs)
        take_stretches(net->backend, tensor_first_rows(t->masks[i], rows), n->masks, first, places);
    if (!n->jitter.buffer)
        return;
    tensor drawn = tensor_first_rows(n->drawn, rows);
    take_stretches(net->backend, drawn, n->jitter, 0, places);
    RUN_MAP(net->backend, MAP_PLAIN_ADD, {x}, {x, drawn});
}
