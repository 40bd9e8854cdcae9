#include "model/allowance.h"

#include "interval/format.h"
#include "interval/span.h"
#include "model/stem_ops.h"

double rounding_growth(size_t n, double u) {
    span total = span_point((double)n * u);
    return total.upper < 1 ? span_div(total, span_sub(span_point(1), total)).upper : INFINITY;
}

static dinn_status loosen(tensor_pool *pool, tensor t, double relative, double offset) {
    tensor errors = pool_intervals(pool, t.precision, 1, 2, (span[]){{0, relative}, {0, offset}});
    TRY(pool->status);
    RUN_MAP(pool->backend, MAP_LOOSEN, {t}, {t}, errors);
    return DINN_OK;
}

// In any order, a layer's floating-point sum over n inputs and the bias is the exact sum of its
// terms, each times 1 + t with |t| <= growth(n + 1), plus underflow in at most 2n operations, each
// carried through the later roundings. So widening the parameters once covers every evaluation.
//
// That leaves overflow. The widening also makes z at least 2 * growth times as wide as the sum of
// its terms' sizes, so no evaluation overflows while z is narrower than roundoff * largest.
// Otherwise it may give NaN, so the unit becomes the whole line; and since no weight is left at
// exactly 0, so does every later one.
sum_allowance allowance_of_sums(number_format f, size_t inputs) {
    double growth = rounding_growth(inputs + 1, f.roundoff),
           underflow = 2 * (double)inputs * f.normal;
    return (sum_allowance){growth, f.normal, span_loosen(span_point(underflow), growth, 0).upper};
}

static dinn_status allow_for_sums(tensor_pool *pool, number_format f, tensor weights, tensor biases,
                                  size_t inputs) {
    sum_allowance a = allowance_of_sums(f, inputs);
    TRY(loosen(pool, weights, a.growth, a.for_weights));
    return loosen(pool, biases, a.growth, a.for_biases);
}

static void allow_for_activation(span *constants, number_format f, activation_id activation,
                                 size_t inputs) {
    activation_info info = activations[activation];
    constants[LAYER_RELATIVE_ERROR] = span_point(info.relative_error * f.roundoff);
    if (activation_errs(activation))
        constants[LAYER_ABSOLUTE_ERROR] =
            span_point(fmax(info.absolute_error * f.roundoff, f.normal));
    constants[LAYER_OVERFLOW_WIDTH] =
        span_point(rounding_growth(inputs + 1, f.roundoff) < 1 ? f.roundoff * f.largest : 0);
}

static dinn_status allow_for_layer(span *constants, tensor_pool *pool, const network *net,
                                   size_t i) {
    const layer *l = &net->model->layers[i];
    number_format f = number_formats[net->model->precision];
    allow_for_activation(constants, f, l->activation, l->inputs);
    return allow_for_sums(pool, f, layer_weights(net, net->parameters, i),
                          layer_biases(net, net->parameters, i), l->inputs);
}

// A stem's products are sums like a dense layer's. A GRU's reset term may join its candidate's sum
// anywhere, so there it is one more input, and takes that sum's growth too.
//
// An average of n terms, summed in any order and divided before or after, errs by growth(n + 1) of
// their mean size. Every term is an operand of one of the circuit's sums, or in a window of one of
// its share, and each of those allows that growth of its operands' sizes.
//
// A blend as n + g * (h - n), g * h + (1 - g) * n or n - g * n + g * h errs by under 6 roundoffs of
// |h| + |n|.
static dinn_status allow_for_stem(tensor_pool *pool, const network *net) {
    const stem *s = &net->model->stem;
    number_format f = number_formats[net->model->precision];
    for (size_t i = 0; i < s->count; i++) {
        const stem_layer *l = &s->layers[i];
        size_t terms = is_pooling(l->kind) ? l->kernel[0] * l->kernel[1] : l->columns + 1;
        for (activation_id id = 0; id < ACTIVATION_COUNT; id++) {
            span *k = net->stem->host_constants + (i * ACTIVATION_COUNT + id) * STEM_CONSTANTS;
            allow_for_activation(k, f, id, terms);
            k[STEM_SUM_ERROR] =
                span_point(rounding_growth(l->kind == STEM_LSTM ? 1 : terms + 1, f.roundoff));
            k[STEM_BLEND_ERROR] = span_point(6 * f.roundoff);
            k[STEM_FLOOR] = span_loosen(span_point(0), 0, 8 * (double)terms * f.normal);
            k[STEM_LARGEST] = span_point(f.largest / 4 / (double)terms);
        }
        if (l->rows)
            TRY(allow_for_sums(pool, f,
                               tensor_matrix(net->parameters, l->weights, l->rows, l->columns),
                               tensor_matrix(net->parameters, net->model->weight_count + l->biases,
                                             1, l->bias_count),
                               l->columns + (l->kind == STEM_GRU)));
    }
    net->stem->allows = true;
    return pool_write(pool, net->stem->constants, net->stem->host_constants);
}

dinn_status layer_constants(tensor *constants, tensor_pool *pool, const network *net,
                            bool allowance) {
    size_t layers = net->model->layer_count;
    span *values;
    TAKE(&pool->host, values, layers * LAYER_CONSTANTS);
    if (allowance && net->stem)
        TRY(allow_for_stem(pool, net));
    for (size_t i = 0; i < layers; i++) {
        span *own = values + i * LAYER_CONSTANTS;
        own[LAYER_LEAK] = span_point(net->model->layers[i].leak);
        own[LAYER_OVERFLOW_WIDTH] = span_point(DBL_MAX);
        if (allowance)
            TRY(allow_for_layer(own, pool, net, i));
    }
    *constants = pool_intervals(pool, net->parameters.precision, layers, LAYER_CONSTANTS, values);
    return pool->status;
}
