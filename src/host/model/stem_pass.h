// A stem's forward and backward passes: in real or interval arithmetic, as its network's parameters
// are, or for the `bounds` stage over points and boxes at once.
#ifndef DINN_MODEL_STEM_PASS_H
#define DINN_MODEL_STEM_PASS_H

#include "model/stem_ops.h"

// A box is its two ends, since all but linear operations and blends are monotone.
enum { SIDE_POINT, SIDE_LOWER, SIDE_UPPER, SIDES };

typedef enum { FOR_INFERENCE, FOR_GRADIENTS, FOR_BOXES } stem_use;

typedef struct stem_tape {
    size_t sides;
    unit_space values[SIDES], deltas[SIDES];
    tensor patches, spare[6];
    tensor bias_sums; // by bias and row
    tensor by_size;   // with boxes: the gradient by |weights|
} stem_tape;

// NULL if the network has no stem.
dinn_status stem_tape_open(stem_tape **t, tensor_pool *pool, const network *net, size_t rows,
                           stem_use use);
// As many rows as keep that many copies of the circuit's values to a modest size, and at most
// `rows`.
size_t stem_rows(const network *net, size_t rows, double copies);

// These are views, rows x units, of one side of the stem's input or output, or of the gradient by
// it.
tensor stem_values(const stem_tape *t, wire w, size_t side, size_t rows);
tensor stem_deltas(const stem_tape *t, wire w, size_t side, size_t rows);

// Copies x to the input, and returns the output. With no tape it returns x.
tensor stem_forward(const network *net, const stem_tape *t, tensor x);
// For boxes, whose ends are in place too, `sizes` is |parameters|.
void stem_run(const network *net, const stem_tape *t, size_t rows, tensor sizes);
// From the gradients by the output, to those by the stem's parameters and, if asked, by its input.
void stem_backward(const network *net, const stem_tape *t, size_t rows, tensor sizes,
                   tensor gradients, bool to_input);
// From one pair of columns to another. They may be the same.
void stem_rotate(const network *net, size_t rotation, const tensor to[2], const tensor from[2]);

#endif
