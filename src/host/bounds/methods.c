#include "bounds/methods.h"

#include <string.h>

#include "base/util.h"
#include "bounds/taylor.h"
#include "bounds/tight.h"
#include "model/dropout.h"
#include "model/inference.h"

enum { PASS_ROWS = 512 };

// A call's rows, and the memory that it frees when it ends.
typedef struct {
    const predictor *p;
    const span *features;
    size_t rows, values; // `values` counts the results
    tensor_pool pool;
} work;

static void end_work(work *w) { pool_free(&w->pool); }

#define WORK(w, p, features, rows)                                                                 \
    [[gnu::cleanup(end_work)]]                                                                     \
    work w = {p, features, rows, (rows) * (p)->model->output.count, {(p)->backend}}

// A network on the device, with a pass of either kind over it. Zeroed, it is closed.
typedef struct {
    tensor_pool pool;
    network net;
    inference layers;
    affine forms;
    size_t rows; // the most that it was opened for
} open_pass;

struct kept_passes {
    open_pass plain, box, linear;
};

static void close_pass(open_pass *pass) {
    pool_free(&pass->pool);
    *pass = (open_pass){0};
}

#define OWN_PASS(name) [[gnu::cleanup(close_pass)]] open_pass name = {0}

static void close_kept(void *context) {
    struct kept_passes *kept = context;
    close_pass(&kept->plain);
    close_pass(&kept->box);
    close_pass(&kept->linear);
}

dinn_status keep_passes(predictor *p, arena *memory) {
    TAKE(memory, p->kept, 1);
    return arena_defer(memory, close_kept, p->kept);
}

static bool serves(const open_pass *pass, size_t rows) {
    return pass->rows >= size_min(rows, PASS_ROWS) && pass->pool.status == DINN_OK;
}

// The caller sets `rows` once it has opened the rest.
static dinn_status reopen_network(open_pass *pass, const predictor *p, tensor_form form) {
    close_pass(pass);
    pass->pool.backend = p->backend;
    return network_open(&pass->net, &pass->pool, p->model, p->options.precision, form,
                        p->options.product);
}

dinn_method chosen_method(const predictor *p) {
    if (p->model->process && p->options.method != DINN_METHOD_TIGHT)
        return DINN_METHOD_AFFINE;
    if (p->options.method != DINN_METHOD_AUTO)
        return p->options.method;
    return p->model->fits_ranges ||
                   (p->model->classifies && p->model->stem.count && p->model->stem.input.height > 1)
               ? DINN_METHOD_BOX
               : DINN_METHOD_AFFINE;
}

// At exact inputs, affine forms would only tell what the boxes of such a model do.
static bool widens_at_the_end(const dinn_model *model) {
    const layer *last = &model->layers[model->layer_count - 1];
    const double *radii = model->parameters + model->parameter_count;
    for (size_t i = 0; i < last->biases; i++) {
        if (radii[i] > 0 && (i < last->weights || i >= model->weight_count))
            return false;
    }
    return !model->stem.count;
}

predictor predictor_at_points(const predictor *p) {
    bool by_box = chosen_method(p) == DINN_METHOD_BOX || widens_at_the_end(p->model);
    return (predictor){
        p->backend,
        p->model,
        {DINN_FLOAT64, p->options.product, true, by_box ? DINN_METHOD_BOX : DINN_METHOD_AFFINE}};
}

static dinn_status run_layers(span *out, const predictor *p, const span *features, size_t rows,
                              tensor_form form) {
    OWN_PASS(own);
    open_pass *pass = !p->kept ? &own : form == FORM_REAL ? &p->kept->plain : &p->kept->box;
    if (!serves(pass, rows)) {
        TRY(reopen_network(pass, p, form));
        TRY(inference_open(&pass->layers, &pass->pool, &pass->net, rows,
                           form != FORM_REAL && !p->options.real_arithmetic));
        pass->rows = rows;
    }
    return inference_run(out, &pass->layers, features, rows);
}

static dinn_status process_outputs(double *means, double *deviations, const predictor *p,
                                   const span *features, size_t rows) {
    SCRATCH(memory);
    point_set x;
    TRY(points_from_rows(&x, &memory, features, rows, p->model->input.count, &p->model->input,
                         nullptr));
    return process_moments(means, deviations, p->model->process, x,
                           backend_host_threads(p->backend));
}

dinn_status midpoint_outputs(double *out, const predictor *p, const span *features, size_t rows) {
    if (p->model->process)
        return output_moments(out, nullptr, p, features, rows);
    WORK(w, p, features, rows);
    span *values;
    TAKE(&w.pool.host, values, w.values);
    TRY(run_layers(values, p, features, rows, FORM_REAL));
    for (size_t at = 0; at < w.values; at++)
        out[at] = isfinite(span_width(values[at])) ? span_middle(values[at]) : NAN;
    return DINN_OK;
}

dinn_status output_moments(double *means, double *deviations, const predictor *p,
                           const span *features, size_t rows) {
    const scaling *output = &p->model->output;
    TRY(p->model->process ? process_outputs(means, deviations, p, features, rows)
                          : dropout_moments(means, deviations, p->backend, p->model,
                                            p->options.precision, features, rows));
    for (size_t at = 0; at < rows * output->count; at++) {
        means[at] =
            means[at] * output->scale[at % output->count] + output->shift[at % output->count];
        if (deviations)
            deviations[at] *= fabs(output->scale[at % output->count]);
    }
    return DINN_OK;
}

static const number_format *rounding_of(const predictor *p) {
    return p->options.real_arithmetic ? nullptr : &number_formats[p->model->precision];
}

static dinn_status network_inputs(span **boxes, work *w, const number_format *rounding) {
    const scaling *input = &w->p->model->input;
    TAKE(&w->pool.host, *boxes, w->rows * input->count);
    memcpy(*boxes, w->features, w->rows * input->count * sizeof **boxes);
    return scale_rows(*boxes, w->rows, w->p->backend, input, rounding, scaler_to_network);
}

// `bounds` is in the network's units.
static dinn_status narrow_to(span *out, span *bounds, const work *w) {
    TRY(scale_rows(bounds, w->rows, w->p->backend, &w->p->model->output, rounding_of(w->p),
                   scaler_from_network));
    for (size_t at = 0; at < w->values; at++)
        out[at] = span_meet(out[at], bounds[at]);
    return DINN_OK;
}

// One target's bounds of some rows, in the network's units, and the effects of their inputs.
typedef struct {
    span *boxes, *bounds;
    double *effects;
    linear_bounds found;
} linear_results;

static void keep_target(const linear_results *r, const dinn_model *model, size_t first, size_t rows,
                        size_t t) {
    size_t inputs = model->input.count, outputs = model->output.count;
    for (size_t row = 0; row < rows; row++)
        r->bounds[(first + row) * outputs + t] = r->found.range[row];
    for (size_t at = 0; r->effects && at < rows * inputs; at++)
        r->effects[((first + at / inputs) * outputs + t) * inputs + at % inputs] =
            fabs(r->found.slopes[at] * model->output.scale[t]) *
            span_width(r->boxes[first * inputs + at]);
}

static dinn_status run_affine(linear_results *r, work *w) {
    const predictor *p = w->p;
    OWN_PASS(own);
    open_pass *pass = p->kept ? &p->kept->linear : &own;
    affine *forms = &pass->forms;
    bool ready = serves(pass, w->rows);
    if (ready)
        TRY(affine_reuse(&ready, forms, r->boxes, w->rows));
    if (!ready) {
        TRY(reopen_network(pass, p, FORM_ENDS));
        TRY(affine_open(forms, &pass->pool, &pass->net, r->boxes, w->rows,
                        size_min(w->rows, PASS_ROWS), rounding_of(p)));
        pass->rows = w->rows;
    }
    for (size_t first = 0; first < w->rows; first += forms->capacity) {
        TRY(affine_forward(forms, r->boxes + first * p->model->input.count,
                           size_min(forms->capacity, w->rows - first)));
        for (size_t t = 0; t < p->model->output.count; t++) {
            TRY(affine_backward(r->found, forms, &(objective){t, 1}, 0));
            keep_target(r, p->model, first, forms->rows, t);
        }
    }
    return DINN_OK;
}

static dinn_status run_taylor(linear_results *r, work *w) {
    const dinn_model *model = w->p->model;
    taylor pass;
    TRY(taylor_open(&pass, &w->pool, model->process, &w->p->options, PASS_ROWS));
    for (size_t first = 0; first < w->rows; first += pass.capacity) {
        TRY(taylor_expand(&pass, r->boxes + first * model->input.count,
                          size_min(pass.capacity, w->rows - first)));
        for (size_t t = 0; t < model->output.count; t++) {
            taylor_bound(r->found, &pass, &(objective){t, 1}, 0);
            keep_target(r, model, first, pass.rows, t);
        }
    }
    return DINN_OK;
}

// `out` may be NULL, for the effects alone.
static dinn_status run_linear(span *out, double *effects, const predictor *p, const span *features,
                              size_t rows) {
    WORK(w, p, features, rows);
    linear_results r = {0};
    r.effects = effects;
    TAKE(&w.pool.host, r.bounds, w.values);
    TRY(network_inputs(&r.boxes, &w, rounding_of(p)));
    TRY(linear_bounds_take(&r.found, &w.pool.host, size_min(rows, PASS_ROWS),
                           p->model->input.count));
    TRY((p->model->process ? run_taylor : run_affine)(&r, &w));
    return out ? narrow_to(out, r.bounds, &w) : DINN_OK;
}

static dinn_status run_tight(enclosures out, const predictor *p, const span *features,
                             size_t rows) {
    WORK(w, p, features, rows);
    span *boxes, *inputs, *bounds;
    TAKE(&w.pool.host, bounds, w.values);
    TRY(network_inputs(&boxes, &w, rounding_of(p)));
    TRY(network_inputs(&inputs, &w, nullptr));
    TRY(bound_tightly(
        &(tight_job){p->model, &p->options, rows, boxes, inputs, bounds, out.attained}, &w.pool));
    TRY(narrow_to(out.bounds, bounds, &w));
    const scaling *output = &p->model->output;
    for (size_t at = 0; out.attained && at < w.values; at++) {
        double scale = output->scale[at % output->count], shift = output->shift[at % output->count];
        span x = span_hull(span_point(out.attained[at].lower * scale + shift),
                           span_point(out.attained[at].upper * scale + shift));
        // What is attained is inside the bound, so this only undoes rounding.
        x = (span){span_clamp(x.lower, out.bounds[at]), span_clamp(x.upper, out.bounds[at])};
        out.attained[at] = isfinite(span_width(out.attained[at])) ? x : (span){NAN, NAN};
    }
    return DINN_OK;
}

// Each method narrows what the one before it gave, so none is ever wider.
dinn_status enclose_rows(enclosures out, const predictor *p, const span *features, size_t rows) {
    dinn_method method = chosen_method(p);
    for (size_t at = 0; p->model->process && at < rows * p->model->output.count; at++)
        out.bounds[at] = (span){-INFINITY, INFINITY};
    if (!p->model->process)
        TRY(run_layers(out.bounds, p, features, rows, FORM_ENDS));
    if (method != DINN_METHOD_BOX || out.effects)
        TRY(run_linear(method == DINN_METHOD_BOX ? nullptr : out.bounds, out.effects, p, features,
                       rows));
    return method == DINN_METHOD_TIGHT ? run_tight(out, p, features, rows) : DINN_OK;
}

static dinn_status mean_width(double *mean, tensor_pool *pool, tensor t, size_t rows) {
    SCRATCH(memory);
    span *values;
    t = tensor_first_rows(t, rows);
    TAKE(&memory, values, tensor_count(t));
    TRY(pool_read(pool, values, t));
    *mean = 0;
    for (size_t at = 0; at < tensor_count(t); at++)
        *mean += span_width(values[at]) / (double)tensor_count(t);
    return DINN_OK;
}

dinn_status layer_widths(double *by_box, double *by_affine, const predictor *p,
                         const span *features, size_t rows) {
    WORK(w, p, features, rows);
    span *boxes;
    network net;
    affine pass;
    tape plain;
    TRY(network_inputs(&boxes, &w, nullptr));
    TRY(network_open(&net, &w.pool, p->model, p->options.precision, FORM_ENDS, p->options.product));
    TRY(affine_open(&pass, &w.pool, &net, boxes, rows, size_min(rows, PASS_ROWS), false));
    pass.narrows_outputs = true;
    rows = size_min(rows, pass.capacity);
    tensor x = pool_intervals(&w.pool, p->options.precision, rows, p->model->input.count, boxes);
    TRY(tape_open(&plain, &w.pool, &net, rows));
    network_forward(&net, &plain, x);
    TRY(affine_forward(&pass, boxes, rows));
    for (size_t i = 0; i <= p->model->layer_count; i++) {
        TRY(mean_width(&by_box[i], &w.pool, i ? plain.a[i - 1] : x, rows));
        TRY(mean_width(&by_affine[i], &w.pool, i ? pass.layers[i - 1].a : x, rows));
    }
    return DINN_OK;
}
