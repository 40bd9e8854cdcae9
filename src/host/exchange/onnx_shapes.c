// The operators that move numbers or work out shapes, and compute nothing.
#include <math.h>

#include "base/util.h"
#include "exchange/onnx_values.h"

typedef struct {
    onnx_value *out;
    arena *memory;
    const Onnx__Node *node;
    const onnx_value *const *in;
} move;

// Starts the result with its input's numbers and no axes.
static onnx_value *begin(const move *m) {
    *m->out = (onnx_value){.count = 1, .numbers = m->in[0]->numbers, .step = m->in[0]->step};
    return m->out;
}

static dinn_status check_count(const move *m) {
    return m->out->count == m->in[0]->count
               ? DINN_OK
               : BAD_INPUT("its shape has %zu elements, and its input %zu", m->out->count,
                           m->in[0]->count);
}

static dinn_status identity(const move *m) {
    *m->out = *m->in[0];
    return DINN_OK;
}

static dinn_status dropout(const move *m) {
    if (m->in[2] && (!m->in[2]->numbers || m->in[2]->count != 1 || m->in[2]->numbers[0] != 0))
        return BAD_INPUT("it is in training mode; export the network in evaluation mode");
    return identity(m);
}

// PyTorch puts one that adds nothing before an average pooling.
static dinn_status pad(const move *m) {
    const Onnx__Attribute *pads = node_attribute(m->node, "pads");
    bool adds = !pads && !(m->in[1] && m->in[1]->numbers);
    for (size_t i = 0; !adds && i < (pads ? pads->n_ints : m->in[1]->count); i++)
        adds = pads ? pads->ints[i] != 0 : m->in[1]->numbers[i] != 0;
    return adds ? BAD_INPUT("dinn supports padding only as a convolution's or a pooling's own")
                : identity(m);
}

static dinn_status flatten(const move *m) {
    const onnx_value *x = m->in[0];
    double axis = node_number(m->node, "axis", 1);
    size_t before = 1;
    for (size_t i = 0; i < x->rank && (double)i < (axis < 0 ? axis + (double)x->rank : axis); i++)
        before *= x->dims[i];
    TRY(value_add_axis(begin(m), (double)before));
    return value_add_axis(m->out, (double)x->count / (double)before);
}

// A size of 0 is the input's, and one of -1 is what is left.
static dinn_status reshape(const move *m) {
    const onnx_value *x = m->in[0], *shape = m->in[1];
    double sizes[MOST_RANK], known = 1;
    if (!shape || !shape->numbers || shape->count > MOST_RANK)
        return BAD_INPUT("its shape is not a constant of up to %d axes", MOST_RANK);
    for (size_t i = 0; i < shape->count; i++) {
        sizes[i] = shape->numbers[i] == 0 && i < x->rank ? (double)x->dims[i] : shape->numbers[i];
        known *= sizes[i] == -1 ? 1 : sizes[i];
    }
    begin(m);
    for (size_t i = 0; i < shape->count; i++)
        TRY(value_add_axis(m->out, sizes[i] == -1 ? (double)x->count / known : sizes[i]));
    return check_count(m);
}

// They are an attribute up to version 12 of the operators, and then an input.
static size_t axis_count(const move *m) {
    const Onnx__Attribute *axes = node_attribute(m->node, "axes");
    return axes ? axes->n_ints : m->in[1] && m->in[1]->numbers ? m->in[1]->count : 0;
}

static bool names_axis(const move *m, size_t axis, size_t rank) {
    const Onnx__Attribute *axes = node_attribute(m->node, "axes");
    bool named = false;
    for (size_t i = 0; i < axis_count(m); i++) {
        double given = axes ? (double)axes->ints[i] : m->in[1]->numbers[i];
        named = named || given == (double)axis || given + (double)rank == (double)axis;
    }
    return named;
}

static dinn_status squeeze(const move *m) {
    const onnx_value *x = m->in[0];
    begin(m);
    for (size_t i = 0; i < x->rank; i++) {
        if (axis_count(m) ? !names_axis(m, i, x->rank) : x->dims[i] != 1)
            TRY(value_add_axis(m->out, (double)x->dims[i]));
    }
    return check_count(m);
}

static dinn_status unsqueeze(const move *m) {
    const onnx_value *x = m->in[0];
    begin(m);
    for (size_t i = 0, next = 0, rank = x->rank + axis_count(m); i < rank; i++)
        TRY(value_add_axis(
            m->out, names_axis(m, i, rank) || next == x->rank ? 1 : (double)x->dims[next++]));
    return check_count(m);
}

static dinn_status take_list(double **numbers, const move *m, size_t count) {
    TAKE(m->memory, *numbers, count);
    *m->out = (onnx_value){1, {count}, count, *numbers};
    return DINN_OK;
}

static dinn_status shape(const move *m) {
    double rank = (double)m->in[0]->rank,
           ends[] = {node_number(m->node, "start", 0), node_number(m->node, "end", rank)}, *sizes;
    for (size_t i = 0; i < 2; i++)
        ends[i] = fmin(fmax(ends[i] < 0 ? ends[i] + rank : ends[i], i ? ends[0] : 0), rank);
    TRY(take_list(&sizes, m, (size_t)(ends[1] - ends[0])));
    for (size_t i = 0; i < m->out->count; i++)
        sizes[i] = (double)m->in[0]->dims[(size_t)ends[0] + i];
    return DINN_OK;
}

static bool is_list(const onnx_value *v) { return v && v->numbers && v->rank <= 1; }

#define ONLY_SHAPES() BAD_INPUT("dinn supports this operator only where it works out a shape")

static dinn_status gather(const move *m) {
    const onnx_value *list = m->in[0], *places = m->in[1];
    double *picked;
    if (!is_list(list) || !is_list(places))
        return ONLY_SHAPES();
    TRY(take_list(&picked, m, places->count));
    m->out->rank = places->rank;
    for (size_t i = 0; i < places->count; i++) {
        double place = places->numbers[i] + (places->numbers[i] < 0 ? (double)list->count : 0);
        if (!(0 <= place && place < (double)list->count))
            return BAD_INPUT("its index is out of range");
        picked[i] = list->numbers[(size_t)place];
    }
    return DINN_OK;
}

// Of a single input, it changes nothing.
static dinn_status concatenate(const move *m) {
    size_t count = 0;
    double *joined;
    if (m->node->n_input == 1)
        return identity(m);
    for (size_t i = 0; i < m->node->n_input; count += m->in[i++]->count) {
        if (!is_list(m->in[i]))
            return ONLY_SHAPES();
    }
    TRY(take_list(&joined, m, count));
    for (size_t i = 0; i < m->node->n_input; joined += m->in[i++]->count)
        memcpy(joined, m->in[i]->numbers, m->in[i]->count * sizeof *joined);
    return DINN_OK;
}

static dinn_status transpose(const move *m) {
    const onnx_value *x = m->in[0];
    const Onnx__Attribute *order = node_attribute(m->node, "perm");
    double *turned;
    if (!x->numbers || x->rank != 2 || (order && (order->n_ints != 2 || order->ints[0] != 1)))
        return BAD_INPUT("dinn supports this operator only on a constant matrix");
    TAKE(m->memory, turned, x->count);
    for (size_t i = 0; i < x->count; i++)
        turned[i % x->dims[1] * x->dims[0] + i / x->dims[1]] = x->numbers[i];
    *m->out = (onnx_value){2, {x->dims[1], x->dims[0]}, x->count, turned};
    return DINN_OK;
}

dinn_status value_rearrange(onnx_value *out, bool *known, arena *memory, const Onnx__Node *node,
                            const onnx_value *const *in) {
    static const struct {
        const char *name;
        dinn_status (*apply)(const move *m);
    } moves[] = {{"Identity", identity},   {"Dropout", dropout}, {"Flatten", flatten},
                 {"Reshape", reshape},     {"Squeeze", squeeze}, {"Unsqueeze", unsqueeze},
                 {"Shape", shape},         {"Gather", gather},   {"Concat", concatenate},
                 {"Transpose", transpose}, {"Pad", pad}};
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        if ((*known = strcmp(node->op_type, moves[i].name) == 0))
            return moves[i].apply(&(move){out, memory, node, in});
    }
    return DINN_OK;
}
