#include "bounds/stem_forms.h"

#include "base/util.h"

dinn_status stem_forms_open(stem_forms *f, tensor_pool *pool, const network *net, size_t rows,
                            size_t symbols) {
    const circuit *c = &net->stem->c;
    dinn_precision precision = net->parameters.precision;
    unit_space *kept[] = {&f->boxes,     &f->slopes[0], &f->slopes[1],
                          &f->slopes[2], &f->offsets,   &f->weights};
    f->net = net;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        *kept[i] = space_take(pool, net, FORM_ENDS, true, rows);
    f->centres = space_take(pool, net, FORM_ENDS, false, rows);
    f->coefficients = space_take(pool, net, FORM_ENDS, false, rows * symbols);
    f->patches =
        pool_matrix(pool, precision, FORM_ENDS, c->most_gathered, rows * size_max(symbols, 1));
    for (size_t i = 0; i < COUNT_OF(f->spare); i++)
        f->spare[i] = pool_matrix(pool, precision, FORM_ENDS, c->widest, rows);
    f->sum = pool_matrix(pool, precision, FORM_ENDS, 1, rows);
    return pool->status;
}

// An activation's or a maximum's first slope, and a blend's first two, are real numbers.
static tensor slope_of(const stem_forms *f, const operation *op, size_t input) {
    tensor kept = space_at(f->slopes[input], op->out);
    if (op->kind == OP_ADD || op->kind == OP_SHARE)
        return op_constant(f->net, op, op->kind == OP_ADD ? STEM_ONE : STEM_SHARE, kept);
    return input < (op->kind == OP_BLEND ? 2U : 1U) ? tensor_plane(kept, 0) : kept;
}

// Also gives the activation's box.
static void relax_activation(const stem_forms *f, const operation *op, activation_id id, tensor out,
                             tensor z) {
    tensor slope = slope_of(f, op, 0);
    operation as = *op;
    as.activation = id;
    RUN_MAP(f->net->backend, activations[id].chord, {slope},
            {tensor_plane(z, 0), tensor_plane(z, 1)}, op_constants(f->net, &as, LAYER_LEAK));
    RUN_MAP(f->net->backend, activations[id].relax, {space_at(f->offsets, op->out), out},
            {z, slope}, op_constants(f->net, &as, 0));
}

// Any number near the middle would do. `room` holds it on the way.
static void take_middle(const stem_forms *f, tensor number, tensor x, tensor room) {
    room.form = FORM_BALL;
    RUN_MAP(f->net->backend, MAP_COPY, {room}, {x});
    f->net->backend->ops->convert(f->net->backend, number, tensor_plane(room, 0));
}

// With d = h - n, and numbers g0 and d0:
//     n + g * d = d0 * g + g0 * h + (1 - g0) * n + (g - g0) * (d - d0) - g0 * d0
static void relax_blend(const stem_forms *f, const operation *op, const tensor *in) {
    dinn_backend *backend = f->net->backend;
    tensor offsets = space_at(f->offsets, op->out), d = shaped_like(f->spare[0], offsets),
           room = shaped_like(f->spare[1], offsets);
    tensor d0 = slope_of(f, op, 0), g0 = slope_of(f, op, 1);
    RUN_MAP(backend, MAP_SUB, {d}, {in[1], in[2]});
    take_middle(f, d0, d, room);
    take_middle(f, g0, in[0], room);
    RUN_MAP(backend, MAP_SUB, {d}, {d, d0});
    RUN_MAP(backend, MAP_SUB, {room}, {in[0], g0});
    RUN_MAP(backend, MAP_MUL, {offsets}, {room, d});
    RUN_MAP(backend, MAP_MUL, {room}, {g0, d0});
    RUN_MAP(backend, MAP_SUB, {offsets}, {offsets, room});
}

// Gives the operation's box, slopes and offsets. A maximum is b + relu(a - b).
static void relax(const stem_forms *f, const operation *op) {
    const network *net = f->net;
    tensor out = space_at(f->boxes, op->out), offsets = space_at(f->offsets, op->out), in[3] = {0};
    tensor spare = shaped_like(f->spare[0], out);
    for (size_t i = 0; i < op->inputs; i++)
        in[i] = space_at(f->boxes, op->in[i]);
    if (op->kind == OP_ACTIVATE) {
        relax_activation(f, op, op->activation, out, in[0]);
        return;
    }
    if (op->kind == OP_MAX) {
        RUN_MAP(net->backend, MAP_SUB, {spare}, {in[0], in[1]});
        relax_activation(f, op, ACTIVATION_RELU, out, spare);
    } else if (op->kind == OP_BLEND) {
        relax_blend(f, op, in);
    } else {
        op_clear(net, offsets);
    }
    if (op_chooses(op->kind))
        RUN_MAP(net->backend, MAP_SUB, {slope_of(f, op, op->inputs - 1)},
                {op_constant(net, op, STEM_ONE, out), slope_of(f, op, op->inputs - 2)});
    op_compute(net, op, out, in);
    if (op_error(spare, net, op, in)) {
        RUN_MAP(net->backend, MAP_ADD, {out}, {out, spare});
        RUN_MAP(net->backend, MAP_ADD, {offsets}, {offsets, spare});
    }
}

// Units x symbols x rows.
static tensor coefficients_of(const stem_forms *f, wire w) {
    return tensor_batched(
        tensor_matrix(space_at(f->coefficients, w), 0, w.count * f->symbols, f->rows), w.count);
}

static void combine_forms(const stem_forms *f, const operation *op) {
    dinn_backend *backend = f->net->backend;
    tensor centre = space_at(f->centres, op->out), coefficients = coefficients_of(f, op->out),
           rest = space_at(f->offsets, op->out);
    for (size_t i = 0; i < op->inputs && !(i > 1 && op->in[i].value->is_zero); i++, rest = centre) {
        tensor slope = slope_of(f, op, i),
               by_symbol = tensor_broadcast(tensor_batched(slope, op->out.count), coefficients);
        RUN_MAP(backend, MAP_MULADD, {centre}, {slope, space_at(f->centres, op->in[i]), rest});
        if (op->kind != OP_ADD)
            RUN_MAP(backend, i ? MAP_MULADD : MAP_MUL, {coefficients},
                    {by_symbol, coefficients_of(f, op->in[i]), coefficients});
    }
    if (op->kind == OP_ADD)
        RUN_MAP(backend, MAP_ADD, {coefficients},
                {coefficients_of(f, op->in[0]), coefficients_of(f, op->in[1])});
}

static void meet_form_and_box(const stem_forms *f, const operation *op) {
    dinn_backend *backend = f->net->backend;
    tensor box = space_at(f->boxes, op->out), spread = shaped_like(f->spare[0], box);
    backend->ops->reduce(backend, tensor_batched(spread, op->out.count),
                         coefficients_of(f, op->out), ROW, MAP_ADD_SIZES);
    RUN_MAP(backend, MAP_MEET, {box}, {space_at(f->centres, op->out), spread, box});
}

static void carry_forms(const stem_forms *f, const operation *op) {
    const network *net = f->net;
    const unit_space spaces[] = {f->boxes, f->centres, f->coefficients};
    for (size_t i = 0; i < (f->symbols ? COUNT_OF(spaces) : 1); i++)
        op_carry(net, op, space_at(spaces[i], op->out), space_at(spaces[i], op->in[0]),
                 net->parameters, i < 2, f->patches);
    if (op->kind == OP_MOVE)
        return;
    if (f->symbols)
        meet_form_and_box(f, op);
    // A sum that may overflow leaves its form and its box unbounded, and so the first dense layer.
    for (size_t i = f->symbols ? 2 : 1; net->stem->allows && i-- > 0;)
        RUN_MAP(net->backend, MAP_WIDTH_LIMIT, {space_at(spaces[i], op->out)},
                {space_at(spaces[i], op->out), space_at(f->boxes, op->out)},
                op_constants(net, op, LAYER_OVERFLOW_WIDTH));
}

static void load_symbols(const stem_forms *f, tensor radii, const size_t *columns) {
    tensor all = coefficients_of(f, f->net->stem->c.input);
    op_clear(f->net, all);
    for (size_t s = 0; s < f->symbols; s++)
        RUN_MAP(f->net->backend, MAP_COPY,
                {tensor_slice(tensor_slice(all, BATCH, columns[s], 1), ROW, s, 1)},
                {tensor_slice(radii, ROW, s, 1)});
}

void stem_forms_forward(stem_forms *f, tensor boxes, tensor centres, tensor radii,
                        const size_t *columns, size_t symbols) {
    dinn_backend *backend = f->net->backend;
    const circuit *c = &f->net->stem->c;
    unit_space *by_row[] = {&f->boxes,   &f->slopes[0], &f->slopes[1], &f->slopes[2],
                            &f->offsets, &f->weights,   &f->centres};
    f->rows = boxes.shape[ROW];
    f->symbols = symbols;
    f->coefficients.width = symbols * f->rows;
    for (size_t i = 0; i < COUNT_OF(by_row); i++)
        by_row[i]->width = f->rows;
    backend->ops->convert(backend, space_at(f->boxes, c->input), tensor_transposed(boxes));
    if (symbols) {
        backend->ops->convert(backend, space_at(f->centres, c->input), tensor_transposed(centres));
        load_symbols(f, radii, columns);
    }
    for (const operation *op = c->ops; op < c->ops + c->count; op++) {
        if (op_carries(op->kind)) {
            carry_forms(f, op);
            continue;
        }
        relax(f, op);
        if (symbols)
            combine_forms(f, op);
        if (symbols && op->inputs > 1)
            meet_form_and_box(f, op);
    }
}

static void add_terms(const stem_forms *f, tensor total, tensor terms) {
    tensor sum = shaped_like(f->sum, total);
    f->net->backend->ops->reduce(f->net->backend, sum, terms, ROW, MAP_ADD);
    RUN_MAP(f->net->backend, MAP_ADD, {total}, {total, sum});
}

// The terms are the same for each input.
static void substitute(const stem_forms *f, const operation *op, tensor terms) {
    dinn_backend *backend = f->net->backend;
    for (size_t i = 0; i < op->inputs; i++) {
        tensor to = space_at(f->weights, op->in[i]),
               found = op->adds[i] ? shaped_like(f->spare[1], to) : to;
        RUN_MAP(backend, MAP_SUBSTITUTE, {found, terms},
                {space_at(f->weights, op->out), slope_of(f, op, i), space_at(f->offsets, op->out),
                 space_at(f->boxes, op->out)});
        if (op->adds[i])
            RUN_MAP(backend, MAP_ADD, {to}, {to, found});
    }
}

void stem_forms_backward(const stem_forms *f, tensor total) {
    const network *net = f->net;
    const circuit *c = &net->stem->c;
    total = tensor_matrix(total, 0, 1, f->rows);
    for (size_t i = c->count; i-- > 0;) {
        const operation *op = &c->ops[i];
        tensor weights = space_at(f->weights, op->out), terms = shaped_like(f->spare[0], weights);
        if (!op_carries(op->kind))
            substitute(f, op, terms);
        else if (!op->out.value->is_zero)
            op_carry_back(net, op, space_at(f->weights, op->in[0]), op->adds[0], weights,
                          net->parameters, f->patches);
        if (op->kind == OP_LINEAR) {
            tensor by_position = by_filter(op, terms);
            RUN_MAP(net->backend, MAP_MUL, {by_position},
                    {by_filter(op, weights),
                     tensor_broadcast(op_biases(net, op, net->parameters), by_position)});
        }
        if (op->kind != OP_MOVE)
            add_terms(f, total, terms);
    }
}
