#include "exchange/folding.h"

#include <string.h>

#include "interval/format.h"
#include "model/allowance.h"

// An operation with a constant may be done with its reciprocal, and a normalisation in any of its
// usual arrangements.
enum { ROUNDINGS_OF_AN_OPERATION = 2, ROUNDINGS_OF_A_NORMALISATION = 8 };
enum { WIDEST_IDENTITY = 8192 };

// After so many roundings.
static span rounded(const folding *f, span x, size_t roundings) {
    return span_loosen(x, rounding_growth(roundings, number_formats[f->precision].roundoff), 0);
}

static span with_underflow(const folding *f, span x, double roundings) {
    return span_loosen(x, 0, 2 * roundings * number_formats[f->precision].normal);
}

// Element i goes on to times * x + plus, where each of the two terms is rounded so many times.
static dinn_status then_affine(folding *f, size_t i, span times, span plus, size_t roundings) {
    if (!f->times) {
        TAKE(f->memory, f->times, f->width);
        TAKE(f->memory, f->plus, f->width);
        for (size_t j = 0; j < f->width; j++)
            f->times[j] = span_point(1);
    }
    times = with_underflow(f, rounded(f, times, roundings), 1);
    f->times[i] = span_mul(times, f->times[i]);
    f->plus[i] = with_underflow(
        f, span_add(span_mul(times, f->plus[i]), rounded(f, plus, roundings)), (double)roundings);
    return DINN_OK;
}

// A term of the layer's own sum, whose roundings a prediction no longer sees once it is merged with
// others.
static span as_summed(const folding *f, const folded_layer *l, span term) {
    return rounded(f, term, l->sizes.inputs + 1);
}

// Whether what is still to be folded is the same throughout each channel.
static bool is_by_channel(const folding *f, size_t channels) {
    size_t area = f->width / channels;
    for (size_t i = 0; f->times && i < f->width; i++) {
        const span *parts[] = {f->times, f->plus};
        for (size_t p = 0; p < COUNT_OF(parts); p++) {
            if (parts[p][i].lower != parts[p][i - i % area].lower ||
                parts[p][i].upper != parts[p][i - i % area].upper)
                return false;
        }
    }
    return true;
}

static bool can_fold_into_the_layer_before(const folding *f) {
    const folded_layer *l = f->last;
    return l && l->is_open &&
           (!l->in_stem || !f->times ||
            (l->window.kind == STEM_CONV && is_by_channel(f, l->sizes.outputs)));
}

static void fold_into_the_layer_before(folding *f) {
    folded_layer *l = f->last;
    size_t inputs = l->sizes.inputs;
    for (size_t o = 0; f->times && o < l->sizes.outputs; o++) {
        size_t unit = o * (f->width / l->sizes.outputs);
        for (span *w = l->weights + o * inputs; w < l->weights + (o + 1) * inputs; w++)
            *w = span_mul(f->times[unit], *w);
        span bias = with_underflow(f, as_summed(f, l, l->biases[o]), 2 * (double)inputs);
        l->biases[o] = span_add(span_mul(f->times[unit], bias), f->plus[unit]);
    }
    f->times = nullptr;
}

static void fold_into_the_layer_after(folding *f, folded_layer *l) {
    for (size_t o = 0; f->times && o < l->sizes.outputs; o++) {
        span *w = l->weights + o * f->width, *bias = &l->biases[o];
        *bias = as_summed(f, l, *bias);
        for (size_t i = 0; i < f->width; i++) {
            *bias = span_add(*bias, as_summed(f, l, span_mul(w[i], f->plus[i])));
            w[i] = span_mul(w[i], f->times[i]);
        }
    }
    f->times = nullptr;
}

static span scaled(const folding *f, double x, double factor) {
    return factor == 1
               ? span_point(x)
               : rounded(f, span_mul(span_point(x), span_point(factor)), ROUNDINGS_OF_AN_OPERATION);
}

// It becomes f->last, with zeros.
static dinn_status add_layer(folding *f, size_t inputs, size_t outputs) {
    folded_layer *l;
    TAKE(f->memory, l, 1);
    *l = (folded_layer){
        {inputs, outputs, .activation = ACTIVATION_IDENTITY}, .is_open = true, .before = f->last};
    f->last = l;
    TAKE(f->memory, l->weights, outputs * inputs);
    TAKE(f->memory, l->biases, outputs);
    return DINN_OK;
}

static dinn_status add_window(folding *f, stem_layer window) {
    TRY(add_layer(f, window.columns, window.rows));
    f->last->in_stem = f->last->has_bias = true;
    f->last->window = window;
    f->width = grid_size(window.out);
    return DINN_OK;
}

// A layer that changes nothing: on a grid, a convolution with a kernel of 1.
static dinn_status add_identity(folding *f, const grid *shape) {
    size_t units = shape ? shape->channels : f->width;
    if (units > WIDEST_IDENTITY)
        return BAD_INPUT("an operation on %zu values has no layer beside it to be folded into",
                         units);
    stem_layer window = {STEM_CONV, units, {1, 1}, {1, 1}};
    if (shape)
        TRY(stem_layer_fit(&window, *shape));
    TRY(shape ? add_window(f, window) : add_layer(f, units, units));
    for (size_t i = 0; i < units; i++)
        f->last->weights[i * (units + 1)] = span_point(1);
    return DINN_OK;
}

// Padding is not scaled or shifted, so nothing is folded into a window from before it.
dinn_status fold_window(folding *f, stem_layer window, const double *weights,
                        const double *biases) {
    if (f->last &&
        (!f->last->in_stem || memcmp(&f->last->window.out, &window.in, sizeof window.in) != 0))
        return BAD_INPUT(
            "dinn takes convolutions and poolings only before any dense layer or change of shape");
    if (!is_by_channel(f, window.in.channels))
        return BAD_INPUT("the constants before it differ within a channel");
    if (f->times && !can_fold_into_the_layer_before(f))
        TRY(add_identity(f, &window.in));
    if (f->times)
        fold_into_the_layer_before(f);
    TRY(add_window(f, window));
    for (size_t i = 0; i < window.rows * window.columns; i++)
        f->last->weights[i] = span_point(weights[i]);
    for (size_t i = 0; biases && i < window.rows; i++)
        f->last->biases[i] = span_point(biases[i]);
    return DINN_OK;
}

dinn_status fold_dense(folding *f, size_t outputs, const double *weights, const size_t strides[2],
                       double alpha, const double *biases, double beta) {
    if (can_fold_into_the_layer_before(f))
        fold_into_the_layer_before(f);
    TRY(add_layer(f, f->width, outputs));
    folded_layer *l = f->last;
    for (size_t o = 0; o < outputs; o++) {
        for (size_t i = 0; i < f->width; i++)
            l->weights[o * f->width + i] =
                scaled(f, weights[o * strides[0] + i * strides[1]], alpha);
        l->biases[o] = biases ? scaled(f, biases[o], beta) : span_point(0);
        if (alpha != 1)
            l->biases[o] =
                with_underflow(f, l->biases[o], 2 * (double)f->width * (1 + fabs(alpha)));
    }
    l->has_bias = biases || f->times;
    fold_into_the_layer_after(f, l);
    f->width = outputs;
    return DINN_OK;
}

static dinn_status close_layer(folding *f) {
    const grid *shape = f->last && f->last->in_stem ? &f->last->window.out : nullptr;
    if (!can_fold_into_the_layer_before(f))
        TRY(add_identity(f, shape && is_by_channel(f, shape->channels) ? shape : nullptr));
    fold_into_the_layer_before(f);
    f->last->is_open = false;
    return DINN_OK;
}

dinn_status fold_activation(folding *f, activation_id activation, double leak) {
    TRY(close_layer(f));
    f->last->sizes.activation = activation;
    f->last->sizes.leak = leak;
    return DINN_OK;
}

static dinn_status keep(double **kept, const folding *f, const double *constants, double sign) {
    TAKE(f->memory, *kept, f->width);
    for (size_t i = 0; i < f->width; i++)
        (*kept)[i] = sign * constants[i];
    return DINN_OK;
}

// A model has places of its own for a first (x - shift) / scale and for a layer's bias, where they
// stay exact.
dinn_status fold_constant(folding *f, fold_operation operation, const double *constants) {
    bool shifts = operation <= FOLD_SUBTRACT, first = !f->last && !f->times && !f->scale,
         neutral = operation != FOLD_SUBTRACT_FROM;
    double sign = operation == FOLD_SUBTRACT ? -1 : 1;
    for (size_t i = 0; i < f->width; i++)
        neutral = neutral && constants[i] == !shifts;
    if (neutral)
        return DINN_OK;
    if (first && shifts && !f->shift)
        return keep(&f->shift, f, constants, -sign);
    if (first && operation == FOLD_DIVIDE)
        return keep(&f->scale, f, constants, 1);
    bool is_bias = shifts && !f->times && f->last && f->last->is_open && !f->last->has_bias;
    for (size_t i = 0; i < f->width; i++) {
        span c = span_point(sign * constants[i]), one = span_point(1);
        if (is_bias)
            f->last->biases[i] = span_add(f->last->biases[i], c);
        else if (operation < FOLD_MULTIPLY)
            TRY(then_affine(f, i, shifts ? one : span_negated(one), c, ROUNDINGS_OF_AN_OPERATION));
        else
            TRY(then_affine(f, i, operation == FOLD_DIVIDE ? span_div(one, c) : c, span_point(0),
                            ROUNDINGS_OF_AN_OPERATION));
    }
    if (is_bias)
        f->last->has_bias = true;
    return DINN_OK;
}

// The mean's term and the bias may cancel, so each has its own roundings.
dinn_status fold_normalisation(folding *f, const double *const parts[4], double epsilon) {
    for (size_t i = 0; i < f->width; i++) {
        span variance = span_add(span_point(parts[3][i]), span_point(epsilon));
        span factor =
            span_div(span_point(parts[0][i]), (span){span_near(sqrt(variance.lower)).lower,
                                                     span_near(sqrt(variance.upper)).upper});
        factor = with_underflow(f, factor, ROUNDINGS_OF_A_NORMALISATION);
        TRY(then_affine(f, i, factor, span_mul(factor, span_point(-parts[2][i])),
                        ROUNDINGS_OF_A_NORMALISATION));
        span bias = rounded(f, span_point(parts[1][i]), ROUNDINGS_OF_A_NORMALISATION);
        f->plus[i] = span_add(f->plus[i], with_underflow(f, bias, span_magnitude(factor)));
    }
    return DINN_OK;
}

dinn_status fold_rounding(folding *f) {
    for (size_t i = 0; i < f->width; i++)
        TRY(then_affine(f, i, span_point(1), span_point(0), 1));
    return DINN_OK;
}

static dinn_status fill(dinn_model *model, const folding *f) {
    layer *l = model->layers + model->layer_count;
    const stem_layer *early = model->stem.layers + model->stem.count;
    for (const folded_layer *from = f->last; from; from = from->before) {
        size_t weights = from->in_stem ? (--early)->weights : (--l)->weights;
        size_t biases = from->in_stem ? model->weight_count + early->biases : l->biases;
        if (!from->in_stem) {
            l->activation = from->sizes.activation;
            l->leak = from->sizes.leak;
        }
        for (size_t i = 0; i < from->sizes.inputs * from->sizes.outputs; i++)
            model_set_parameter(model, weights + i, from->weights[i]);
        for (size_t i = 0; i < from->sizes.outputs; i++)
            model_set_parameter(model, biases + i, from->biases[i]);
    }
    for (size_t i = 0; i < f->inputs; i++) {
        model->input.shift[i] = f->shift ? f->shift[i] : 0;
        model->input.scale[i] = f->scale ? f->scale[i] : 1;
    }
    for (size_t i = 0; i < 2 * model->parameter_count; i++) {
        if (!isfinite(model->parameters[i]))
            return BAD_INPUT("its weights overflow once its constants are folded into them");
    }
    model->is_imported = true;
    return DINN_OK;
}

dinn_status fold_end(dinn_model **model, folding *f) {
    size_t count = 0, *sizes;
    stem first = {0};
    if (!f->last || f->times)
        TRY(close_layer(f));
    if (f->last->in_stem)
        TRY(add_identity(f, nullptr));
    for (const folded_layer *l = f->last; l; l = l->before)
        ++*(l->in_stem ? &first.count : &count);
    if (first.count > MOST_STEM_LAYERS)
        return BAD_INPUT("it has over %d convolutions and poolings", MOST_STEM_LAYERS);
    TAKE(f->memory, sizes, count);
    TAKE(f->memory, first.layers, first.count);
    size_t at = first.count + count;
    for (const folded_layer *l = f->last; l; l = l->before) {
        if (--at >= first.count) {
            sizes[at - first.count] = l->sizes.outputs;
            continue;
        }
        first.input = l->window.in;
        first.layers[at] = l->window;
        first.layers[at].activation = l->sizes.activation;
        first.layers[at].leak = l->sizes.leak;
    }
    TRY(stem_lay_out(&first));
    TRY(model_create_bare(model, f->inputs, f->width));
    TRY(model_add_layers(*model, &first, sizes, count - 1, ACTIVATION_IDENTITY, 0));
    (*model)->precision = f->precision;
    return fill(*model, f);
}
