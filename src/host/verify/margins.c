#include "verify/margins.h"

#include "base/random.h"
#include "base/util.h"
#include "interval/format.h"
#include "model/scaler.h"

enum { ATTACK_ROWS = 64, ATTACK_STEPS = 30 };
constexpr double STEP_DECAY = 0.85;

// The outputs are y * scale + shift. With the allowance each of its terms is rounded up to three
// times, counting the constants' own.
// No factor stays below 1, so the margin is unbounded wherever an output may overflow.
static void set_condition(margin_network *m, size_t row, const inequality *q) {
    const dinn_model *model = m->p->model;
    const layer *l = &m->margins.layers[model->layer_count];
    number_format f =
        m->p->options.real_arithmetic ? (number_format){0} : number_formats[model->precision];
    double least = 1;
    for (const linear_term *t = q->terms; t < q->terms + q->count; t++)
        least = span_magnitude(t->factor) > 0
                    ? fmin(least, fmax(span_magnitude(t->factor), DBL_MIN))
                    : least;
    span lift = span_point(1 / least), bias = span_mul(lift, q->constant);
    for (size_t target = 0; target < model->output.count; target++) {
        span weight = {0, 0};
        for (const linear_term *t = q->terms; t < q->terms + q->count; t++) {
            if (t->variable != model->input.count + target)
                continue;
            span factor = span_mul(lift, t->factor);
            weight = span_add(weight,
                              span_mul(factor, span_loosen(span_point(model->output.scale[target]),
                                                           4 * f.roundoff, 2 * f.normal)));
            bias =
                span_add(bias, span_mul(factor, span_loosen(span_point(model->output.shift[target]),
                                                            4 * f.roundoff, 4 * f.normal)));
        }
        model_set_parameter(&m->margins, l->weights + row * l->inputs + target, weight);
    }
    model_set_parameter(&m->margins, l->biases + row, bias);
}

// With no conditions there is one margin, of 0. The last layer is held in float64, whatever the
// model's precision.
static dinn_status build(margin_network *m) {
    const dinn_model *from = m->p->model;
    dinn_model *to = &m->margins;
    size_t count = size_max(m->c.count, 1);
    TRY(arena_defer(&m->pool.host, arena_release, &to->memory));
    TRY(model_derive(to, from, from->output.count, count));
    to->precision = DINN_FLOAT64;
    for (size_t i = 0; i < m->c.count; i++)
        set_condition(m, i, m->c.conditions[i]);
    to->precision = from->precision;
    return DINN_OK;
}

dinn_status margins_open(margin_network *m, const predictor *p, const property *of, size_t index,
                         double *point, double *outputs) {
    size_t inputs = p->model->input.count;
    *m = (margin_network){p, .pool = {p->backend}, .tried = -1};
    m->point = point;
    m->outputs = outputs;
    TRY(property_case(&m->c, &m->pool.host, of, index));
    if (m->c.is_empty)
        return DINN_OK;
    TRY(build(m));
    TAKE(&m->pool.host, m->box, inputs);
    TAKE(&m->pool.host, m->found, TRIED_ROWS * m->margins.output.count);
    memcpy(m->box, m->c.box, inputs * sizeof *m->box);
    TRY(scale_rows(m->box, 1, p->backend, &p->model->input,
                   p->options.real_arithmetic ? nullptr : &number_formats[p->model->precision],
                   scaler_to_network));
    TRY(network_open(&m->plain, &m->pool, &m->margins, DINN_FLOAT64, FORM_REAL, DINN_PRODUCT_FAST));
    m->x = pool_matrix(&m->pool, DINN_FLOAT64, FORM_REAL, TRIED_ROWS, inputs);
    m->gradients = pool_matrix(&m->pool, DINN_FLOAT64, FORM_REAL, 1, m->margins.parameter_count);
    return tape_open(&m->tape, &m->pool, &m->plain, TRIED_ROWS);
}

// A number of the model's precision if the case has one, or else of float64. Where a decimal fixes
// the input, it is the two float64 around that. NaN if there is none.
static span place_input(const margin_network *m, size_t i, double wanted) {
    span inner = m->c.inner[i];
    if (inner.lower > inner.upper)
        return m->c.fixed[i] ? m->c.box[i] : span_point(NAN);
    double x = span_clamp(wanted, inner), near = narrowed(x, m->p->model->precision);
    if (near < inner.lower || near > inner.upper)
        near = nextafterf((float)near, near < inner.lower ? INFINITY : -INFINITY);
    return span_point(inner.lower <= near && near <= inner.upper ? near : x);
}

static bool surely_meets(const inequality *q, const span *outputs, size_t inputs) {
    span sum = q->constant;
    for (const linear_term *t = q->terms; t < q->terms + q->count; t++)
        sum = span_add(sum, span_mul(t->factor, outputs[t->variable - inputs]));
    return q->strict ? sum.lower > 0 : sum.lower >= 0;
}

// By an enclosure of the model itself. Of trained intervals, the midpoint weights are enough.
static dinn_status check(margin_network *m, const span *point) {
    SCRATCH(memory);
    dinn_model model = *m->p->model;
    predictor p = {
        m->p->backend,
        &model,
        {DINN_FLOAT64, m->p->options.product, m->p->options.real_arithmetic, DINN_METHOD_AFFINE}};
    span *x, *y;
    TAKE(&memory, x, model.input.count);
    TAKE(&memory, y, model.output.count);
    if (!model.is_imported) {
        TAKE(&memory, model.parameters, 2 * model.parameter_count);
        memcpy(model.parameters, m->p->model->parameters, model.parameter_count * sizeof(double));
    }
    for (size_t i = 0; i < model.input.count; i++) {
        x[i] = place_input(m, i, point[i].lower * model.input.scale[i] + model.input.shift[i]);
        if (isnan(x[i].lower))
            return DINN_OK;
    }
    TRY(enclose_rows((enclosures){y}, &p, x, 1));
    for (size_t i = 0; i < m->c.count; i++) {
        if (!surely_meets(m->c.conditions[i], y, model.input.count))
            return DINN_OK;
    }
    m->is_violated = true;
    for (size_t i = 0; i < model.input.count; i++)
        m->point[i] = span_middle(x[i]);
    return midpoint_outputs(m->outputs, &p, x, 1);
}

static size_t least_margin(const margin_network *m, size_t row) {
    size_t count = m->margins.output.count, least = 0;
    for (size_t k = 1; k < count; k++)
        least = m->found[row * count + k].lower < m->found[row * count + least].lower ? k : least;
    return row * count + least;
}

dinn_status margins_try(margin_network *m, const span *points, size_t rows) {
    tensor x = tensor_first_rows(m->x, rows);
    size_t best = 0;
    TRY(pool_write(&m->pool, x, points));
    TRY(pool_read(&m->pool, m->found, network_forward(&m->plain, &m->tape, x)));
    for (size_t row = 1; row < rows; row++)
        best = m->found[least_margin(m, row)].lower > m->found[least_margin(m, best)].lower ? row
                                                                                            : best;
    double margin = m->found[least_margin(m, best)].lower;
    if (!(margin >= 0 && margin > 1.05 * m->tried))
        return DINN_OK;
    m->tried = margin;
    return check(m, points + best * m->margins.input.count);
}

// The slopes of each row's least margin, after margins_try.
static dinn_status find_slopes(span *slopes, margin_network *m, size_t rows) {
    size_t count = m->margins.output.count;
    tensor x = tensor_first_rows(m->x, rows);
    for (size_t row = 0; row < rows; row++) {
        size_t least = least_margin(m, row);
        for (size_t at = row * count; at < (row + 1) * count; at++)
            m->found[at] = span_point(at == least);
    }
    TRY(pool_write(&m->pool, tape_output_delta(&m->plain, &m->tape, rows), m->found));
    network_backward_to_input(&m->plain, &m->tape, m->gradients, x);
    return pool_read(&m->pool, slopes, x);
}

dinn_status margins_attack(margin_network *m, size_t round) {
    SCRATCH(memory);
    size_t inputs = m->margins.input.count, count = ATTACK_ROWS * inputs;
    span *points, *slopes;
    TAKE(&memory, points, count);
    TAKE(&memory, slopes, count);
    for (size_t at = 0; at < count; at++)
        points[at] = span_point(m->box[at % inputs].lower +
                                random_uniform(round, at) * span_width(m->box[at % inputs]));
    for (int step = 0; step < ATTACK_STEPS; step++) {
        TRY(margins_try(m, points, ATTACK_ROWS));
        if (m->is_violated)
            break;
        TRY(find_slopes(slopes, m, ATTACK_ROWS));
        for (size_t at = 0; at < count; at++) {
            span box = m->box[at % inputs];
            // Half of the rows take long steps, to reach corners, and half short ones, to stay
            // near.
            double length =
                pow(STEP_DECAY, step) * span_width(box) * (at / inputs % 2 ? 0.5 : 0.03);
            points[at] =
                span_point(span_clamp(points[at].lower + copysign(length, slopes[at].lower), box));
        }
    }
    return DINN_OK;
}
