#include "model/circuit.h"

#include <string.h>

#include "base/util.h"

// The layers are wired twice: first with no arrays, to count what they need.
typedef struct {
    circuit *c;
    wiring_options options;
    wire_value *values;
    size_t value_count;
    const stem_layer *layer;
    operation unused;
} wiring;

static wire fresh(wiring *w, size_t size) {
    wire_value *v = w->values ? &w->values[w->value_count] : nullptr;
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
    *op = (operation){kind,           w->layer,  out, .inputs = inputs, .index = NO_INDEX,
                      .positions = 1, .piece = 1};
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

// The places that the kernel covers at a position, counted with the padding. Those of a maximum
// stop at the edges: a unit that stood in for the padding would tie with itself.
typedef struct {
    size_t first[2], count[2];
} window;

static window window_at(const stem_layer *l, size_t position) {
    size_t sides[] = {l->in.height, l->in.width},
           at[] = {position / l->out.width, position % l->out.width};
    window found;
    for (size_t i = 0; i < 2; i++) {
        size_t first = at[i] * l->stride[i], end = first + l->kernel[i];
        found.first[i] = l->kind == STEM_MAX_POOL ? size_max(first, l->padding[i]) : first;
        found.count[i] =
            (l->kind == STEM_MAX_POOL ? size_min(end, l->padding[i] + sides[i]) : end) -
            found.first[i];
    }
    return found;
}

static size_t taps_at(const stem_layer *l, size_t position) {
    window found = window_at(l, position);
    return found.count[0] * found.count[1];
}

// The units that one tap meets in a channel, at each of those positions that has so many.
static void add_tap(wiring *w, size_t channel, size_t tap, size_t taps, size_t first, size_t end) {
    const stem_layer *l = w->layer;
    for (size_t p = first; p < size_min(end, l->out.height * l->out.width); p++) {
        window at = window_at(l, p);
        // Padding in front wraps around, to far beyond the edge.
        size_t row = at.first[0] + tap / at.count[1] - l->padding[0],
               column = at.first[1] + tap % at.count[1] - l->padding[1];
        if (at.count[0] * at.count[1] == taps)
            add_index(w, row < l->in.height && column < l->in.width
                             ? (double)((channel * l->in.height + row) * l->in.width + column)
                             : -1);
    }
}

static wire wire_convolution(wiring *w, wire x) {
    const stem_layer *l = w->layer;
    size_t taps = l->kernel[0] * l->kernel[1], positions = l->out.height * l->out.width;
    operation *op = linear(w, x, positions, 0, l->rows, 0, l->columns);
    op->index = w->c->index_count;
    op->piece =
        size_min(positions, w->options.room / l->columns | 1); // even strides crowd a cache's sets
    for (size_t first = 0; first < positions; first += op->piece) {
        for (size_t k = 0; k < l->columns; k++)
            add_tap(w, k / taps, k % taps, taps, first, first + op->piece);
    }
    w->c->most_gathered = size_max(w->c->most_gathered, l->columns * op->piece);
    return activate(w, op->out, l->activation);
}

// Of the windows that have so many taps.
static void wire_windows(wiring *w, wire to, wire x, size_t taps) {
    wire total = {0};
    for (size_t tap = 0; tap < taps; tap++) {
        wire term = taps == 1 ? to : fresh(w, to.count);
        emit(w, OP_MOVE, term, 1, &x)->index = w->c->index_count;
        for (size_t channel = 0; channel < w->layer->in.channels; channel++)
            add_tap(w, channel, tap, taps, 0, SIZE_MAX);
        total = !tap ? term
                     : emit(w, w->layer->kind == STEM_MAX_POOL ? OP_MAX : OP_ADD,
                            tap + 1 < taps ? fresh(w, to.count) : to, 2, (wire[]){total, term})
                           ->out;
    }
}

// The results come out by their number of taps, and then by channel.
static dinn_status wire_pooling(wire *x, wiring *w) {
    const stem_layer *l = w->layer;
    size_t positions = l->out.height * l->out.width, most = l->kernel[0] * l->kernel[1], done = 0;
    SCRATCH(memory);
    struct {
        size_t count, first, seen;
    } *alike;
    TAKE(&memory, alike, most + 1);
    wire sorted = fresh(w, grid_size(l->out));
    for (size_t p = 0; p < positions; p++)
        alike[taps_at(l, p)].count++;
    for (size_t taps = 1; taps <= most; done += alike[taps++].count * l->in.channels) {
        alike[taps].first = done;
        if (alike[taps].count)
            wire_windows(w, part(sorted, done, alike[taps].count * l->in.channels), *x, taps);
    }
    *x = l->kind == STEM_AVERAGE_POOL ? EACH(w, OP_SHARE, sorted.count, sorted)->out : sorted;
    if (alike[taps_at(l, 0)].count < positions) {
        operation *op = EACH(w, OP_MOVE, sorted.count, sorted);
        op->index = w->c->index_count;
        for (size_t unit = 0; unit < sorted.count; unit++)
            add_index(w, (double)(alike[taps_at(l, unit % positions)].first +
                                  alike[taps_at(l, unit % positions)].seen++));
        *x = op->out;
    }
    *x = activate(w, *x, l->activation);
    return DINN_OK;
}

static bool windows_lie_apart(const stem_layer *l) {
    return l->stride[0] >= l->kernel[0] && l->stride[1] >= l->kernel[1];
}

// The position along an axis whose window holds a place, or SIZE_MAX.
static size_t holder_of(const stem_layer *l, size_t axis, size_t place, size_t positions) {
    size_t padded = place + l->padding[axis], position = padded / l->stride[axis];
    return padded % l->stride[axis] < l->kernel[axis] && position < positions ? position : SIZE_MAX;
}

// An average of windows that lie apart, in one pass.
static wire wire_tally(wiring *w, wire x) {
    const stem_layer *l = w->layer;
    operation *op = EACH(w, OP_TALLY, grid_size(l->out), x);
    op->index = w->c->index_count;
    for (size_t line = 0; line < l->in.channels * l->in.height; line++) {
        size_t row = holder_of(l, 0, line % l->in.height, l->out.height);
        for (size_t place = 0; place < l->in.width; place++) {
            size_t column = holder_of(l, 1, place, l->out.width);
            size_t holder = (line / l->in.height * l->out.height + row) * l->out.width + column;
            add_index(w, row == SIZE_MAX || column == SIZE_MAX ? -1 : (double)holder);
        }
    }
    wire sums = op->out;
    return activate(w, EACH(w, OP_SHARE, sums.count, sums)->out, l->activation);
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

static dinn_status wire_layers(wiring *w, const stem *s) {
    wire x = w->c->input = fresh(w, grid_size(s->input));
    for (w->layer = s->layers; w->layer < s->layers + s->count; w->layer++) {
        if (w->layer->kind == STEM_AVERAGE_POOL && w->options.tallies &&
            windows_lie_apart(w->layer))
            x = wire_tally(w, x);
        else if (is_pooling(w->layer->kind))
            TRY(wire_pooling(&x, w));
        else
            x = (w->layer->kind == STEM_CONV ? wire_convolution : wire_recurrence)(w, x);
    }
    w->c->output = x;
    return DINN_OK;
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

dinn_status circuit_of(circuit *c, arena *memory, const stem *s, wiring_options options) {
    circuit counted = {0};
    wiring counting = {&counted, options}, w = {c, options};
    TRY(wire_layers(&counting, s));
    *c = (circuit){0};
    TAKE(memory, c->ops, counted.count);
    TAKE(memory, c->indices, counted.index_count);
    TAKE(memory, w.values, counting.value_count);
    TRY(wire_layers(&w, s));
    TRY(trace_backward(&w));
    return give_slots(&w);
}
