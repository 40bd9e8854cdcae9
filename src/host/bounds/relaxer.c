#include "bounds/relaxer.h"

#include "bounds/attain.h"
#include "bounds/taylor.h"

typedef struct {
    network net, stored;
    affine pass;
    attainer reaching, attaining;
} network_state;

static dinn_status bound_network(linear_bounds out, void *state, const span *boxes,
                                 const objective *objectives, size_t count) {
    network_state *s = state;
    TRY(affine_forward(&s->pass, boxes, count));
    return affine_backward(out, &s->pass, objectives, 1);
}

static dinn_status attain_network(double *values, void *state, const span *points,
                                  const objective *objectives, bool stored) {
    const network_state *s = state;
    return attain_run(values, stored ? &s->attaining : &s->reaching, points, objectives);
}

dinn_status relax_network(relaxer *r, tensor_pool *pool, const dinn_model *model,
                          const dinn_predict_options *options, const span *boxes, size_t count,
                          size_t most_boxes, bool attains_stored) {
    bool allowance = !options->real_arithmetic, radii = model_has_radii(model);
    network_state *s;
    TAKE(&pool->host, s, 1);
    TRY(network_open(&s->net, pool, model, DINN_FLOAT64, FORM_ENDS, options->product));
    TRY(affine_open(&s->pass, pool, &s->net, boxes, count, most_boxes, allowance));
    TRY(attain_open(&s->reaching, &s->pass, &s->net, radii || allowance));
    if (attains_stored) {
        TRY(network_open(&s->stored, pool, model, DINN_FLOAT64, FORM_ENDS, options->product));
        TRY(attain_open(&s->attaining, &s->pass, &s->stored, radii));
    }
    *r = (relaxer){s,       s->pass.capacity, affine_work(&s->pass),
                   nullptr, bound_network,    attain_network};
    return affine_influence(&r->influence, &s->pass);
}

static dinn_status bound_process(linear_bounds out, void *state, const span *boxes,
                                 const objective *objectives, size_t count) {
    TRY(taylor_expand(state, boxes, count));
    taylor_bound(out, state, objectives, 1);
    return DINN_OK;
}

static dinn_status attain_process(double *values, void *state, const span *points,
                                  const objective *objectives, bool stored) {
    const taylor *t = state;
    size_t targets = t->g->weights.columns;
    SCRATCH(memory);
    point_set x;
    double *means;
    TAKE(&memory, means, t->rows * targets);
    TRY(points_from_rows(&x, &memory, points, t->rows, t->g->points.columns, nullptr, nullptr));
    TRY(process_moments(means, nullptr, t->g, x, backend_host_threads(t->pool->backend)));
    for (size_t row = 0; row < t->rows; row++)
        values[row] = objectives[row].sign * means[row * targets + objectives[row].output] +
                      (stored ? 0 : t->allowances[objectives[row].output]);
    return DINN_OK;
}

dinn_status relax_process(relaxer *r, tensor_pool *pool, const dinn_model *model,
                          const dinn_predict_options *options, size_t most_boxes) {
    taylor *t;
    TAKE(&pool->host, t, 1);
    TRY(taylor_open(t, pool, model->process, options, most_boxes));
    *r = (relaxer){t, t->capacity, taylor_work(t), nullptr, bound_process, attain_process};
    TAKE(&pool->host, r->influence, model->input.count);
    for (size_t i = 0; i < model->input.count; i++)
        r->influence[i] = 1 / model->process->bandwidths[i];
    return DINN_OK;
}
