#include "train/stepper.h"

#include "base/util.h"
#include "model/scaler.h"

// Targets have unit variance, so no sane batch comes near this loss.
#define FREEZING_LOSS 1e12

// There is a row of these for a full batch, and one for the last. A batch's size divides each
// weight.
enum {
    LOSS_WEIGHT,
    QUANTILE,
    MIDPOINT_WEIGHT,
    RADIUS_WEIGHT,
    LOSS_LIMIT,
    WEIGHT_RADIUS,
    CONSTANT_COUNT
};

static tensor constants_from(const stepper *s, size_t rows, size_t first) {
    return tensor_matrix(s->constants, (rows == s->batch ? 0 : CONSTANT_COUNT) + first, 1,
                         CONSTANT_COUNT - first);
}

static size_t rows_in_step(const stepper *s, size_t step) {
    return size_min(s->batch, s->rows - step * s->batch);
}

// Adds up the loss, and freezes the run if it has run away.
static void tally_loss(const stepper *s, tensor terms) {
    dinn_backend *backend = s->net.backend;
    map_id add = terms.form == FORM_REAL ? MAP_PLAIN_ADD : MAP_ADD;
    backend->ops->reduce(backend, s->loss_sums, terms, ROW, add);
    backend->ops->reduce(backend, s->loss, s->loss_sums, COLUMN, add);
    RUN_MAP(backend, add, {s->epoch_loss}, {s->epoch_loss, s->loss});
    optimizer_freeze_unless_below(&s->optimizer, s->loss, constants_from(s, s->batch, LOSS_LIMIT));
}

static void find_gradient(const stepper *s, size_t rows) {
    dinn_backend *backend = s->net.backend;
    stage_kind kind = s->optimizer.stage->kind;
    map_id loss = kind == STAGE_ENCLOSE     ? MAP_SQUARED_ERROR
                  : kind == STAGE_CALIBRATE ? MAP_PLAIN_PINBALL
                                            : MAP_PLAIN_SQUARED_ERROR;

    // The next batch, X and Y.
    tensor x = tensor_first_rows(s->x, rows), y = tensor_first_rows(s->y, rows);
    backend->ops->gather(backend, x, s->features, s->batch_rows);
    backend->ops->gather(backend, y, s->targets, s->batch_rows);

    // L = 1/(2B) * sum of (F(X) - Y)^2
    tensor prediction = network_forward(&s->net, &s->tape, x);
    tensor terms = tensor_first_rows(s->loss_terms, rows);
    RUN_MAP(backend, loss, {terms, tape_output_delta(&s->net, &s->tape, rows)}, {prediction, y},
            constants_from(s, rows, LOSS_WEIGHT));
    tally_loss(s, terms);

    // G <- the gradient of L
    network_backward(&s->net, &s->tape, s->gradients, x);
}

// The same for `bounds`: L also has the squares of the box's radius or, for observed ranges, of the
// errors in its midpoint and radius.
static void find_box_gradient(const stepper *s, size_t rows) {
    dinn_backend *backend = s->net.backend;
    box_batch x = {tensor_first_rows(s->box_x.stacked, 2 * rows),
                   tensor_first_rows(s->box_x.radii, rows)};
    tensor y = tensor_first_rows(s->y, rows), y_radii = tensor_first_rows(s->y_radii, rows);
    backend->ops->gather(backend, box_points(x), tensor_plane(s->features, 0), s->batch_rows);
    backend->ops->gather(backend, box_midpoints(x), tensor_plane(s->features, 0), s->batch_rows);
    backend->ops->gather(backend, x.radii, tensor_plane(s->features, 1), s->batch_rows);
    backend->ops->gather(backend, y, tensor_plane(s->targets, 0), s->batch_rows);
    if (s->optimizer.stage->fits_ranges)
        backend->ops->gather(backend, y_radii, tensor_plane(s->targets, 1), s->batch_rows);

    box_batch out = box_forward(&s->net, &s->box_tape, x),
              deltas = box_output_deltas(&s->net, &s->box_tape, rows);
    const struct {
        tensor found, wanted, delta;
        size_t weight;
    } parts[] = {{box_points(out), y, box_points(deltas), LOSS_WEIGHT},
                 {box_midpoints(out), y, box_midpoints(deltas), MIDPOINT_WEIGHT},
                 {out.radii, y_radii, deltas.radii, RADIUS_WEIGHT}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        RUN_MAP(backend, MAP_PLAIN_SQUARED_ERROR,
                {tensor_slice(s->loss_terms, ROW, i * rows, rows), parts[i].delta},
                {parts[i].found, parts[i].wanted}, constants_from(s, rows, parts[i].weight));
    tally_loss(s, tensor_first_rows(s->loss_terms, COUNT_OF(parts) * rows));
    box_backward(&s->net, &s->box_tape, s->gradients, x);
}

static void take_step(const stepper *s, size_t rows) {
    dinn_backend *backend = s->net.backend;
    backend->ops->gather(backend, s->turn, s->order, s->position);
    (s->has_boxes ? find_box_gradient : find_gradient)(s, rows);

    // m, v and W <- the update rule, one of those in formulas/optimizers.h
    optimizer_update(&s->optimizer, s->gradients, s->position);

    // k <- k + 1, with no arithmetic, which some devices lack in float64
    backend->ops->convert(backend, s->position, tensor_slice(s->turn, COLUMN, s->batch, 1));
}

static void take_full_step(const void *context) {
    const stepper *s = context;
    take_step(s, s->batch);
}

static void take_last_step(const void *context) {
    const stepper *s = context;
    take_step(s, rows_in_step(s, s->steps - 1));
}

// Counts a step, and gives its rows.
static size_t advance(stepper *s) {
    size_t rows = rows_in_step(s, s->step);
    s->step = (s->step + 1) % s->steps;
    s->epoch += s->step == 0;
    return rows;
}

void stepper_step(stepper *s) {
    pool_replay(s->pool, advance(s) == s->batch ? &s->full_step : &s->last_step);
}

void stepper_step_through(stepper *s, dinn_backend *through) {
    s->net.backend = through;
    take_step(s, advance(s));
    s->net.backend = s->pool->backend;
}

static tensor like_parameters(const stepper *s, size_t rows, size_t columns) {
    return pool_matrix(s->pool, s->net.parameters.precision, s->net.parameters.form, rows, columns);
}

static tensor counters(const stepper *s, size_t rows, size_t columns) {
    return pool_matrix(s->pool, DINN_FLOAT64, FORM_REAL, rows, columns);
}

static dinn_status set_constants(stepper *s, const stage_settings *stage) {
    span values[2][CONSTANT_COUNT], radius = span_near(stage->weight_radius);
    for (size_t last = 0; last < 2; last++) {
        span *k = values[last];
        k[LOSS_WEIGHT] =
            span_div(span_point(1), span_point((double)rows_in_step(s, last * (s->steps - 1))));
        k[QUANTILE] = span_point((1 + stage->coverage) / 2);
        k[MIDPOINT_WEIGHT] = span_point(stage->fits_ranges * k[LOSS_WEIGHT].lower);
        k[RADIUS_WEIGHT] = span_point(stage->width_weight * k[LOSS_WEIGHT].lower);
        k[LOSS_LIMIT] = span_point(FREEZING_LOSS);
        k[WEIGHT_RADIUS] = (span){-radius.upper, radius.upper};
    }
    s->constants =
        pool_intervals(s->pool, s->net.model->precision, 2, CONSTANT_COUNT, &values[0][0]);
    return s->pool->status;
}

static dinn_status allocate(stepper *s) {
    const dinn_model *model = s->net.model;
    size_t inputs = model->input.count, outputs = model->output.count;
    tensor_form form = s->has_boxes ? FORM_BALL : s->net.parameters.form;
    s->features = pool_matrix(s->pool, model->precision, form, s->rows, inputs);
    s->targets = pool_matrix(s->pool, model->precision, form, s->rows, outputs);
    s->x = like_parameters(s, s->batch, inputs);
    s->y = like_parameters(s, s->batch, outputs);
    if (s->has_boxes) {
        s->box_x = (box_batch){like_parameters(s, 2 * s->batch, inputs), s->x};
        s->y_radii = like_parameters(s, s->batch, outputs);
    }
    s->loss_terms = like_parameters(s, 3 * s->batch, outputs);
    s->loss_sums = like_parameters(s, 1, outputs);
    s->loss = like_parameters(s, 1, 1);
    s->epoch_loss = like_parameters(s, 1, 1);
    s->gradients = like_parameters(s, 1, model->parameter_count);
    s->order = counters(s, s->steps, s->batch + 1);
    s->turn = counters(s, 1, s->batch + 1);
    s->batch_rows = tensor_slice(s->turn, COLUMN, 0, s->batch);
    s->position = counters(s, 1, 1);
    TAKE(&s->pool->host, s->host_order, tensor_count(s->order));
    return s->has_boxes ? box_tape_open(&s->box_tape, s->pool, &s->net, s->batch)
                        : tape_open(&s->tape, s->pool, &s->net, s->batch);
}

dinn_status stepper_open(stepper *s, tensor_pool *pool, const dinn_model *model,
                         const stage_settings *stage, dinn_product product, examples data) {
    *s = (stepper){.pool = pool, .rows = data.rows, .batch = size_min(stage->batch, data.rows)};
    s->steps = divide_up(s->rows, s->batch);
    s->has_boxes = stage->kind == STAGE_BOUNDS && (stage->width_weight != 0 || stage->fits_ranges);
    tensor_form form = stage->kind == STAGE_ENCLOSE ? FORM_ENDS : FORM_REAL;
    TRY(network_open(&s->net, pool, model, model->precision, form, product));
    TRY(allocate(s));
    TRY(set_constants(s, stage));
    TRY(optimizer_open(&s->optimizer, pool, &s->net, stage, s->steps));
    tensor w = s->net.parameters;
    if (stage->weight_radius > 0)
        RUN_MAP(pool->backend, MAP_ADD, {w},
                {w, tensor_broadcast(constants_from(s, s->batch, WEIGHT_RADIUS), w)});
    s->full_step = pool_record(pool, (routine){take_full_step, s});
    if (s->rows % s->batch)
        s->last_step = pool_record(pool, (routine){take_last_step, s});
    TRY(pool->status);
    TRY(fill_scaled(s->features, pool->backend, &model->input, data.features));
    return fill_scaled(s->targets, pool->backend, &model->output, data.targets);
}

dinn_status stepper_begin_epoch(stepper *s, const size_t *order, double rate) {
    span position = span_point((double)s->step);
    for (size_t i = 0; i < s->rows; i++)
        s->host_order[i + i / s->batch] = span_point((double)order[i]);
    for (size_t next = 1; next <= s->steps; next++)
        s->host_order[next * (s->batch + 1) - 1] = span_point((double)next);
    pool_write(s->pool, s->order, s->host_order);
    pool_write(s->pool, s->position, &position);
    if (s->step == 0)
        pool_write(s->pool, s->epoch_loss, &(span){0, 0});
    return optimizer_begin_epoch(&s->optimizer, rate);
}

void stepper_carry(carrier *c, void *state) {
    stepper *s = state;
    carry_count(c, "epoch", &s->epoch, s->optimizer.stage->epochs - 1);
    carry_count(c, "step", &s->step, s->steps - 1);
    carry_tensor(c, "parameters", s->pool, s->net.parameters);
    carry_tensor(c, "epoch_loss", s->pool, s->epoch_loss);
    optimizer_carry(c, &s->optimizer, s->epoch * s->steps);
}

dinn_status stepper_end_epoch(stepper *s, span *loss, bool *frozen) {
    TRY(pool_read(s->pool, loss, s->epoch_loss));
    *loss =
        span_is_valid(*loss) ? span_div(*loss, span_point((double)s->steps)) : (span){0, INFINITY};
    return optimizer_is_frozen(&s->optimizer, frozen);
}
