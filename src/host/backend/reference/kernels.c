// One element at a time, with nothing done for speed.
#include "backend/reference/kernels.h"

#include "base/util.h"
#include "interval/fp_mode.h"
#include "interval/scalar.h"

#include "backend/forms.h"
#include "formulas/maps.h"
#include "formulas/product.h"

static interval planes_at(const tensor *t, size_t position) {
    const scalar *numbers = (const scalar *)t->buffer;
    return interval_of(numbers[position], numbers[position + t->plane]);
}

static interval load(const tensor *t, size_t position) {
    return planes_as_interval(planes_at(t, position), t->form);
}

static void store(const tensor *t, size_t position, interval x) {
    scalar *numbers = (scalar *)t->buffer;
    interval planes = interval_as_planes(x, t->form);
    numbers[position + t->plane] = planes.hi;
    numbers[position] = planes.lo;
}

typedef void map_function(interval *out, const interval *in, const interval *k);
#define FUNCTION(ID, function, outputs, inputs, constants, arithmetic) function,
static map_function *const functions[MAP_COUNT] = {DINN_MAPS(FUNCTION)};

OPAQUE static void map_elements(const map_call *call) {
    map_signature signature = map_signatures[call->id];
    interval out[MAP_MOST_OUTPUTS], in[MAP_MOST_INPUTS], k[MAP_MOST_CONSTANTS];
    for (int i = 0; i < signature.constants; i++) {
        k[i] = load(&call->constants, tensor_locate(&call->constants, (size_t)i));
        if (signature.arithmetic == PLAIN)
            k[i].hi = k[i].lo;
    }
    for (size_t element = 0; element < tensor_count(call->out[0]); element++) {
        for (int i = 0; i < signature.inputs; i++)
            in[i] = load(&call->in[i], tensor_locate(&call->in[i], element));
        functions[call->id](out, in, k);
        for (int i = 0; i < signature.outputs; i++)
            store(&call->out[i], tensor_locate(&call->out[i], element), out[i]);
    }
}

static void map(const map_call *call) {
    fp_state state =
        fp_mode_set(map_signatures[call->id].arithmetic == PLAIN ? FP_NEAREST : FP_UPWARD);
    map_elements(call);
    fp_mode_restore(state);
}

// One element of a product in the making: a row of `a`, a column of `b`, and the sum so far.
typedef struct {
    tensor row, column;
    interval sum;
    // The current block of the fast product:
    size_t first, count;
    fast_terms terms;
    fast_factors left[FAST_LONGEST_BLOCK], right[FAST_LONGEST_BLOCK];
    real mid, rad;
} dot;

static interval term(const tensor *line, size_t i) {
    return planes_at(line, tensor_locate(line, i));
}

OPAQUE static void start_sum(dot *d, const tensor *addend, size_t element) {
    d->sum = addend->buffer ? load(addend, tensor_locate(addend, element)) : interval_point(0);
}

OPAQUE static void add_real_terms(dot *d) {
    for (size_t i = 0; i < tensor_count(d->row); i++)
        d->sum.lo += term(&d->row, i).lo * term(&d->column, i).lo;
}

OPAQUE static void add_exact_terms(dot *d) {
    for (size_t i = 0; i < tensor_count(d->row); i++) {
        interval a = planes_as_interval(term(&d->row, i), d->row.form);
        interval b = planes_as_interval(term(&d->column, i), d->column.form);
        d->sum = interval_add(d->sum, interval_mul(a, b));
    }
}

OPAQUE static void prepare_block(dot *d) {
    d->terms = fast_terms_for((int)d->count, ROUNDOFF, false);
    for (size_t i = 0; i < d->count; i++) {
        ball a = planes_as_ball(term(&d->row, d->first + i), d->row.form);
        ball b = planes_as_ball(term(&d->column, d->first + i), d->column.form);
        d->left[i] = fast_left(a, d->terms);
        d->right[i] = fast_right(b, d->terms);
    }
}

OPAQUE static void sum_block(dot *d) {
    d->mid = d->rad = 0;
    for (size_t i = 0; i < d->count; i++) {
        d->mid += d->left[i].mid * d->right[i].mid;
        d->rad += d->left[i].first * d->right[i].first;
        d->rad += d->left[i].second * d->right[i].second;
    }
}

OPAQUE static void add_block(dot *d) {
    d->sum = interval_add(d->sum, fast_enclosure(d->mid, d->rad, d->terms));
}

static void add_fast_terms(dot *d) {
    for (d->first = 0; d->first < tensor_count(d->row); d->first += d->count) {
        d->count = size_min(FAST_LONGEST_BLOCK, tensor_count(d->row) - d->first);
        prepare_block(d);
        fp_mode_set(FP_NEAREST);
        sum_block(d);
        fp_mode_set(FP_UPWARD);
        add_block(d);
    }
}

OPAQUE static void finish_sum(const dot *d, const tensor *out, size_t element) {
    store(out, tensor_locate(out, element), d->sum);
}

static void product(const product_call *call) {
    const tensor *out = &call->out;
    fp_state state = fp_mode_set(out->form == FORM_REAL ? FP_NEAREST : FP_UPWARD);
    dot d;
    for (size_t element = 0; element < tensor_count(*out); element++) {
        size_t line = element / out->shape[COLUMN], batch = line / out->shape[ROW];
        d.row =
            tensor_slice(tensor_slice(call->a, BATCH, batch, 1), ROW, line % out->shape[ROW], 1);
        d.column = tensor_slice(tensor_slice(call->b, BATCH, batch, 1), COLUMN,
                                element % out->shape[COLUMN], 1);
        start_sum(&d, &call->addend, element);
        if (out->form == FORM_REAL)
            add_real_terms(&d);
        else if (call->kind == DINN_PRODUCT_EXACT)
            add_exact_terms(&d);
        else
            add_fast_terms(&d);
        finish_sum(&d, out, element);
    }
    fp_mode_restore(state);
}

const reference_kernels KERNELS = {product, map};
