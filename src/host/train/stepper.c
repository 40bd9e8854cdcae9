// Putting a run's rows and state on the device, and taking steps there.
#include "train/stepper.h"

#include "model/scaler.h"
#include "train/step.h"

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
                s->stage->stretch *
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
        courier_sum(&s->courier, s->net.backend, s->gradients, addition_of(s->gradients));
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
    *s = (stepper){.pool = pool,
                   .stage = stage,
                   .rows = task.rows.count,
                   .batch = size_min(stage->batch, task.rows.count)};
    TRY(feed_open(&s->feed, &pool->host, task.rows, s->batch, task.stream));
    s->steps = divide_up(s->rows, s->batch);
    s->window_steps = s->feed.window_rows / s->batch;
    s->has_boxes = stage->kind == STAGE_BOUNDS && (stage->width_weight != 0 || stage->fits_ranges);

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
    s->full_step = pool_record(pool, (routine){step_begin_full, s});
    if (s->rows % s->batch)
        s->last_step = pool_record(pool, (routine){step_begin_last, s});
    if (!is_alone(s))
        s->update = pool_record(pool, (routine){step_update, s});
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
    carry_count(c, "epoch", &s->epoch, s->stage->epochs - 1);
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
