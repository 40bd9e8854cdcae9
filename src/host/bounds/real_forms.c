// With n inputs and at most d symbols, let a = slope * c be an exact coefficient of an input, and m
// the midpoint of its weight w. A plain sum of a * m, after the rounding of a, errs from the sum of
// a * w by at most the sum of |a| * (|w - m| + growth(n + 1) * |m|), apart from underflow. Over all
// symbols that is at most the sum of S * E over the inputs, where
//     S = (|slope| + t) * spread + d * t        E = |w - m| + growth(n + 1) * |m| + t
// and t * t is 64 times the least normal number N. The terms in t cover what is flushed:
//     an m that is read as 0 loses under N * |a|, and t > N;
//     a slope that is read as 0 loses under N * |c| * |m|, and t * growth > N;
//     c and a lose under 2N * |m| for each symbol, and likewise;
//     2n operations lose under 4nN for each symbol, and the sum has n * d * t * t.
// An overflow leaves a coefficient infinite or NaN, and so its spread unbounded.
#include "bounds/real_forms.h"

#include "base/util.h"
#include "interval/format.h"
#include "model/allowance.h"

dinn_status real_forms_open(real_forms *f, tensor_pool *pool, const network *net, size_t rows) {
    const dinn_model *model = net->model;
    dinn_backend *backend = net->backend;
    dinn_precision precision = net->parameters.precision;
    number_format format = number_formats[precision];
    double t = 8 * sqrt(format.normal), all = (double)model->input.count * t;
    size_t count = model->weight_count,
           widest = size_max(model_widest_layer(model), model->input.count);
    tensor balls = pool_matrix(pool, precision, FORM_BALL, 1, count);
    *f =
        (real_forms){net, tensor_plane(balls, 0), pool_matrix(pool, precision, FORM_ENDS, 1, count),
                     pool_intervals(pool, precision, 1, 2, (span[]){{-t, t}, {-all, all}}),
                     pool_matrix(pool, precision, FORM_ENDS, rows, widest)};
    TRY(pool->status);
    RUN_MAP(backend, MAP_COPY, {balls}, {tensor_matrix(net->parameters, 0, 1, count)});
    for (size_t i = 0; i < model->layer_count; i++) {
        double growth = rounding_growth(model->layers[i].inputs + 1, format.roundoff);
        tensor k = pool_intervals(pool, precision, 1, 2, (span[]){{0, growth}, {0, t}});
        tensor e = layer_weights(net, f->errors, i), m = layer_weights(net, f->midpoints, i);
        TRY(pool->status);
        RUN_MAP(backend, MAP_LOOSEN, {e}, {m}, k);
        RUN_MAP(backend, MAP_SUB, {e}, {layer_weights(net, net->parameters, i), e});
    }
    return DINN_OK;
}

void real_forms_add_errors(const real_forms *f, size_t i, tensor centres, tensor spread,
                           tensor slopes) {
    dinn_backend *backend = f->net->backend;
    tensor sizes = tensor_matrix(f->sizes, 0, spread.shape[ROW], spread.shape[COLUMN]);
    RUN_MAP(backend, MAP_ADD_SIZES, {sizes},
            {slopes, tensor_broadcast(tensor_matrix(f->floors, 0, 1, 1), sizes)});
    RUN_MAP(backend, MAP_MULADD, {sizes},
            {sizes, spread, tensor_broadcast(tensor_matrix(f->floors, 1, 1, 1), sizes)});
    RUN_PRODUCT(backend, centres, sizes, tensor_transposed(layer_weights(f->net, f->errors, i)),
                centres, DINN_PRODUCT_FAST);
}
