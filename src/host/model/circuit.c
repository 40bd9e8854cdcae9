#include "model/circuit.h"

#include <string.h>

#include "base/util.h"

// The layers are wired twice: first with no arrays, to count what they need.
typedef struct {
    circuit *c;
    wire_value *values;
    size_t value_count;
    const stem_layer *layer;
    operation unused;
} wiring;

static wire fresh(wiring *w, size_t size) {
    wire_value *v = w->values ? &w->values[w->value_count] : NULL;
    if (v)
        *v = (wire_value){size, w->c->units, SIZE_MAX};
    w->value_count++;
    w->c->units += size;
    w->c->widest = size_max(w->c->widest, size);
    return (wire){v, 0, size};
}

static wire part(wire whole, size_t first, size_t count) {
    return (wire){whole.value, whole.first + first, count};
}

static operation *emit(wiring *w, op_kind kind, wire out, size_t inputs, const wire *in) {
    operation *op = w->c->ops ? &w->c->ops[w->c->count] : &w->unused;
    *op = (operation){kind, w->layer, out, .inputs = inputs, .index = NO_INDEX, .positions = 1};
    memcpy(op->in, in, inputs * sizeof *in);
    w->c->count++;
    return op;
}

#define EACH(w, kind, size, ...)                                                                   \
    emit(w, kind, fresh(w, size), COUNT_OF(((wire[]){__VA_ARGS__})), (wire[]){__VA_ARGS__})

static void add_index(wiring *w, double unit) {
    if (w->c->indices)
        w->c->indices[w->c->index_count] = unit;
    w->c->index_count++;
}

// Takes the units first, first + step, ... A negative `first` with no step gives zeros.
static wire move(wiring *w, wire to, wire from, double first, size_t step) {
    emit(w, OP_MOVE, to, 1, &from)->index = w->c->index_count;
    for (size_t i = 0; i < to.count; i++)
        add_index(w, first + (double)(i * step));
    return to;
}

static wire activate(wiring *w, wire z, activation_id activation) {
    if (activation == ACTIVATION_IDENTITY)
        return z;
    operation *op = EACH(w, OP_ACTIVATE, z.count, z);
    op->activation = activation;
    return op->out;
}

static operation *linear(wiring *w, wire x, size_t positions, size_t row, size_t rows,
                         size_t column, size_t columns) {
    operation *op = EACH(w, OP_LINEAR, rows * positions, x);
    op->positions = positions;
    op->row = op->bias = row;
    op->rows = rows;
    op->column = column;
    op->columns = columns;
    return op;
}

// The units that one place of the kernel meets in a channel, at each position. Padding gives zeros,
// or for a maximum repeats the nearest unit, which is in the same window.
static void add_tap(wiring *w, size_t channel, size_t tap) {
    const stem_layer *l = w->layer;
    size_t sides[] = {l->in.height, l->in.width},
           offsets[] = {tap / l->kernel[1], tap % l->kernel[1]};
    for (size_t p = 0; p < l->out.height * l->out.width; p++) {
        size_t at[] = {p / l->out.width, p % l->out.width};
        bool inside = true;
        for (size_t i = 0; i < 2; i++) {
            size_t padded = at[i] * l->stride[i] + offsets[i];
            at[i] = size_min(size_max(padded, l->padding[i]) - l->padding[i], sides[i] - 1);
            inside = inside && at[i] + l->padding[i] == padded;
        }
        add_index(w, inside || l->kind == STEM_MAX_POOL
                         ? (double)((channel * sides[0] + at[0]) * sides[1] + at[1])
                         : -1);
    }
}

static wire wire_convolution(wiring *w, wire x) {
    const stem_layer *l = w->layer;
    size_t taps = l->kernel[0] * l->kernel[1], positions = l->out.height * l->out.width;
    operation *op = linear(w, x, positions, 0, l->rows, 0, l->columns);
    op->index = w->c->index_count;
    for (size_t k = 0; k < l->columns; k++)
        add_tap(w, k / taps, k % taps);
    w->c->most_gathered = size_max(w->c->most_gathered, l->columns * positions);
    return activate(w, op->out, l->activation);
}

static wire wire_pooling(wiring *w, wire x) {
    const stem_layer *l = w->layer;
    size_t size = grid_size(l->out);
    wire total = {0};
    for (size_t tap = 0; tap < l->kernel[0] * l->kernel[1]; tap++) {
        operation *op = EACH(w, OP_MOVE, size, x);
        wire term = op->out;
        op->index = w->c->index_count;
        for (size_t channel = 0; channel < l->in.channels; channel++)
            add_tap(w, channel, tap);
        total = tap ? EACH(w, l->kind == STEM_MAX_POOL ? OP_MAX : OP_ADD, size, total, term)->out
                    : term;
    }
    return activate(w, l->kind == STEM_MAX_POOL ? total : EACH(w, OP_SHARE, size, total)->out,
                    l->activation);
}

typedef struct {
    wire h, c, zero;
} cell_state;

static wire blend(wiring *w, wire gate, wire open, wire shut) {
    return EACH(w, OP_BLEND, gate.count, gate, open, shut)->out;
}

// `both` is the step's input and then the state.
static void step_gru(wiring *w, cell_state *s, wire both) {
    size_t n = w->layer->units, inputs = both.count - n;
    wire gates = activate(w, linear(w, both, 1, 0, 2 * n, 0, both.count)->out, ACTIVATION_SIGMOID);
    wire of_input = linear(w, part(both, 0, inputs), 1, 2 * n, n, 0, inputs)->out;
    operation *of_state = linear(w, part(both, inputs, n), 1, 2 * n, n, inputs, n);
    of_state->bias = 3 * n;
    wire reset = blend(w, part(gates, 0, n), of_state->out, s->zero);
    wire candidate = activate(w, EACH(w, OP_ADD, n, of_input, reset)->out, ACTIVATION_TANH);
    s->h = blend(w, part(gates, n, n), s->h, candidate);
}

static void step_lstm(wiring *w, cell_state *s, wire both) {
    size_t n = w->layer->units;
    wire z = linear(w, both, 1, 0, 4 * n, 0, both.count)->out;
    wire gates = activate(w, part(z, 0, 2 * n), ACTIVATION_SIGMOID);
    wire added =
        blend(w, part(gates, 0, n), activate(w, part(z, 2 * n, n), ACTIVATION_TANH), s->zero);
    wire kept = blend(w, part(gates, n, n), s->c, s->zero);
    s->c = EACH(w, OP_ADD, n, kept, added)->out;
    wire output_gate = activate(w, part(z, 3 * n, n), ACTIVATION_SIGMOID);
    s->h = blend(w, output_gate, activate(w, s->c, ACTIVATION_TANH), s->zero);
}

static wire wire_recurrence(wiring *w, wire x) {
    const stem_layer *l = w->layer;
    size_t n = l->units, inputs = l->in.channels, steps = l->in.width;
    wire zero = move(w, fresh(w, n), x, -1, 0), states = l->every_step ? fresh(w, n * steps) : zero;
    cell_state s = {zero, zero, zero};
    if (w->values)
        w->values[zero.value - w->values].is_zero = true;
    for (size_t t = 0; t < steps; t++) {
        wire both = fresh(w, inputs + n);
        move(w, part(both, 0, inputs), x, (double)t, steps);
        move(w, part(both, inputs, n), s.h, 0, 1);
        if (l->kind == STEM_ELMAN)
            s.h = activate(w, linear(w, both, 1, 0, n, 0, both.count)->out, l->activation);
        else
            (l->kind == STEM_GRU ? step_gru : step_lstm)(w, &s, both);
        if (l->every_step)
            move(w, part(states, t * n, n), s.h, 0, 1);
    }
    if (!l->every_step)
        return s.h;
    wire by_channel = fresh(w, n * steps);
    for (size_t unit = 0; unit < n; unit++)
        move(w, part(by_channel, unit * steps, steps), states, (double)unit, n);
    return by_channel;
}

static void wire_layers(wiring *w, const stem *s) {
    wire x = w->c->input = fresh(w, grid_size(s->input));
    for (w->layer = s->layers; w->layer < s->layers + s->count; w->layer++)
        x = (w->layer->kind == STEM_CONV  ? wire_convolution
             : is_pooling(w->layer->kind) ? wire_pooling
                                          : wire_recurrence)(w, x);
    w->c->output = x;
}

// The wires that read one value are the same or lie apart, or the first to read it takes all that
// the later ones do. So a wire's first unit tells of all its units.
static dinn_status trace_backward(wiring *w) {
    SCRATCH(memory);
    bool *reached;
    TAKE(&memory, reached, w->c->units);
    w->values[w->c->output.value - w->values].last_use = w->c->count;
    for (size_t i = w->c->count; i-- > 0;) {
        operation *op = &w->c->ops[i];
        for (size_t j = 0; j < op->inputs; j++) {
            wire_value *v = &w->values[op->in[j].value - w->values];
            v->last_use = size_max(v->last_use, i);
            op->adds[j] = reached[v->at + op->in[j].first];
            if (!op->out.value->is_zero)
                memset(reached + v->at + op->in[j].first, true, op->in[j].count);
        }
    }
    return DINN_OK;
}

// A value takes over the slot of one of its size that is done with. Those that hold slots are few.
static dinn_status give_slots(wiring *w) {
    SCRATCH(memory);
    size_t *holders, count = 1;
    TAKE(&memory, holders, w->value_count);
    w->values->slot = 0;
    w->c->slots = w->values->size;
    for (size_t i = 0; i < w->c->count; i++) {
        size_t own = (size_t)(w->c->ops[i].out.value - w->values), j = 0;
        wire_value *v = &w->values[own];
        if (v->slot != SIZE_MAX)
            continue;
        while (j < count &&
               (w->values[holders[j]].size != v->size || w->values[holders[j]].last_use >= i))
            j++;
        v->slot = j < count ? w->values[holders[j]].slot : w->c->slots;
        w->c->slots += j < count ? 0 : v->size;
        count += j == count;
        holders[j] = own;
    }
    return DINN_OK;
}

dinn_status circuit_of(circuit *c, arena *memory, const stem *s) {
    circuit counted = {0};
    wiring counting = {&counted}, w = {c};
    wire_layers(&counting, s);
    *c = (circuit){0};
    TAKE(memory, c->ops, counted.count);
    TAKE(memory, c->indices, counted.index_count);
    TAKE(memory, w.values, counting.value_count);
    wire_layers(&w, s);
    TRY(trace_backward(&w));
    return give_slots(&w);
}
