#include "model/stem_pass.h"

#include <string.h>

#include "base/util.h"

constexpr double MODEST_NUMBERS = 2e6;

// The first three spares hold what stands in for an operation's operands, or their gradients. A
// picked gate follows, and then what crosses over from each end; those five are in use together.
enum { SPARE_GATE = 3 };

size_t stem_rows(const network *net, size_t rows, double copies) {
    size_t fitting = net->stem ? (size_t)(MODEST_NUMBERS / copies /
                                          (double)(net->stem->c.slots + net->stem->c.most_gathered))
                               : rows;
    return size_min(rows, fitting >= 16 ? fitting / 16 * 16 : size_max(fitting, 1));
}

dinn_status stem_tape_open(stem_tape **opened, tensor_pool *pool, const network *net, size_t rows,
                           stem_use use) {
    dinn_precision precision = net->parameters.precision;
    tensor_form form = net->parameters.form;
    stem_tape *t;
    *opened = nullptr;
    if (!net->stem)
        return DINN_OK;
    TAKE(&pool->host, t, 1);
    t->sides = use == FOR_BOXES ? SIDES : 1;
    for (size_t side = 0; side < t->sides; side++) {
        t->values[side] = space_take(pool, net, form, use != FOR_INFERENCE, rows);
        if (use != FOR_INFERENCE) // a gradient lives, backwards, just as long as its value
            t->deltas[side] = space_take(pool, net, form, false, rows);
    }
    t->patches = pool_matrix(pool, precision, form, net->stem->c.most_gathered, rows);
    for (size_t i = 0; i < (use == FOR_BOXES       ? COUNT_OF(t->spare)
                            : use == FOR_GRADIENTS ? SPARE_GATE
                                                   : 1);
         i++)
        t->spare[i] = pool_matrix(pool, precision, form, net->stem->c.widest, rows);
    if (use != FOR_INFERENCE)
        t->bias_sums = pool_matrix(pool, precision, form, net->model->stem.bias_count, rows);
    if (use == FOR_BOXES)
        t->by_size = pool_matrix(pool, precision, form, 1, net->model->stem.weight_count);
    *opened = t;
    return pool->status;
}

static tensor columns_of(unit_space s, wire w, size_t rows) {
    s.width = rows;
    return space_at(s, w);
}

tensor stem_values(const stem_tape *t, wire w, size_t side, size_t rows) {
    return tensor_transposed(columns_of(t->values[side], w, rows));
}

tensor stem_deltas(const stem_tape *t, wire w, size_t side, size_t rows) {
    return tensor_transposed(columns_of(t->deltas[side], w, rows));
}

void stem_rotate(const network *net, size_t rotation, const tensor to[2], const tensor from[2]) {
    RUN_MAP(net->backend, MAP_PLAIN_ROTATE, {to[0], to[1]}, {from[0], from[1]},
            op_constants(net, net->stem->c.ops, rotation));
}

// One operation's tensors, by side.
typedef struct {
    const network *net;
    const stem_tape *t;
    const operation *op;
    tensor sizes;
    tensor out[SIDES], in[SIDES][3], delta[SIDES], to[SIDES][3];
} visit;

static void begin_visit(visit *v, const operation *op, size_t rows, bool backward) {
    v->op = op;
    for (size_t side = 0; side < v->t->sides; side++) {
        v->out[side] = columns_of(v->t->values[side], op->out, rows);
        for (size_t i = 0; i < op->inputs; i++)
            v->in[side][i] = columns_of(v->t->values[side], op->in[i], rows);
        if (backward)
            v->delta[side] = columns_of(v->t->deltas[side], op->out, rows);
        for (size_t i = 0; backward && i < op->inputs; i++)
            v->to[side][i] = columns_of(v->t->deltas[side], op->in[i], rows);
    }
}

static tensor spare(const visit *v, size_t which, tensor like) {
    return shaped_like(v->t->spare[which], like);
}

static size_t other_end(size_t side) { return SIDE_LOWER + SIDE_UPPER - side; }

// A linear operation takes a box by its midpoint and its radius, which stand in for the two ends.
static void take_ball(visit *v) {
    tensor ends[] = {v->in[SIDE_LOWER][0], v->in[SIDE_UPPER][0]},
           ball[] = {spare(v, 0, ends[0]), spare(v, 1, ends[0])};
    stem_rotate(v->net, STEM_TO_BALL, ball, ends);
    v->in[SIDE_LOWER][0] = ball[0];
    v->in[SIDE_UPPER][0] = ball[1];
}

static tensor parameters_for(const visit *v, size_t side) {
    return side == SIDE_UPPER ? v->sizes : v->net->parameters;
}

// An end of a blend takes the same end of the gate where that opens to the larger value, and
// elsewhere the other. `in` gets the operands.
static void pick_gate(tensor in[3], const visit *v, size_t side) {
    memcpy(in, v->in[side], sizeof v->in[side]);
    if (v->op->kind != OP_BLEND || side == SIDE_POINT)
        return;
    in[0] = spare(v, SPARE_GATE, in[0]);
    RUN_MAP(v->net->backend, MAP_PLAIN_PICK, {in[0]},
            {in[1], in[2], v->in[side][0], v->in[other_end(side)][0]});
}

static void allow_for(const visit *v) {
    const network *net = v->net;
    const operation *op = v->op;
    tensor out = v->out[0], error = spare(v, 0, out);
    if (op_error(error, net, op, v->in[0]))
        RUN_MAP(net->backend, MAP_ADD, {out}, {out, error});
    if (op->kind == OP_ACTIVATE && activation_errs(op->activation))
        RUN_MAP(net->backend, MAP_LOOSEN, {out}, {out},
                op_constants(net, op, LAYER_RELATIVE_ERROR));
    if (op->kind == OP_ACTIVATE || op->kind == OP_LINEAR)
        RUN_MAP(net->backend, MAP_WIDTH_LIMIT, {out},
                {out, op->kind == OP_LINEAR ? out : v->in[0][0]},
                op_constants(net, op, LAYER_OVERFLOW_WIDTH));
}

void stem_run(const network *net, const stem_tape *t, size_t rows, tensor sizes) {
    const circuit *c = &net->stem->c;
    visit v = {net, t, .sizes = sizes};
    for (const operation *op = c->ops; op < c->ops + c->count; op++) {
        bool by_ball = op->kind == OP_LINEAR && t->sides == SIDES;
        begin_visit(&v, op, rows, false);
        if (by_ball)
            take_ball(&v);
        for (size_t side = 0; side < t->sides; side++) {
            tensor in[3];
            pick_gate(in, &v, side);
            if (op_carries(op->kind))
                op_carry(net, op, v.out[side], in[0], parameters_for(&v, side), side != SIDE_UPPER,
                         t->patches);
            else
                op_compute(net, op, v.out[side], in);
        }
        if (by_ball)
            stem_rotate(net, STEM_TO_ENDS, v.out + SIDE_LOWER, v.out + SIDE_LOWER);
        if (net->stem->allows && v.out[0].form != FORM_REAL)
            allow_for(&v);
    }
}

tensor stem_forward(const network *net, const stem_tape *t, tensor x) {
    if (!t)
        return x;
    size_t rows = x.shape[ROW];
    net->backend->ops->convert(net->backend, columns_of(t->values[0], net->stem->c.input, rows),
                               tensor_transposed(x));
    stem_run(net, t, rows, (tensor){0});
    return stem_values(t, net->stem->c.output, 0, rows);
}

static void add_to(const visit *v, tensor sum, tensor term) {
    RUN_MAP(v->net->backend, addition_of(sum), {sum}, {sum, term});
}

static void add_parameter_gradients(const visit *v, size_t side, tensor gradients) {
    const operation *op = v->op;
    dinn_backend *backend = v->net->backend;
    tensor delta = v->delta[side],
           own = op_weights(op, side == SIDE_UPPER ? v->t->by_size : gradients);
    op_add_weight_gradients(v->net, op, own, delta, v->in[side][0], v->t->patches);
    if (side == SIDE_UPPER)
        return;
    size_t rows = delta.shape[COLUMN];
    tensor sums = tensor_matrix(v->t->bias_sums, (op->layer->biases + op->bias) * rows, op->rows,
                                rows),
           folded = delta;
    if (op->positions > 1) {
        folded = spare(v, 2, sums);
        backend->ops->reduce(backend, tensor_batched(folded, op->rows),
                             tensor_batched(delta, op->rows), ROW, addition_of(sums));
    }
    add_to(v, sums, folded);
}

static void carry_back(visit *v, tensor gradients, bool to_input) {
    const operation *op = v->op;
    bool by_ball = op->kind == OP_LINEAR && v->t->sides == SIDES;
    bool passes =
        !op->in[0].value->is_zero && (to_input || op->in[0].value != v->net->stem->c.input.value);
    if (by_ball) {
        stem_rotate(v->net, STEM_FROM_ENDS, v->delta + SIDE_LOWER, v->delta + SIDE_LOWER);
        take_ball(v);
    }
    for (size_t side = 0; side < v->t->sides; side++) {
        bool aside = by_ball && side != SIDE_POINT;
        if (op->kind == OP_LINEAR)
            add_parameter_gradients(v, side, gradients);
        if (passes) // a midpoint's or a radius's gradient takes the place of that copy of it
            op_carry_back(v->net, op, aside ? v->in[side][0] : v->to[side][0],
                          op->adds[0] && !aside, v->delta[side], parameters_for(v, side),
                          v->t->patches);
    }
    if (!by_ball || !passes)
        return;
    tensor ball[] = {v->in[SIDE_LOWER][0], v->in[SIDE_UPPER][0]},
           ends[] = {v->to[SIDE_LOWER][0], v->to[SIDE_UPPER][0]};
    stem_rotate(v->net, STEM_FROM_BALL, op->adds[0] ? ball : ends, ball);
    for (size_t i = 0; op->adds[0] && i < 2; i++)
        add_to(v, ends[i], ball[i]);
}

// Of one side, into `found`.
static void differentiate(const visit *v, size_t side, const tensor found[3]) {
    const network *net = v->net;
    const operation *op = v->op;
    tensor delta = v->delta[side], in[3];
    bool plain = delta.form == FORM_REAL;
    pick_gate(in, v, side);
    if (op->kind == OP_ACTIVATE)
        RUN_MAP(net->backend, activations[op->activation].backward[arithmetic_of(delta)],
                {found[0]}, {delta, in[0], v->out[side]}, op_constants(net, op, LAYER_LEAK));
    else if (op->kind == OP_SHARE)
        op_compute(net, op, found[0], (tensor[3]){delta});
    else if (op->kind == OP_MAX)
        RUN_MAP(net->backend, plain ? MAP_PLAIN_SPLIT : MAP_SPLIT, {found[0], found[1]},
                {in[0], in[1], delta});
    else if (op->kind == OP_BLEND)
        RUN_MAP(net->backend, plain ? MAP_PLAIN_BLEND_BACKWARD : MAP_BLEND_BACKWARD,
                {found[0], found[1], found[2]}, {in[0], in[1], in[2], delta});
    for (size_t i = 0; op->kind == OP_ADD && i < 2; i++)
        RUN_MAP(net->backend, MAP_COPY, {found[i]}, {delta});
}

// Each end of a blend has left its gate's gradient at its own end, and some of that is the other's.
// Only one blend reads a gate.
static void return_to_picked_ends(const visit *v) {
    tensor crossing[SIDES];
    for (size_t side = SIDE_LOWER; side < SIDES; side++) {
        tensor own = v->to[side][0];
        crossing[side] = spare(v, SPARE_GATE + side, own);
        RUN_MAP(v->net->backend, MAP_PLAIN_SPLIT, {own, crossing[side]},
                {v->in[side][1], v->in[side][2], own});
    }
    for (size_t side = SIDE_LOWER; side < SIDES; side++)
        add_to(v, v->to[side][0], crossing[other_end(side)]);
}

static void compute_back(const visit *v) {
    const operation *op = v->op;
    for (size_t side = 0; side < v->t->sides; side++) {
        tensor found[3] = {0};
        for (size_t i = 0; i < op->inputs; i++)
            found[i] = op->adds[i] ? spare(v, i, v->delta[side]) : v->to[side][i];
        differentiate(v, side, found);
        for (size_t i = 0; i < op->inputs; i++) {
            if (op->adds[i] && !op->in[i].value->is_zero)
                add_to(v, v->to[side][i], found[i]);
        }
    }
    if (op->kind == OP_BLEND && v->t->sides == SIDES)
        return_to_picked_ends(v);
}

void stem_backward(const network *net, const stem_tape *t, size_t rows, tensor sizes,
                   tensor gradients, bool to_input) {
    const circuit *c = &net->stem->c;
    const stem *s = &net->model->stem;
    tensor own = tensor_matrix(gradients, 0, 1, s->weight_count),
           sums = tensor_matrix(t->bias_sums, 0, s->bias_count, rows);
    tensor totals[] = {own, sums, t->by_size};
    visit v = {net, t, .sizes = sizes};
    for (size_t i = 0; s->weight_count && i < (t->sides == SIDES ? 3 : 2); i++)
        op_clear(net, totals[i]);
    for (size_t i = c->count; i-- > 0;) {
        begin_visit(&v, &c->ops[i], rows, true);
        if (!op_carries(v.op->kind))
            compute_back(&v);
        else if (!v.op->out.value->is_zero)
            carry_back(&v, gradients, to_input);
    }
    if (!s->weight_count)
        return;
    net->backend->ops->reduce(net->backend,
                              tensor_matrix(gradients, net->model->weight_count, s->bias_count, 1),
                              sums, COLUMN, addition_of(sums));
    if (t->sides == SIDES)
        RUN_MAP(net->backend, MAP_PLAIN_ADD_SIGNED, {own},
                {own, t->by_size, shaped_like(net->parameters, own)});
}
