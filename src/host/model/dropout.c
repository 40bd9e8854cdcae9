#include "model/dropout.h"

#include "base/random.h"
#include "base/util.h"
#include "model/network.h"
#include "model/scaler.h"

enum { PASS_ROWS = 512 };

typedef struct {
    const dinn_model *model;
    bool **kept;      // per hidden layer: samples x units
    dinn_model thin;  // the current copy, in room for the whole network
    size_t *units[2]; // those that it keeps of a layer's inputs and outputs
} thinner;

// Each unit is dropped from just its share of the samples, chosen at random. Any one sample is as
// plain dropout would make it, and their mean varies much less.
static dinn_status draw_units(thinner *t, arena *memory) {
    model_dropout d = t->model->dropout;
    uint64_t stream = random_bits(d.seed, RANDOM_DROPOUT);
    size_t *order;
    TAKE(memory, order, d.samples);
    TAKE(memory, t->kept, t->model->layer_count);
    for (size_t i = 0; i + 1 < t->model->layer_count; i++) {
        size_t units = t->model->layers[i].outputs;
        TAKE(memory, t->kept[i], d.samples * units);
        for (size_t unit = 0; unit < units; unit++) {
            uint64_t own = random_bits(random_bits(stream, i), unit);
            double dropped = d.rate * (double)d.samples - random_uniform(~own, 0);
            random_permutation(order, d.samples, own);
            for (size_t sample = 0; sample < d.samples; sample++)
                t->kept[i][sample * units + unit] = (double)order[sample] >= dropped;
        }
    }
    return DINN_OK;
}

static size_t list_units(size_t *list, const bool *kept, size_t units) {
    size_t count = 0;
    for (size_t unit = 0; unit < units; unit++) {
        if (!kept || kept[unit])
            list[count++] = unit;
    }
    return count;
}

// A layer that loses every unit keeps its first, with a factor of 0.
static void thin_out(thinner *t, size_t sample) {
    const double *whole = t->model->parameters;
    double *next = t->thin.parameters, factor = 1;
    size_t inputs = list_units(t->units[0], nullptr, t->model->input.count);
    for (size_t i = 0; i < t->model->layer_count; i++) {
        const layer *from = &t->model->layers[i];
        size_t *in = t->units[i % 2], *out = t->units[1 - i % 2];
        size_t kept = list_units(out, t->kept[i] ? t->kept[i] + sample * from->outputs : nullptr,
                                 from->outputs);
        size_t outputs = size_max(kept, 1), first = (size_t)(next - t->thin.parameters);
        out[0] = kept ? out[0] : 0;
        t->thin.layers[i] =
            (layer){inputs, outputs, first, first + inputs * outputs, from->activation, from->leak};
        for (size_t o = 0; o < outputs; o++) {
            const double *row = whole + from->weights + out[o] * from->inputs;
            for (size_t j = 0; j < inputs; j++)
                *next++ = factor * row[in[j]];
        }
        for (size_t o = 0; o < outputs; o++)
            *next++ = whole[from->biases + out[o]];
        inputs = outputs;
        factor = kept ? 1 / (1 - t->model->dropout.rate) : 0;
    }
    t->thin.parameter_count = (size_t)(next - t->thin.parameters);
}

static dinn_status open_thinner(thinner *t, arena *memory, const dinn_model *model) {
    *t = (thinner){model, .thin = {.layer_count = model->layer_count}};
    TAKE(memory, t->thin.layers, model->layer_count);
    TAKE(memory, t->thin.parameters, model->parameter_count);
    for (size_t i = 0; i < COUNT_OF(t->units); i++)
        TAKE(memory, t->units[i], size_max(model->input.count, model_widest_layer(model)));
    return draw_units(t, memory);
}

// `room` is a tape of the whole network, and `narrow` takes views of it.
static void run_copy(const network *net, const tape *room, tape *narrow, tensor y, tensor x) {
    for (size_t i = 0; i < net->model->layer_count; i++)
        narrow->z[i] = narrow->a[i] =
            tensor_matrix(room->z[i], 0, room->z[i].shape[ROW], net->model->layers[i].outputs);
    for (size_t first = 0; first < x.shape[ROW]; first += PASS_ROWS) {
        size_t rows = size_min(PASS_ROWS, x.shape[ROW] - first);
        net->backend->ops->convert(net->backend, tensor_slice(y, ROW, first, rows),
                                   network_forward(net, narrow, tensor_slice(x, ROW, first, rows)));
    }
}

dinn_status dropout_moments(double *means, double *deviations, dinn_backend *backend,
                            const dinn_model *model, dinn_precision precision, const span *features,
                            size_t rows) {
    SCRATCH_POOL(pool, backend);
    size_t count = rows * model->output.count, samples = model->dropout.samples;
    thinner t;
    network net;
    tape room, narrow = {0};
    double *outputs;
    TAKE(&pool.host, outputs, count);
    TAKE(&pool.host, narrow.z, model->layer_count);
    TAKE(&pool.host, narrow.a, model->layer_count);
    TRY(open_thinner(&t, &pool.host, model));
    tensor x = pool_matrix(&pool, precision, FORM_REAL, rows, model->input.count);
    tensor y = pool_matrix(&pool, DINN_FLOAT64, FORM_REAL, rows, model->output.count);
    TRY(network_open(&net, &pool, model, precision, FORM_REAL, DINN_PRODUCT_FAST));
    TRY(tape_open(&room, &pool, &net, size_min(rows, PASS_ROWS)));
    TRY(fill_scaled(x, backend, &model->input, features));
    net.model = &t.thin;
    memset(means, 0, count * sizeof *means);
    memset(deviations, 0, count * sizeof *deviations);
    for (size_t sample = 0; sample < samples; sample++) {
        thin_out(&t, sample);
        TRY(pool_write_numbers(&pool, tensor_matrix(net.parameters, 0, 1, t.thin.parameter_count),
                               t.thin.parameters));
        run_copy(&net, &room, &narrow, y, x);
        backend->ops->download(backend, outputs, y.buffer, count * sizeof *outputs);
        TRY(backend->ops->finish(backend));
        for (size_t at = 0; at < count; at++) { // Welford's sums
            double step = outputs[at] - means[at];
            means[at] += step / (double)(sample + 1);
            deviations[at] += step * (outputs[at] - means[at]);
        }
    }
    for (size_t at = 0; at < count; at++)
        deviations[at] = sqrt(deviations[at] / (double)samples);
    return DINN_OK;
}
