// A circuit's operations on a device. Its values are units x rows, the transpose of a dense
// layer's, so that a unit's rows lie together and moving units is a gather.
#ifndef DINN_MODEL_STEM_OPS_H
#define DINN_MODEL_STEM_OPS_H

#include "interval/span.h"
#include "model/circuit.h"
#include "model/network.h"

// They follow a layer's own constants, in a row for each layer and activation.
enum {
    STEM_ZERO = LAYER_CONSTANTS,
    STEM_ONE,
    STEM_SHARE,
    // The allowance: a sum's or a blend's error for each unit of its operands' sizes, a floor for
    // underflow, and the size that may overflow.
    STEM_SUM_ERROR,
    STEM_BLEND_ERROR,
    STEM_FLOOR,
    STEM_LARGEST,
    // Two for each rotation.
    STEM_TO_BALL,
    STEM_TO_ENDS = STEM_TO_BALL + 2,
    STEM_FROM_BALL = STEM_TO_ENDS + 2,
    STEM_FROM_ENDS = STEM_FROM_BALL + 2,
    STEM_CONSTANTS = STEM_FROM_ENDS + 2
};

typedef struct device_stem {
    circuit c;
    tensor indices, constants;
    span *host_constants;
    bool allows; // for floating-point evaluation
} device_stem;

dinn_status device_stem_open(network *net, tensor_pool *pool);

// Room for a circuit's values, each of whose units has `width` numbers.
typedef struct {
    tensor all;
    bool keeps; // every value
    size_t width;
} unit_space;

unit_space space_take(tensor_pool *pool, const network *net, tensor_form form, bool keeps,
                      size_t most_width);

static inline tensor space_at(unit_space s, wire w) {
    return tensor_matrix(s.all, ((s.keeps ? w.value->at : w.value->slot) + w.first) * s.width,
                         w.count, s.width);
}

// Spare room, shaped like a matrix.
static inline tensor shaped_like(tensor room, tensor like) {
    return tensor_matrix(room, 0, like.shape[ROW], like.shape[COLUMN]);
}

// A row of the operation's constants, from that one on; and one of them in a tensor's shape and
// form.
tensor op_constants(const network *net, const operation *op, size_t first);
tensor op_constant(const network *net, const operation *op, size_t which, tensor like);
void op_clear(const network *net, tensor t);

// Its part of anything that is laid out like the parameters. The biases are a column.
tensor op_weights(const operation *op, tensor parameters);
tensor op_biases(const network *net, const operation *op, tensor parameters);

// A linear operation's output, with a row for each of its weights' rows.
static inline tensor by_filter(const operation *op, tensor z) {
    return tensor_matrix(z, 0, op->rows, op->positions * z.shape[COLUMN]);
}

// A move, or a linear operation with these parameters.
void op_carry(const network *net, const operation *op, tensor out, tensor x, tensor parameters,
              bool biased, tensor room);
// Their adjoint, which is written to `to` or added to it.
void op_carry_back(const network *net, const operation *op, tensor to, bool adds, tensor delta,
                   tensor parameters, tensor room);

// Adds the gradient of a linear operation's weights to `own`, its part of such.
void op_add_weight_gradients(const network *net, const operation *op, tensor own, tensor delta,
                             tensor x, tensor room);

// Any other operation, in the arithmetic of `out`'s form.
void op_compute(const network *net, const operation *op, tensor out, const tensor *in);
// What a share, a sum or a blend may err by in someone else's evaluation. False if the operation is
// exact or has its own allowance.
bool op_error(tensor error, const network *net, const operation *op, const tensor *in);

#endif
