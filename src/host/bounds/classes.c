// Everything follows from bounds on the differences of logits, which are far narrower than
// differences of their bounds.
#include "bounds/classes.h"

#include "backend/pool.h"
#include "base/util.h"
#include "interval/format.h"
#include "model/allowance.h"

// Of someone else's softmax, in roundoffs: this, and one for each class.
enum { SOFTMAX_ERROR = 32, PASS_NUMBERS = 1 << 15 };

// The place of z_j - z_c, for c < j.
static size_t pair_of(size_t j, size_t c) { return j * (j - 1) / 2 + c; }

static span difference(const span *pairs, size_t j, size_t c) {
    return c < j ? pairs[pair_of(j, c)] : span_negated(pairs[pair_of(c, j)]);
}

// Row c of the sums is 1 + the sum of exp(z_j - z_c) over the other classes j.
static dinn_status softmax_of_pairs(span *probabilities, dinn_backend *backend, const span *pairs,
                                    size_t rows, size_t classes) {
    SCRATCH_POOL(pool, backend);
    size_t count = pair_of(classes, 0);
    double *owners;
    TAKE(&pool.host, owners, 2 * count);
    for (size_t j = 0; j < classes; j++) {
        for (size_t c = 0; c < j; c++) {
            owners[pair_of(j, c)] = (double)c;
            owners[count + pair_of(j, c)] = (double)j;
        }
    }
    tensor index = pool_matrix(&pool, DINN_FLOAT64, FORM_REAL, 1, 2 * count),
           terms = pool_matrix(&pool, DINN_FLOAT64, FORM_ENDS, 2 * count, rows),
           sums = pool_matrix(&pool, DINN_FLOAT64, FORM_ENDS, classes, rows),
           one = tensor_broadcast(pool_intervals(&pool, DINN_FLOAT64, 1, 1, &(span){1, 1}), sums);
    tensor forward = tensor_first_rows(terms, count), back = tensor_slice(terms, ROW, count, count);
    pool_write_numbers(&pool, index, owners);
    TRY(pool_write(&pool, tensor_transposed(forward), pairs));
    RUN_MAP(backend, MAP_SUB, {back}, {back, forward});
    RUN_MAP(backend, MAP_EXP, {terms}, {terms});
    RUN_MAP(backend, MAP_COPY, {sums}, {one});
    backend->ops->scatter(backend, sums, terms, index);
    RUN_MAP(backend, MAP_DIV, {sums}, {one, sums});
    return pool_read(&pool, probabilities, tensor_transposed(sums));
}

static size_t rows_at_once(size_t rows, size_t classes) {
    return size_min(rows, divide_up(PASS_NUMBERS, pair_of(classes, 0)));
}

dinn_status softmax_bounds(span *values, dinn_backend *backend, size_t rows, size_t classes) {
    SCRATCH(memory);
    size_t most = rows_at_once(rows, classes);
    span *pairs;
    TAKE(&memory, pairs, most * pair_of(classes, 0));
    for (size_t first = 0; first < rows; first += most) {
        size_t taken = size_min(most, rows - first);
        span *pair = pairs, *own = values + first * classes;
        for (size_t at = 0; at < taken * classes; at++) {
            for (size_t other = at - at % classes; other < at; other++)
                *pair++ = span_sub(own[at], own[other]);
        }
        TRY(softmax_of_pairs(own, backend, pairs, taken, classes));
    }
    return DINN_OK;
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

dinn_status contrast_predictor(predictor *of_pairs, arena *memory, const predictor *p) {
    const dinn_model *from = p->model;
    size_t classes = from->output.count, last = from->layer_count - 1;
    dinn_model *m = nullptr;
    dinn_status made = model_create_bare(&m, 0, pair_of(classes, 0));
    TRY(model_free_with(memory, m));
    TRY(made);
    *of_pairs = (predictor){p->backend, m, p->options};
    of_pairs->options.method = chosen_method(p);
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

// Adds the allowance to the exact probabilities.
static void judge_row(span *probabilities, bool *possible, const span *pairs, const predictor *p) {
    size_t classes = p->model->output.count;
    double error = (double)(SOFTMAX_ERROR + classes) * number_formats[p->model->precision].roundoff;
    bool overflows = false; // and so may someone else's softmax give NaN
    for (size_t i = 0; i < pair_of(classes, 0); i++)
        overflows = overflows || !isfinite(span_magnitude(pairs[i]));
    if (!p->options.real_arithmetic)
        span_loosen_all(probabilities, classes, 1, 0, error);
    for (size_t c = 0; c < classes; c++) {
        span exact = probabilities[c];
        probabilities[c] = p->options.real_arithmetic ? exact
                           : overflows                ? (span){-INFINITY, INFINITY}
                                                      : span_meet(exact, (span){0, 1});
        for (size_t j = 0; possible && j < classes; j++)
            possible[c] =
                (j == 0 || possible[c]) && (j == c || !(difference(pairs, j, c).lower > 0));
    }
}

dinn_status enclose_classes(span *probabilities, bool *possible, const predictor *p,
                            const span *features, size_t rows) {

    SCRATCH(memory);
    size_t classes = p->model->output.count, count = pair_of(classes, 0),
           most = rows_at_once(rows, classes);
    span *pairs;
    predictor of_pairs = p->contrast ? *p->contrast : *p;
    if (!p->contrast) {
        TRY(contrast_predictor(&of_pairs, &memory, p));
        TRY(keep_passes(&of_pairs, &memory));
    }
    TAKE(&memory, pairs, most * count);
    for (size_t first = 0; first < rows; first += most) {
        size_t taken = size_min(most, rows - first);
        TRY(enclose_rows((enclosures){pairs}, &of_pairs, features + first * p->model->input.count,
                         taken));
        TRY(softmax_of_pairs(probabilities + first * classes, p->backend, pairs, taken, classes));
        for (size_t row = 0, at = first * classes; row < taken; row++, at += classes)
            judge_row(probabilities + at, possible ? possible + at : nullptr, pairs + row * count,
                      p);
    }
    return DINN_OK;
}
