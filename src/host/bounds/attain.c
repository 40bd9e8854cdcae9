#include "bounds/attain.h"

#include "base/util.h"
#include "model/stem_pass.h"

dinn_status attain_open(attainer *a, const affine *guide, const network *net, bool has_radii) {
    tensor_pool *pool = guide->pool;
    const dinn_model *model = net->model;
    size_t widest =
        size_max(size_max(model_widest_layer(model), model->input.count), model->layers->inputs);
    tensor balls = pool_matrix(pool, DINN_FLOAT64, FORM_BALL, 1, model->parameter_count);
    *a = (attainer){guide, *net, *net};
    a->midpoints.parameters = tensor_plane(balls, 0);
    a->radii.parameters = has_radii ? tensor_plane(balls, 1) : (tensor){0};
    tensor *matrices[] = {&a->units[0], &a->units[1], &a->sizes, &a->reach};
    for (size_t i = 0; i < COUNT_OF(matrices); i++)
        *matrices[i] = pool_matrix(pool, DINN_FLOAT64, FORM_REAL, guide->capacity, widest);
    TAKE(&pool->host, a->outputs, guide->capacity * model->output.count);
    TRY(pool->status);
    TRY(stem_tape_open(&a->stem, pool, &a->midpoints, guide->capacity, FOR_INFERENCE));
    RUN_MAP(net->backend, MAP_COPY, {balls}, {net->parameters});
    return DINN_OK;
}

// A unit's weights all push it one way if each takes the sign of its input: by radii * |a|. A
// stem's stay at their midpoints.
dinn_status attain_run(double *values, const attainer *a, const span *points,
                       const objective *objectives) {
    const dinn_model *model = a->midpoints.model;
    dinn_backend *backend = a->midpoints.backend;
    size_t rows = a->guide->rows;
    tensor x = tensor_matrix(a->units[1], 0, rows, model->input.count);
    TRY(pool_write(a->guide->pool, x, points));
    x = stem_forward(&a->midpoints, a->stem, x);
    for (size_t i = 0; i < model->layer_count; i++) {
        const layer *l = &model->layers[i];
        tensor z = tensor_matrix(a->units[i % 2], 0, rows, l->outputs);
        dense_forward(&a->midpoints, i, z, x);
        if (a->radii.parameters.buffer) {
            tensor sizes = tensor_matrix(a->sizes, 0, rows, l->inputs);
            tensor reach = tensor_matrix(a->reach, 0, rows, l->outputs);
            tensor way =
                tensor_matrix(tensor_plane(a->guide->layers[i].weight, 0), 0, rows, l->outputs);
            RUN_MAP(backend, MAP_PLAIN_ABS, {sizes}, {x});
            dense_forward(&a->radii, i, reach, sizes);
            RUN_MAP(backend, MAP_PLAIN_ADD_SIGNED, {z}, {z, reach, way});
        }
        activation_forward(&a->midpoints, i, z, z);
        x = z;
    }
    TRY(pool_read(a->guide->pool, a->outputs, x));
    for (size_t row = 0; row < rows; row++)
        values[row] = objectives[row].sign *
                      a->outputs[row * model->output.count + objectives[row].output].lower;
    return DINN_OK;
}
