// Everything follows from bounds on the differences of logits, which are far narrower than
// differences of their bounds.
#include "bounds/classes.h"

#include <string.h>

#include "base/util.h"
#include "interval/format.h"
#include "model/allowance.h"

// Of someone else's softmax, in roundoffs: this, and one for each class.
enum { SOFTMAX_ERROR = 32, PASS_NUMBERS = 1 << 20 };

// The place of z_j - z_c, for c < j.
static size_t pair_of(size_t j, size_t c) { return j * (j - 1) / 2 + c; }

static span difference(const span *pairs, size_t j, size_t c) {
    return c < j ? pairs[pair_of(j, c)] : span_negated(pairs[pair_of(c, j)]);
}

static span probability(const span *pairs, size_t c, size_t classes) {
    span sum = span_point(1);
    for (size_t j = 0; j < classes; j++)
        sum = j == c ? sum : span_add(sum, span_exp(difference(pairs, j, c)));
    return span_div(span_point(1), sum);
}

void softmax_bounds(span *values, size_t classes) {
    span pairs[MOST_CLASSES * (MOST_CLASSES - 1) / 2];
    for (size_t j = 0; j < classes; j++) {
        for (size_t c = 0; c < j; c++)
            pairs[pair_of(j, c)] = span_sub(values[j], values[c]);
    }
    for (size_t c = 0; c < classes; c++)
        values[c] = probability(pairs, c, classes);
}

void softmax(double *values, size_t classes) {
    double most = -INFINITY, sum = 0;
    for (size_t c = 0; c < classes; c++)
        most = fmax(most, values[c]);
    for (size_t c = 0; c < classes; c++)
        sum += values[c] = exp(values[c] - most);
    for (size_t c = 0; c < classes; c++)
        values[c] /= sum;
}

// Weight `input` of a logit or, past the last, its bias. Each logit is rounded by itself, so its
// allowance goes in before they are subtracted.
static span logit_parameter(const predictor *p, size_t class, size_t input) {
    const dinn_model *model = p->model;
    const layer *l = &model->layers[model->layer_count - 1];
    size_t at = input < l->inputs ? l->weights + class * l->inputs + input : l->biases + class;
    span x = span_loosen(span_point(model->parameters[at]), 0,
                         model->parameters[model->parameter_count + at]);
    sum_allowance a = allowance_of_sums(number_formats[model->precision], l->inputs);
    return p->options.real_arithmetic
               ? x
               : span_loosen(x, a.growth, input < l->inputs ? a.for_weights : a.for_biases);
}

// The model with a last layer that gives the differences.
static dinn_status contrast_model(dinn_model **made, const predictor *p) {
    const dinn_model *from = p->model;
    size_t classes = from->output.count, last = from->layer_count - 1;
    TRY(model_create_bare(made, 0, pair_of(classes, 0)));
    dinn_model *m = *made;
    TRY(model_derive(m, from, pair_of(classes, 0), 0));
    const layer *l = &m->layers[last];
    for (size_t i = 0; i <= l->inputs; i++) {
        span own[MOST_CLASSES];
        for (size_t j = 0; j < classes; j++) {
            own[j] = logit_parameter(p, j, i);
            for (size_t c = 0; c < j; c++)
                model_set_parameter(m,
                                    i < l->inputs ? l->weights + pair_of(j, c) * l->inputs + i
                                                  : l->biases + pair_of(j, c),
                                    span_sub(own[j], own[c]));
        }
    }
    return DINN_OK;
}

static void judge_row(span *probabilities, bool *possible, const span *pairs, const predictor *p) {
    size_t classes = p->model->output.count;
    double error = (double)(SOFTMAX_ERROR + classes) * number_formats[p->model->precision].roundoff;
    bool overflows = false; // and so may someone else's softmax give NaN
    for (size_t i = 0; i < pair_of(classes, 0); i++)
        overflows = overflows || !isfinite(span_magnitude(pairs[i]));
    for (size_t c = 0; c < classes; c++) {
        span exact = probability(pairs, c, classes);
        probabilities[c] = p->options.real_arithmetic ? exact
                           : overflows                ? (span){-INFINITY, INFINITY}
                                       : span_meet(span_loosen(exact, 0, error), (span){0, 1});
        for (size_t j = 0; possible && j < classes; j++)
            possible[c] =
                (j == 0 || possible[c]) && (j == c || !(difference(pairs, j, c).lower > 0));
    }
}

static void free_model(void *model) { dinn_model_free(*(dinn_model **)model); }

dinn_status enclose_classes(span *probabilities, bool *possible, const predictor *p,
                            const span *features, size_t rows) {
    __attribute__((cleanup(free_model))) dinn_model *contrasted = NULL;
    SCRATCH(memory);
    size_t classes = p->model->output.count, count = pair_of(classes, 0),
           most = size_min(rows, PASS_NUMBERS / count);
    span *pairs;
    TRY(contrast_model(&contrasted, p));
    predictor of_pairs = {p->backend, contrasted, p->options};
    of_pairs.options.method = chosen_method(p);
    TAKE(&memory, pairs, most * count);
    for (size_t first = 0; first < rows; first += most) {
        size_t taken = size_min(most, rows - first);
        TRY(enclose_rows((enclosures){pairs}, &of_pairs, features + first * p->model->input.count,
                         taken));
        for (size_t row = 0, at = first * classes; row < taken; row++, at += classes)
            judge_row(probabilities + at, possible ? possible + at : NULL, pairs + row * count, p);
    }
    return DINN_OK;
}
