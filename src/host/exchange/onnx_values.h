// The named values of an ONNX graph: constants, and the stages of the one row that flows through
// it.
#ifndef DINN_EXCHANGE_ONNX_VALUES_H
#define DINN_EXCHANGE_ONNX_VALUES_H

#include <onnx.pb-c.h>

#include "base/arena.h"
#include "model/stem.h"

enum { MOST_RANK = 8, MOST_ELEMENTS = 1 << 30 };

typedef struct {
    size_t rank, dims[MOST_RANK], count;
    const double *numbers; // NULL for a stage of the row
    size_t step;           // of that: how many operations have changed its numbers
    bool is_of_a_shape;    // then its numbers take an open batch for 1
} onnx_value;

// Adds an axis. A size of 0 or less is an error.
dinn_status value_add_axis(onnx_value *v, double size);
// `path` is the model's, beside which its external data lies.
dinn_status value_of_tensor(onnx_value *v, arena *memory, const Onnx__Tensor *tensor,
                            const char *path);
// The constant's number at each element of the first `count` of `like`, by ONNX's rules. Fails if
// it would make `like` larger, or differs between rows.
dinn_status value_spread(const double **numbers, arena *memory, onnx_value constant,
                         onnx_value like, size_t count);

// What a node that only moves numbers or gives shapes makes of its inputs, of which absent ones are
// NULL. `known` tells whether it is such a node.
dinn_status value_rearrange(onnx_value *out, bool *known, arena *memory, const Onnx__Node *node,
                            const onnx_value *const *in);

// onnx_windows.c: the layer that a convolution or a pooling is, fitted to its input. A pooling has
// no weights.
dinn_status node_window(stem_layer *l, const Onnx__Node *node, const onnx_value *x,
                        const onnx_value *weights);

// NULL if it has none of that name.
const Onnx__Attribute *node_attribute(const Onnx__Node *node, const char *name);
double node_number(const Onnx__Node *node, const char *name, double otherwise);

#endif
