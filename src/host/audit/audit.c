#include "audit/audit.h"

#include <stdio.h>

#include "audit/judge.h"
#include "base/util.h"

// So many terms of a sum cost as much to judge as one element of a map.
enum { TERMS_PER_ELEMENT = 64 };

// One operation under way. A failure of either pool ends up in `own`.
typedef struct {
    audit *a;
    tensor_pool theirs, own; // on the subject and on the reference
    topic about;
    const char *name;
    tensor out;
} trial;

static void end_trial(trial *t) {
    if (t->own.status == DINN_OK)
        t->own.status = t->theirs.status;
    t->a->status = t->own.status;
    pool_free(&t->theirs);
    pool_free(&t->own);
}

#define TRIAL(t, front, about, name, out)                                                          \
    audit *a = (front)->state;                                                                     \
    [[gnu::cleanup(end_trial)]]                                                                    \
    trial t = {a, {a->subject}, {a->reference, a->status}, about, name, out}

static lattice choose_elements(const trial *t, const size_t shape[AXES], size_t terms) {
    size_t most = t->a->elements * TERMS_PER_ELEMENT / size_max(terms, TERMS_PER_ELEMENT);
    return lattice_within(shape, most, t->a->operations++);
}

static sample take(trial *t, tensor from, lattice l) {
    return sample_take(&t->own, &t->theirs, lattice_view(from, l));
}

static bool is_sound(const trial *t) { return t->own.status == DINN_OK; }

static fine_span fine_at(const sample *s, size_t batch, size_t row, size_t column) {
    return planes_as_fine(s->planes[tensor_position(&s->copy, batch, row, column)], s->copy.form);
}

static outcome outcome_at(const sample *found, const span *wanted, size_t i) {
    return (outcome){found->planes[i], wanted[i], found->copy.form, found->copy.precision};
}

static void record(trial *t, outcome o, verdict v) {
    findings *f = &t->a->found;
    if (findings_add(f, t->about, o.precision, v))
        snprintf(f->first_failure, sizeof f->first_failure,
                 "%s, %zu x %zu in float%d: [%a, %a] %s; the reference has [%a, %a]", t->name,
                 t->out.shape[ROW], t->out.shape[COLUMN], precision_bits(o.precision),
                 o.found.lower, o.found.upper, v.escapes ? "is not an enclosure" : "is too far off",
                 o.wanted.lower, o.wanted.upper);
}

// Compares the subject's result with what the reference has made in `repeated`.
static void expect_same(trial *t, lattice l, tensor repeated) {
    span *wanted = read_planes(&t->own, repeated);
    sample found = take(t, t->out, l);
    for (size_t i = 0; is_sound(t) && i < tensor_count(repeated); i++) {
        outcome o = outcome_at(&found, wanted, i);
        record(t, o, judge_same(o));
    }
}

static void audit_convert(dinn_backend *front, tensor out, tensor in) {
    TRIAL(t, front, TOPIC_COPY, "convert", out);
    lattice l = choose_elements(&t, out.shape, 1);
    sample to = take(&t, out, l), from = take(&t, in, l);
    a->subject->ops->convert(a->subject, out, in);
    if (is_sound(&t))
        a->reference->ops->convert(a->reference, to.copy, from.copy);
    expect_same(&t, l, to.copy);
}

typedef void index_operation(dinn_backend *backend, tensor out, tensor source, tensor index);

// Any row may be picked, so only columns are sampled.
static void audit_indexing(trial *t, tensor source, tensor index, index_operation *theirs,
                           index_operation *own) {
    tensor out = t->out;
    size_t rows = size_max(out.shape[ROW], source.shape[ROW]);
    lattice columns =
        choose_elements(t, (size_t[]){1, 1, out.shape[COLUMN]}, rows * TERMS_PER_ELEMENT);
    lattice l = lattice_with_whole(columns, ROW, out.shape[ROW]);
    sample to = take(t, out, l);
    sample from = take(t, source, lattice_with_whole(columns, ROW, source.shape[ROW]));
    sample picks = sample_take(&t->own, &t->theirs, index);
    theirs(t->a->subject, out, source, index);
    if (is_sound(t))
        own(t->a->reference, to.copy, from.copy, picks.copy);
    expect_same(t, l, to.copy);
}

static void audit_gather(dinn_backend *front, tensor out, tensor source, tensor index) {
    TRIAL(t, front, TOPIC_INDEX, "gather", out);
    audit_indexing(&t, source, index, a->subject->ops->gather, a->reference->ops->gather);
}

static void audit_scatter(dinn_backend *front, tensor out, tensor source, tensor index) {
    TRIAL(t, front, TOPIC_INDEX, "scatter", out);
    audit_indexing(&t, source, index, a->subject->ops->scatter, a->reference->ops->scatter);
}

topic map_topic(map_id id) {
    if (map_signatures[id].arithmetic == PLAIN)
        return TOPIC_PLAIN_MAP;
    if (map_signatures[id].constants == K_COUNT)
        return TOPIC_UPDATE;
    return map_has_oracle(id) ? TOPIC_SCALAR : TOPIC_MAP;
}

// `ends` is the reference's result, as endpoints unless it is real.
static void judge_output(trial *t, map_id id, const sample *in, sample found, tensor ends) {
    map_signature s = map_signatures[id];
    span *wanted_ends = read_planes(&t->own, ends), *wanted = wanted_ends;
    if (is_sound(t) && found.copy.form == FORM_BALL) {
        RUN_MAP(t->a->reference, MAP_COPY, {found.copy}, {ends});
        wanted = read_planes(&t->own, found.copy);
    }
    for (size_t i = 0; is_sound(t) && i < tensor_count(ends); i++) {
        fine_span inputs[MAP_MOST_INPUTS] = {0};
        for (int j = 0; j < MAP_MOST_INPUTS && in[j].planes; j++)
            inputs[j] = planes_as_fine(in[j].planes[i], in[j].copy.form);
        outcome o = outcome_at(&found, wanted, i);
        record(t, o,
               s.arithmetic == PLAIN
                   ? judge_plain_map(o, inputs, (size_t)s.inputs)
                   : judge_interval_map(o, id, inputs, wanted_ends[i], t->a->subject->unfused));
    }
}

static void audit_map(dinn_backend *front, const map_call *call) {
    map_signature s = map_signatures[call->id];
    TRIAL(t, front, map_topic(call->id), s.name, call->out[0]);
    lattice l = choose_elements(&t, call->out[0].shape, 1);
    map_call repeat = {call->id};
    sample in[MAP_MOST_INPUTS] = {0};
    for (int i = 0; i < s.inputs; i++) {
        in[i] = take(&t, call->in[i], l);
        repeat.in[i] = in[i].copy;
    }
    if (s.constants)
        repeat.constants = sample_take(&t.own, &t.theirs, call->constants).copy;
    for (int i = 0; i < s.outputs; i++) {
        repeat.out[i] = take(&t, call->out[i], l).copy;
        repeat.out[i].form = repeat.out[i].form == FORM_REAL ? FORM_REAL : FORM_ENDS;
    }
    a->subject->ops->map(a->subject, call);
    if (is_sound(&t))
        a->reference->ops->map(a->reference, &repeat);
    for (int i = 0; i < s.outputs; i++)
        judge_output(&t, call->id, in, take(&t, call->out[i], l), repeat.out[i]);
}

// The exact value of an element of the sample.
typedef exact_sum sum_at(const void *operands, size_t batch, size_t row, size_t column);

// `repeated` holds the reference's result.
static void judge_sums(trial *t, lattice l, tensor repeated, sum_at *exact, const void *operands) {
    span *wanted = read_planes(&t->own, repeated);
    sample found = take(t, t->out, l);
    for (size_t i = 0; is_sound(t) && i < tensor_count(repeated); i++) {
        size_t line = i / l.count[COLUMN];
        exact_sum sum =
            exact(operands, line / l.count[ROW], line % l.count[ROW], i % l.count[COLUMN]);
        outcome o = outcome_at(&found, wanted, i);
        record(t, o, judge_sum(o, &sum));
    }
}

static const fine_span one = {1, 1};

static exact_sum product_at(const void *operands, size_t batch, size_t row, size_t column) {
    const sample *a = operands, *b = a + 1, *addend = a + 2;
    exact_sum sum = {0};
    for (size_t i = 0; i < a->copy.shape[COLUMN]; i++)
        exact_sum_add(&sum, fine_at(a, batch, row, i), fine_at(b, batch, i, column),
                      a->copy.precision);
    if (addend->planes)
        exact_sum_add(&sum, fine_at(addend, batch, row, column), one, a->copy.precision);
    return sum;
}

topic product_topic(const product_call *call) {
    if (call->out.form == FORM_REAL)
        return TOPIC_REAL_PRODUCT;
    return call->kind == DINN_PRODUCT_EXACT ? TOPIC_EXACT_PRODUCT : TOPIC_FAST_PRODUCT;
}

static void audit_product(dinn_backend *front, const product_call *call) {
    TRIAL(t, front, product_topic(call), "product", call->out);
    size_t k = call->a.shape[COLUMN];
    lattice l = choose_elements(&t, call->out.shape, k);
    sample operands[3] = {take(&t, call->a, lattice_with_whole(l, COLUMN, k)),
                          take(&t, call->b, lattice_with_whole(l, ROW, k))};
    if (call->addend.buffer)
        operands[2] = take(&t, call->addend, l);
    tensor repeated = take(&t, call->out, l).copy;
    a->subject->ops->product(a->subject, call);
    if (is_sound(&t))
        RUN_PRODUCT(a->reference, repeated, operands[0].copy, operands[1].copy, operands[2].copy,
                    call->kind);
    judge_sums(&t, l, repeated, product_at, operands);
}

typedef struct {
    sample in;
    int axis;
} reduction;

static exact_sum reduction_at(const void *operands, size_t batch, size_t row, size_t column) {
    const reduction *r = operands;
    size_t at[AXES] = {batch, row, column};
    exact_sum sum = {0};
    for (; at[r->axis] < r->in.copy.shape[r->axis]; at[r->axis]++)
        exact_sum_add(&sum, fine_at(&r->in, at[BATCH], at[ROW], at[COLUMN]), one,
                      r->in.copy.precision);
    return sum;
}

// Any other reduction than a sum is taken to be one that no order changes.
static void audit_reduce(dinn_backend *front, tensor out, tensor in, int axis, map_id combine) {
    TRIAL(t, front, TOPIC_REDUCE, "reduce", out);
    lattice l = choose_elements(&t, out.shape, in.shape[axis]);
    reduction r = {take(&t, in, lattice_with_whole(l, axis, in.shape[axis])), axis};
    tensor repeated = take(&t, out, l).copy;
    a->subject->ops->reduce(a->subject, out, in, axis, combine);
    if (is_sound(&t))
        a->reference->ops->reduce(a->reference, repeated, r.in.copy, axis, combine);
    if (combine == MAP_ADD || combine == MAP_PLAIN_ADD)
        judge_sums(&t, l, repeated, reduction_at, &r);
    else
        expect_same(&t, l, repeated);
}

static const backend_ops audit_ops = {
    .name = "audit",
    .convert = audit_convert,
    .product = audit_product,
    .map = audit_map,
    .reduce = audit_reduce,
    .gather = audit_gather,
    .scatter = audit_scatter,
};

dinn_status audit_open(audit *a, dinn_backend *subject, size_t elements) {
    *a = (audit){{&audit_ops, .state = a}, subject, .elements = elements};
    return backend_open_reference(&a->reference, subject);
}

void audit_close(audit *a) { dinn_backend_close(a->reference); }
