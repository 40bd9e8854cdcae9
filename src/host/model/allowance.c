#include "model/allowance.h"

#include "interval/format.h"
#include "interval/span.h"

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
static dinn_status allow_for_layer(span *constants, tensor_pool *pool, const network *net,
                                   size_t i) {
    const layer *l = &net->model->layers[i];
    number_format f = number_formats[net->model->precision];
    double growth = rounding_growth(l->inputs + 1, f.roundoff);
    double underflow = 2 * (double)l->inputs * f.normal;
    activation_info info = activations[l->activation];
    constants[LAYER_RELATIVE_ERROR] = span_point(info.relative_error * f.roundoff);
    if (info.relative_error || info.absolute_error)
        constants[LAYER_ABSOLUTE_ERROR] =
            span_point(fmax(info.absolute_error * f.roundoff, f.normal));
    constants[LAYER_OVERFLOW_WIDTH] = span_point(growth < 1 ? f.roundoff * f.largest : 0);
    TRY(loosen(pool, layer_weights(net, net->parameters, i), growth, f.normal));
    return loosen(pool, layer_biases(net, net->parameters, i), growth,
                  span_loosen(span_point(underflow), growth, 0).upper);
}

dinn_status layer_constants(tensor *constants, tensor_pool *pool, const network *net,
                            bool allowance) {
    size_t layers = net->model->layer_count;
    span *values;
    TAKE(&pool->host, values, layers * LAYER_CONSTANTS);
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
