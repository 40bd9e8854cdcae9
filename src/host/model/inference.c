#include "model/inference.h"

#include "base/util.h"
#include "interval/span.h"
#include "model/allowance.h"
#include "model/stem_pass.h"

enum { PASS_ROWS = 512 };

dinn_status inference_open(inference *pass, tensor_pool *pool, const network *net, size_t rows,
                           bool allowance) {
    const dinn_model *model = net->model;
    number_format f = number_formats[model->precision];
    const number_format *rounding = allowance ? &f : nullptr;
    *pass =
        (inference){.pool = pool, .net = net, .rows = stem_rows(net, size_min(rows, PASS_ROWS), 1)};
    TRY(stem_tape_open(&pass->stem, pool, net, pass->rows, FOR_INFERENCE));
    TRY(scaler_open(&pass->input, pool, &model->input, rounding));
    TRY(scaler_open(&pass->output, pool, &model->output, rounding));
    pass->raw = pool_matrix(pool, DINN_FLOAT64, FORM_ENDS, pass->rows,
                            size_max(model->input.count, model->output.count));
    for (size_t i = 0; i < COUNT_OF(pass->units); i++)
        pass->units[i] =
            pool_matrix(pool, net->parameters.precision, net->parameters.form, pass->rows,
                        size_max(model->input.count, model_widest_layer(model)));
    TRY(pool->status);
    return allowance ? layer_constants(&pass->errors, pool, net, true) : DINN_OK;
}

// x is in one of the two buffers, or the stem's. Returns the layer's output, which is in either.
static tensor layer_forward(const inference *pass, size_t i, tensor x) {
    const network *net = pass->net;
    const layer *l = &net->model->layers[i];
    size_t taken = x.buffer == pass->units[1].buffer;
    tensor z = tensor_matrix(pass->units[1 - taken], 0, x.shape[ROW], l->outputs), a = z;
    bool allowance = pass->errors.buffer != nullptr;
    if (allowance && l->activation != ACTIVATION_IDENTITY)
        a = tensor_matrix(pass->units[taken], 0, x.shape[ROW], l->outputs);
    dense_forward(net, i, z, x);
    activation_forward(net, i, a, z);
    if (!allowance)
        return a;
    tensor errors = tensor_slice(pass->errors, ROW, i, 1);
    if (activation_errs(l->activation))
        RUN_MAP(net->backend, MAP_LOOSEN, {a}, {a}, errors);
    RUN_MAP(net->backend, MAP_WIDTH_LIMIT, {a}, {a, z},
            tensor_slice(errors, COLUMN, LAYER_OVERFLOW_WIDTH, 1));
    return a;
}

static dinn_status run_rows(span *predictions, const inference *pass, const span *features,
                            size_t rows) {
    dinn_backend *backend = pass->net->backend;
    const dinn_model *model = pass->net->model;
    tensor raw = tensor_matrix(pass->raw, 0, rows, model->input.count);
    tensor x = tensor_matrix(pass->units[1], 0, rows, model->input.count);
    TRY(pool_write(pass->pool, raw, features));
    scaler_to_network(&pass->input, raw);
    tensor_take_ends(backend, x, raw);
    x = stem_forward(pass->net, pass->stem, x);
    for (size_t i = 0; i < model->layer_count; i++)
        x = layer_forward(pass, i, x);
    raw = tensor_matrix(pass->raw, 0, rows, model->output.count);
    if (x.form == FORM_REAL) {
        backend->ops->convert(backend, tensor_plane(raw, 0), x);
        RUN_MAP(backend, MAP_FROM_REAL, {raw}, {tensor_plane(raw, 0)});
    } else {
        backend->ops->convert(backend, raw, x);
    }
    scaler_from_network(&pass->output, raw);
    return pool_read(pass->pool, predictions, raw);
}

dinn_status inference_run(span *predictions, const inference *pass, const span *features,
                          size_t rows) {
    const dinn_model *model = pass->net->model;
    for (size_t row = 0; row < rows; row += pass->rows)
        TRY(run_rows(predictions + row * model->output.count, pass,
                     features + row * model->input.count, size_min(pass->rows, rows - row)));
    return DINN_OK;
}
