// One training step, which is the paper's Algorithm 1. Capitals are intervals.
//
//     while not stopped                             stage.c
//         G <- the gradient of L                    find_gradient
//         M <- beta1 * M + (1 - beta1) * G          step_update, by i_adam_rule in
//         v <- beta2 * v + (1 - beta2) * mid(G)^2       formulas/optimizers.h
//         M' <- M / (1 - beta1^k)                   K_RATE, from optimizer.c
//         v' <- v / (1 - beta2^k)                   K_UNBIAS2, likewise
//         W <- W - rate * M' / (sqrt(v') + eps)     i_adam_rule
//         k <- k + 1                                step_update
//
// The other stages take the same step on real numbers, some with a loss of their own.
#include "train/step.h"

// `index` has this rank's rows, out of a batch of `batch`. Returns the terms of L.
static tensor find_gradient(const stepper *s, tensor index, size_t batch) {
    dinn_backend *backend = s->net.backend;
    size_t rows = index.shape[COLUMN];
    stage_kind kind = s->stage->kind;
    map_id loss = kind == STAGE_ENCLOSE     ? MAP_SQUARED_ERROR
                  : kind == STAGE_CALIBRATE ? MAP_PLAIN_PINBALL
                                            : MAP_PLAIN_SQUARED_ERROR;

    // The next batch, X and Y.
    tensor x = tensor_first_rows(s->x, rows), y = tensor_first_rows(s->y, rows);
    backend->ops->gather(backend, x, s->features, index);
    backend->ops->gather(backend, y, s->targets, index);
    if (s->tape.masks)
        noise_apply(&s->noise, &s->net, &s->tape, x,
                    tensor_slice(index, COLUMN, s->batch + 1, rows));

    // L = 1/(2B) * sum of (F(X) - Y)^2, or for classes the mean cross-entropy
    tensor prediction = network_forward(&s->net, &s->tape, x);
    tensor terms = tensor_first_rows(s->loss_terms, rows);
    tensor delta = tape_output_delta(&s->net, &s->tape, rows),
           weight = constants_from(s, batch, LOSS_WEIGHT);
    if (s->net.model->classifies)
        entropy_terms(&s->entropy, backend, terms, delta, prediction, y, weight);
    else
        RUN_MAP(backend, loss, {terms, delta}, {prediction, y}, weight);

    // G <- the gradient of L
    network_backward(&s->net, &s->tape, s->gradients, x);
    return terms;
}

static tensor own_loss(const stepper *s) {
    return is_alone(s) ? s->loss : tensor_slice(s->losses, COLUMN, team_rank(s->courier.team), 1);
}

static void tally_loss(const stepper *s, tensor terms) {
    dinn_backend *backend = s->net.backend;
    backend->ops->reduce(backend, s->loss_sums, terms, ROW, addition_of(s->gradients));
    backend->ops->reduce(backend, own_loss(s), s->loss_sums, COLUMN, addition_of(s->gradients));
}

static void clear(const stepper *s, tensor t) {
    tensor zero = constant(s, ZERO);
    RUN_MAP(s->net.backend, MAP_COPY, {t},
            {tensor_broadcast(t.form == FORM_REAL ? tensor_plane(zero, 0) : zero, t)});
}

// L and G are sums over the batch's rows, so each rank takes some of those.
static void find_own_terms(const stepper *s, size_t batch) {
    row_range own = team_own_part(s->courier.team, batch);
    s->net.backend->ops->gather(s->net.backend, s->turn, s->order, s->position);
    if (own.count) {
        tensor index = tensor_slice(s->turn, COLUMN, own.first, own.count);
        tally_loss(s, (s->has_boxes ? find_box_gradient : find_gradient)(s, index, batch));
    } else {
        clear(s, s->gradients);
        clear(s, own_loss(s));
    }
}

// Each rank updates its own part of the parameters.
void step_update(const void *context) {
    const stepper *s = context;
    dinn_backend *backend = s->net.backend;
    if (!is_alone(s))
        backend->ops->reduce(backend, s->loss, s->losses, COLUMN, addition_of(s->gradients));
    RUN_MAP(backend, addition_of(s->gradients), {s->epoch_loss}, {s->epoch_loss, s->loss});
    optimizer_freeze_unless_below(&s->optimizer, s->loss, constant(s, LOSS_LIMIT));

    // m, v and W <- the update rule, one of those in formulas/optimizers.h
    optimizer_update(&s->optimizer, s->gradients,
                     team_own_part(s->courier.team, tensor_count(s->gradients)), s->position);

    // k <- k + 1, with no arithmetic, which some devices lack in float64
    backend->ops->convert(backend, s->position, tensor_slice(s->turn, COLUMN, s->batch, 1));
}

// As much of a step as needs no other rank.
static void begin_step(const stepper *s, size_t batch) {
    find_own_terms(s, batch);
    if (is_alone(s))
        step_update(s);
}

void step_begin_full(const void *context) {
    const stepper *s = context;
    begin_step(s, s->batch);
}

void step_begin_last(const void *context) {
    const stepper *s = context;
    begin_step(s, rows_in_step(s, s->steps - 1));
}
