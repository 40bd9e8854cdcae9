#include "train/optimizer.h"

#include <float.h>

#include "base/util.h"

enum { FOR_WEIGHTS, FOR_BIASES, GROUPS };
// K_RATE and K_UNBIAS2 change with every step.
enum { STEP_CONSTANTS = 2 };

// On real numbers I-Adam is Adam.
static const map_id rules[][4] = {
    [PLAIN] = {MAP_PLAIN_SGD, MAP_PLAIN_MOMENTUM, MAP_PLAIN_ADAM, MAP_PLAIN_ADAM},
    [RIGOROUS] = {MAP_SGD, MAP_MOMENTUM, MAP_ADAM, MAP_I_ADAM}};

double scheduled_rate(const stage_settings *stage, size_t epoch) {
    double share = 1;
    size_t periods = stage->schedule == RATE_STEP ? epoch / stage->every : epoch;
    if (stage->schedule == RATE_COSINE)
        share = (1 + cos(M_PI * (double)epoch / (double)stage->epochs)) / 2;
    else if (stage->schedule != RATE_CONSTANT)
        share = pow(stage->factor, (double)periods);
    return fmax(stage->rate * share, 1e-30);
}

static bool is_adam(const optimizer *o) { return o->stage->optimizer >= OPTIMIZER_ADAM; }

static span one_minus(span x) { return span_sub(span_point(1), x); }

static tensor constant_columns(const optimizer *o, size_t first, size_t count) {
    return tensor_slice(o->constants, COLUMN, first, count);
}

dinn_status optimizer_open(optimizer *o, tensor_pool *pool, const network *net,
                           const stage_settings *stage, size_t steps) {
    *o = (optimizer){.pool = pool, .net = net, .stage = stage};
    o->rule = rules[arithmetic_of(net->parameters)][stage->optimizer];
    o->beta1_power = o->beta2_power = span_point(1);
    tensor w = net->parameters;
    if (stage->optimizer != OPTIMIZER_SGD)
        o->m = pool_matrix(pool, w.precision, w.form, 1, tensor_count(w));
    if (is_adam(o))
        o->v = pool_matrix(pool, w.precision, o->rule == MAP_ADAM ? FORM_ENDS : FORM_REAL, 1,
                           tensor_count(w));

    span k[GROUPS][K_COUNT] = {0};
    for (size_t group = 0; group < GROUPS; group++) {
        k[group][K_L1] = span_near(group == FOR_WEIGHTS ? stage->l1 : 0);
        k[group][K_CLIP] = span_near(stage->clip);
        k[group][K_BETA1] = span_near(is_adam(o) ? stage->beta1 : stage->momentum);
        k[group][K_GAIN1] = is_adam(o) ? one_minus(k[group][K_BETA1]) : span_point(1);
        k[group][K_BETA2] = span_near(stage->beta2);
        k[group][K_GAIN2] = one_minus(k[group][K_BETA2]);
        k[group][K_EPS] = span_near(stage->eps);
    }
    o->constants = pool_intervals(pool, w.precision, GROUPS, K_COUNT, &k[0][0]);
    o->by_step = pool_matrix(pool, w.precision, FORM_ENDS, steps, STEP_CONSTANTS);
    TAKE(&pool->host, o->host_by_step, steps * STEP_CONSTANTS);
    return pool->status;
}

// The next power, kept out of the slow subnormal range.
static span next_power(span power, double beta) {
    return power.upper < DBL_EPSILON ? (span){0, power.upper} : span_mul(power, span_near(beta));
}

dinn_status optimizer_begin_window(optimizer *o, double rate, size_t first_step, size_t steps) {
    const stage_settings *stage = o->stage;
    span size = span_near(rate), one = span_point(1);
    for (size_t step = 0; step < steps; step++) {
        span *k = o->host_by_step + step * STEP_CONSTANTS;
        for (; o->exponent <= first_step + step; o->exponent++) {
            o->beta1_power = next_power(o->beta1_power, stage->beta1);
            o->beta2_power = next_power(o->beta2_power, stage->beta2);
        }
        k[K_RATE] = is_adam(o) ? span_div(size, one_minus(o->beta1_power)) : size;
        k[K_UNBIAS2] = span_div(one, one_minus(o->beta2_power));
    }
    span decay[GROUPS] = {one_minus(span_mul(size, span_near(stage->l2))), one};
    pool_write(o->pool, o->by_step, o->host_by_step);
    return pool_write(o->pool, constant_columns(o, K_DECAY, 1), decay);
}

void optimizer_carry(carrier *c, optimizer *o) {
    carry_tensor(c, "first_moment", o->pool, o->m);
    carry_tensor(c, "second_moment", o->pool, o->v);
    carry_tensor(c, "frozen", o->pool, tensor_transposed(constant_columns(o, K_FROZEN, 1)));
}

static void update_range(const optimizer *o, size_t group, tensor gradients, row_range all,
                         row_range part) {
    size_t first = size_max(all.first, part.first),
           end = size_min(all.first + all.count, part.first + part.count);
    if (first >= end)
        return;
    size_t count = end - first;
    tensor g = tensor_matrix(gradients, first, 1, count);
    tensor w = tensor_matrix(o->net->parameters, first, 1, count);
    tensor m = tensor_matrix(o->m, first, 1, count), v = tensor_matrix(o->v, first, 1, count);
    RUN_MAP(o->net->backend, o->rule, {w, m, v}, {g, w, m, v},
            tensor_slice(o->constants, ROW, group, 1));
}

// Layer by layer, so that a processor's threads meet the gradients that they formed.
void optimizer_update(const optimizer *o, tensor gradients, row_range part, tensor step) {
    dinn_backend *backend = o->net->backend;
    const dinn_model *model = o->net->model;
    tensor changing = constant_columns(o, 0, STEP_CONSTANTS);
    backend->ops->gather(backend, changing, o->by_step,
                         tensor_broadcast(step, tensor_matrix(step, 0, 1, GROUPS)));
    if (model->stem.weight_count)
        update_range(o, FOR_WEIGHTS, gradients, (row_range){0, model->stem.weight_count}, part);
    for (const layer *l = model->layers; l < model->layers + model->layer_count; l++)
        update_range(o, FOR_WEIGHTS, gradients, (row_range){l->weights, l->inputs * l->outputs},
                     part);
    update_range(o, FOR_BIASES, gradients,
                 (row_range){model->weight_count, model->parameter_count - model->weight_count},
                 part);
}

void optimizer_freeze_unless_below(const optimizer *o, tensor loss, tensor limit) {
    tensor flags = constant_columns(o, K_FROZEN, 1);
    RUN_MAP(o->net->backend, MAP_GUARD, {flags}, {flags, tensor_broadcast(loss, flags)}, limit);
}

dinn_status optimizer_is_frozen(const optimizer *o, bool *frozen) {
    span flags[GROUPS];
    TRY(pool_read(o->pool, flags, constant_columns(o, K_FROZEN, 1)));
    *frozen = flags[0].upper > 0;
    return DINN_OK;
}
