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
    ZERO,
    CONSTANT_COUNT
};

static bool scales_radii(const stepper *s) { return s->ramp_steps > 0 || s->stretches; }

static tensor constants_from(const stepper *s, size_t rows, size_t first) {
    return tensor_matrix(s->constants, (rows == s->batch ? 0 : CONSTANT_COUNT) + first, 1,
                         CONSTANT_COUNT - first);
}

static tensor constant(const stepper *s, size_t which) {
    return tensor_matrix(s->constants, which, 1, 1);
}

static size_t rows_in_step(const stepper *s, size_t step) {
    return size_min(s->batch, s->rows - step * s->batch);
}

static bool is_alone(const stepper *s) { return team_size(s->courier.team) == 1; }

static map_id addition(const stepper *s) {
    return s->gradients.form == FORM_REAL ? MAP_PLAIN_ADD : MAP_ADD;
}

static tensor own_loss(const stepper *s) {
    return is_alone(s) ? s->loss
                       : tensor_slice(s->losses, COLUMN, team_after(s->courier.team, 0), 1);
}

static void tally_loss(const stepper *s, tensor terms) {
    dinn_backend *backend = s->net.backend;
    backend->ops->reduce(backend, s->loss_sums, terms, ROW, addition(s));
    backend->ops->reduce(backend, own_loss(s), s->loss_sums, COLUMN, addition(s));
}

// `index` has this rank's rows, out of a batch of `batch`.
static void find_gradient(const stepper *s, tensor index, size_t batch) {
    dinn_backend *backend = s->net.backend;
    size_t rows = index.shape[COLUMN];
    stage_kind kind = s->optimizer.stage->kind;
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
    tally_loss(s, terms);

    // G <- the gradient of L
    network_backward(&s->net, &s->tape, s->gradients, x);
}

// Besides the points' squared errors: the squares of the box's radius or, for observed ranges, of
// the errors in its midpoint and radius. Returns the rows of terms.
static size_t box_squares(const stepper *s, box_batch out, box_batch deltas, tensor y,
                          size_t batch) {
    size_t rows = y.shape[ROW];
    const struct {
        tensor found, wanted, delta;
        size_t weight;
    } parts[] = {{box_points(out), y, box_points(deltas), LOSS_WEIGHT},
                 {box_midpoints(out), y, box_midpoints(deltas), MIDPOINT_WEIGHT},
                 {out.radii, tensor_first_rows(s->y_radii, rows), deltas.radii, RADIUS_WEIGHT}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        RUN_MAP(s->net.backend, MAP_PLAIN_SQUARED_ERROR,
                {tensor_slice(s->loss_terms, ROW, i * rows, rows), parts[i].delta},
                {parts[i].found, parts[i].wanted}, constants_from(s, batch, parts[i].weight));
    return COUNT_OF(parts) * rows;
}

// Besides the points' cross-entropy: that of the box's worst logits, where each other class gains
// all that it can on the row's own.
static size_t box_entropies(const stepper *s, box_batch out, box_batch deltas, tensor y,
                            size_t batch) {
    dinn_backend *backend = s->net.backend;
    size_t rows = y.shape[ROW];
    entropy_terms(&s->entropy, backend, tensor_first_rows(s->loss_terms, rows), box_points(deltas),
                  box_points(out), y, constants_from(s, batch, LOSS_WEIGHT));
    RUN_MAP(backend, MAP_PLAIN_ADD, {deltas.radii}, {box_midpoints(out), out.radii});
    entropy_terms(&s->entropy, backend, tensor_slice(s->loss_terms, ROW, rows, rows), deltas.radii,
                  deltas.radii, y, constants_from(s, batch, RADIUS_WEIGHT));
    RUN_MAP(backend, MAP_COPY, {box_midpoints(deltas)}, {deltas.radii});
    return 2 * rows;
}

// The same for `bounds`.
static void find_box_gradient(const stepper *s, tensor index, size_t batch) {
    dinn_backend *backend = s->net.backend;
    size_t rows = index.shape[COLUMN];
    box_batch x = {tensor_first_rows(s->box_x.stacked, 2 * rows),
                   tensor_first_rows(s->box_x.radii, rows)};
    tensor y = tensor_first_rows(s->y, rows), y_radii = tensor_first_rows(s->y_radii, rows);
    backend->ops->gather(backend, box_points(x), tensor_plane(s->features, 0), index);
    backend->ops->gather(backend, box_midpoints(x), tensor_plane(s->features, 0), index);
    backend->ops->gather(backend, x.radii, tensor_plane(s->features, 1), index);
    backend->ops->gather(backend, y, tensor_plane(s->targets, 0), index);
    if (s->optimizer.stage->fits_ranges)
        backend->ops->gather(backend, y_radii, tensor_plane(s->targets, 1), index);

    if (scales_radii(s)) {
        backend->ops->convert(backend, s->ramp,
                              tensor_slice(s->turn, COLUMN, tensor_count(s->turn) - 1, 1));
        RUN_MAP(backend, MAP_PLAIN_MUL, {x.radii}, {x.radii, tensor_broadcast(s->ramp, x.radii)});
    }

    box_batch out = box_forward(&s->net, &s->box_tape, x, y),
              deltas = box_output_deltas(&s->net, &s->box_tape, rows);
    size_t terms =
        (s->net.model->classifies ? box_entropies : box_squares)(s, out, deltas, y, batch);
    tally_loss(s, tensor_first_rows(s->loss_terms, terms));
    box_backward(&s->net, &s->box_tape, s->gradients, x, y);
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
        (s->has_boxes ? find_box_gradient : find_gradient)(
            s, tensor_slice(s->turn, COLUMN, own.first, own.count), batch);
    } else {
        clear(s, s->gradients);
        clear(s, own_loss(s));
    }
}

// Each rank updates its own part of the parameters.
static void update(const void *context) {
    const stepper *s = context;
    dinn_backend *backend = s->net.backend;
    if (!is_alone(s))
        backend->ops->reduce(backend, s->loss, s->losses, COLUMN, addition(s));
    RUN_MAP(backend, addition(s), {s->epoch_loss}, {s->epoch_loss, s->loss});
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
        update(s);
}

static void begin_full_step(const void *context) {
    const stepper *s = context;
    begin_step(s, s->batch);
}

static void begin_last_step(const void *context) {
    const stepper *s = context;
    begin_step(s, rows_in_step(s, s->steps - 1));
}

static dinn_status load_rows(void *context, examples page, size_t first) {
    const stepper *s = context;
    const dinn_model *model = s->net.model;
    TRY(fill_scaled(tensor_slice(s->features, ROW, first, page.rows), s->pool->backend,
                    &model->input, page.features));
    return fill_scaled(tensor_slice(s->targets, ROW, first, page.rows), s->pool->backend,
                       &model->output, page.targets);
}

// Gives the device all that the steps of s->step's window will read.
static dinn_status begin_window(stepper *s) {
    window_id w = {s->epoch, s->step / s->window_steps};
    size_t rows = feed_window_rows(&s->feed, w), steps = divide_up(rows, s->batch);
    if (s->feed.streams) {
        examples fetched;
        TRY(feed_fetch(&fetched, &s->feed, w));
        TRY(load_rows(s, fetched, 0));
        feed_read_after(&s->feed, w);
    }
    const size_t *order = feed_order(&s->feed, w);
    size_t width = s->order.shape[COLUMN], before = w.index * s->feed.window_rows;
    for (size_t i = 0; i < rows; i++) {
        double *entry = &s->host_order[i / s->batch * width + i % s->batch];
        *entry = (double)order[i];
        if (s->tape.masks)
            entry[s->batch + 1] = noise_place(&s->noise, s->epoch, before + i);
    }
    size_t taken = s->epoch * s->steps + w.index * s->window_steps;
    for (size_t step = 0; step < steps; step++) {
        s->host_order[step * width + s->batch] = (double)(step + 1);
        if (scales_radii(s))
            s->host_order[(step + 1) * width - 1] =
                s->optimizer.stage->stretch *
                (s->ramp_steps > 0 ? fmin((double)(taken + step) / s->ramp_steps, 1) : 1);
    }
    double position = (double)(s->step % s->window_steps);
    pool_write_numbers(s->pool, tensor_matrix(s->order, 0, 1, tensor_count(s->order)),
                       s->host_order);
    pool_write_numbers(s->pool, s->position, &position);
    return optimizer_begin_window(&s->optimizer, s->rate, taken, steps);
}

static void play(const stepper *s, const pool_routine *part) {
    if (s->net.backend == s->pool->backend)
        pool_replay(s->pool, part);
    else
        part->calls.run(part->calls.context);
}

dinn_status stepper_step(stepper *s) {
    play(s, rows_in_step(s, s->step) == s->batch ? &s->full_step : &s->last_step);
    if (!is_alone(s)) {
        courier_spread(&s->courier, s->losses);
        courier_sum(&s->courier, s->net.backend, s->gradients, addition(s));
        play(s, &s->update);
        courier_spread(&s->courier, s->net.parameters);
    }
    s->step = (s->step + 1) % s->steps;
    s->epoch += s->step == 0;
    TRY(s->pool->status);
    return s->step > 0 && s->step % s->window_steps == 0 ? begin_window(s) : DINN_OK;
}

dinn_status stepper_step_through(stepper *s, dinn_backend *through) {
    s->net.backend = through;
    dinn_status status = stepper_step(s);
    s->net.backend = s->pool->backend;
    return status;
}

static tensor like_parameters(const stepper *s, size_t rows, size_t columns) {
    return pool_matrix(s->pool, s->net.parameters.precision, s->net.parameters.form, rows, columns);
}

static tensor counters(const stepper *s, size_t rows, size_t columns) {
    return pool_matrix(s->pool, DINN_FLOAT64, FORM_REAL, rows, columns);
}

static dinn_status set_constants(stepper *s, const stage_settings *stage) {
    span values[2][CONSTANT_COUNT] = {0}, radius = span_near(stage->weight_radius);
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
    size_t inputs = model->input.count, outputs = model->output.count,
           ranks = team_size(s->courier.team);
    size_t held = s->feed.streams ? s->feed.window_rows : s->rows, own = divide_up(s->batch, ranks);
    tensor_form form = s->has_boxes ? FORM_BALL : s->net.parameters.form;
    s->features = pool_matrix(s->pool, model->precision, form, held, inputs);
    s->targets = pool_matrix(s->pool, model->precision, form, held, outputs);
    s->x = like_parameters(s, own, inputs);
    s->y = like_parameters(s, own, outputs);
    if (s->has_boxes) {
        s->box_x = (box_batch){like_parameters(s, 2 * own, inputs), s->x};
        s->y_radii = like_parameters(s, own, outputs);
    }
    s->loss_terms = like_parameters(s, 3 * own, outputs);
    s->loss_sums = like_parameters(s, 1, outputs);
    s->losses = like_parameters(s, 1, ranks);
    s->loss = like_parameters(s, 1, 1);
    s->epoch_loss = like_parameters(s, 1, 1);
    s->gradients = like_parameters(s, 1, model->parameter_count);
    s->turn = counters(s, 1, (model->dropout.samples ? 2 : 1) * s->batch + 1 + scales_radii(s));
    s->ramp = like_parameters(s, 1, 1);
    if (model->classifies)
        TRY(entropy_open(&s->entropy, s->pool, &s->net, own));
    s->order = counters(s, s->window_steps, tensor_count(s->turn));
    s->position = counters(s, 1, 1);
    TAKE(&s->pool->host, s->host_order, tensor_count(s->order));
    return s->has_boxes ? box_tape_open(&s->box_tape, s->pool, &s->net, own)
                        : tape_open(&s->tape, s->pool, &s->net, own);
}

dinn_status stepper_open(stepper *s, tensor_pool *pool, stepper_task task) {
    static const dinn_team alone;
    const stage_settings *stage = task.stage;
    *s = (stepper){
        .pool = pool, .rows = task.rows.count, .batch = size_min(stage->batch, task.rows.count)};
    TRY(feed_open(&s->feed, &pool->host, task.rows, s->batch, task.stream));
    s->steps = divide_up(s->rows, s->batch);
    s->window_steps = s->feed.window_rows / s->batch;
    s->has_boxes = stage->kind == STAGE_BOUNDS && (stage->width_weight != 0 || stage->fits_ranges);
    s->stretches = s->has_boxes && stage->stretch != 1;
    s->ramp_steps = s->has_boxes && stage->ramp > 0
                        ? stage->ramp * (double)stage->epochs * (double)s->steps
                        : 0;
    tensor_form form = stage->kind == STAGE_ENCLOSE ? FORM_ENDS : FORM_REAL;
    TRY(network_open(&s->net, pool, task.model, task.model->precision, form, task.product));
    tensor w = s->net.parameters;
    TRY(courier_open(&s->courier, pool, task.team ? task.team : &alone, w));
    TRY(allocate(s));
    if (task.model->dropout.samples)
        TRY(noise_open(&s->noise, pool, &s->net, &s->tape, task.stream));
    TRY(set_constants(s, stage));
    TRY(optimizer_open(&s->optimizer, pool, &s->net, stage, s->window_steps));
    if (stage->weight_radius > 0)
        RUN_MAP(pool->backend, MAP_ADD, {w}, {w, tensor_broadcast(constant(s, WEIGHT_RADIUS), w)});
    courier_spread(&s->courier, w); // the ranks' C libraries may have drawn them differently
    s->full_step = pool_record(pool, (routine){begin_full_step, s});
    if (s->rows % s->batch)
        s->last_step = pool_record(pool, (routine){begin_last_step, s});
    if (!is_alone(s))
        s->update = pool_record(pool, (routine){update, s});
    TRY(pool->status);
    return s->feed.streams ? DINN_OK : row_set_visit(task.rows, WITH_VALUES, load_rows, s);
}

dinn_status stepper_begin_epoch(stepper *s, double rate) {
    s->rate = rate;
    TRY(team_agree(s->courier.team, &s->rate, sizeof s->rate));
    if (s->step == 0)
        pool_write(s->pool, s->epoch_loss, &(span){0, 0});
    return begin_window(s);
}

void stepper_carry(carrier *c, void *state) {
    stepper *s = state;
    carry_count(c, "epoch", &s->epoch, s->optimizer.stage->epochs - 1);
    carry_count(c, "step", &s->step, s->steps - 1);
    carry_tensor(c, "parameters", s->pool, s->net.parameters);
    carry_tensor(c, "epoch_loss", s->pool, s->epoch_loss);
    if (c->saving) {
        courier_spread(&s->courier, s->optimizer.m);
        courier_spread(&s->courier, s->optimizer.v);
    }
    optimizer_carry(c, &s->optimizer);
}

dinn_status stepper_end_epoch(stepper *s, span *loss, bool *frozen) {
    TRY(pool_read(s->pool, loss, s->epoch_loss));
    *loss =
        span_is_valid(*loss) ? span_div(*loss, span_point((double)s->steps)) : (span){0, INFINITY};
    TRY(optimizer_is_frozen(&s->optimizer, frozen));
    return team_any(s->courier.team, frozen);
}
