#include "exchange/folding.h"

#include "interval/format.h"
#include "model/allowance.h"

// An operation with a constant may be done with its reciprocal, and a normalisation in any of its
// usual arrangements.
enum { ROUNDINGS_OF_AN_OPERATION = 2, ROUNDINGS_OF_A_NORMALISATION = 8 };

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

static void fold_into_the_layer_before(folding *f) {
    folded_layer *l = f->last;
    size_t inputs = l->sizes.inputs;
    for (size_t o = 0; f->times && o < f->width; o++) {
        for (span *w = l->weights + o * inputs; w < l->weights + (o + 1) * inputs; w++)
            *w = span_mul(f->times[o], *w);
        span bias = with_underflow(f, as_summed(f, l, l->biases[o]), 2 * (double)inputs);
        l->biases[o] = span_add(span_mul(f->times[o], bias), f->plus[o]);
    }
    f->times = NULL;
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
    f->times = NULL;
}

static span scaled(const folding *f, double x, double factor) {
    return factor == 1
               ? span_point(x)
               : rounded(f, span_mul(span_point(x), span_point(factor)), ROUNDINGS_OF_AN_OPERATION);
}

// It becomes f->last, with zeros.
static dinn_status add_layer(folding *f, size_t outputs) {
    folded_layer *l;
    TAKE(f->memory, l, 1);
    *l = (folded_layer){
        {f->width, outputs, .activation = ACTIVATION_IDENTITY}, .is_open = true, .before = f->last};
    f->last = l;
    TAKE(f->memory, l->weights, outputs * f->width);
    TAKE(f->memory, l->biases, outputs);
    return DINN_OK;
}

dinn_status fold_dense(folding *f, size_t outputs, const double *weights, const size_t strides[2],
                       double alpha, const double *biases, double beta) {
    if (f->last && f->last->is_open)
        fold_into_the_layer_before(f);
    TRY(add_layer(f, outputs));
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

// With no dense layer to fold into, one that changes nothing is made.
static dinn_status close_layer(folding *f) {
    if (!f->last || !f->last->is_open) {
        TRY(add_layer(f, f->width));
        for (size_t i = 0; i < f->width; i++)
            f->last->weights[i * (f->width + 1)] = span_point(1);
    }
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
    for (const folded_layer *from = f->last; from; from = from->before) {
        l--;
        l->activation = from->sizes.activation;
        l->leak = from->sizes.leak;
        for (size_t i = 0; i < l->inputs * l->outputs; i++)
            model_set_parameter(model, l->weights + i, from->weights[i]);
        for (size_t i = 0; i < l->outputs; i++)
            model_set_parameter(model, l->biases + i, from->biases[i]);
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
    size_t count = 1, *sizes;
    if (!f->last || f->times)
        TRY(close_layer(f));
    for (const folded_layer *l = f->last; l; l = l->before)
        count++;
    TAKE(f->memory, sizes, count);
    sizes[0] = f->inputs;
    size_t at = count;
    for (const folded_layer *l = f->last; l; l = l->before)
        sizes[--at] = l->sizes.outputs;
    TRY(model_create(model, sizes, count, ACTIVATION_IDENTITY, 0));
    (*model)->precision = f->precision;
    return fill(*model, f);
}
