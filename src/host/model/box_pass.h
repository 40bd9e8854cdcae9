// A real network's passes over points and boxes at once, in plain arithmetic, for the `bounds`
// stage. The points and the boxes' midpoints are stacked, so that they share each product.
#ifndef DINN_MODEL_BOX_PASS_H
#define DINN_MODEL_BOX_PASS_H

#include "model/contrast.h"

// `stacked` has the points' rows and then as many midpoints.
typedef struct {
    tensor stacked, radii;
} box_batch;

typedef struct {
    tape stacked, radii;
    tensor sizes;     // |parameters|
    tensor by_size;   // the gradient by one layer's |weights|
    contrast classes; // of a classifier
    // With a stem: its tape, and room for its output and the gradient by that, by columns.
    struct stem_tape *stem;
    box_batch from_stem, to_stem;
} box_tape;

dinn_status box_tape_open(box_tape *t, tensor_pool *pool, const network *net, size_t rows);
// `labels` are a classifier's targets, and its radii are then those of contrast.h.
box_batch box_forward(const network *net, const box_tape *t, box_batch x, tensor labels);
// Where to put the loss's gradients by the outputs before the backward pass.
box_batch box_output_deltas(const network *net, const box_tape *t, size_t rows);
void box_backward(const network *net, const box_tape *t, tensor gradients, box_batch x,
                  tensor labels);

static inline tensor box_points(box_batch x) {
    return tensor_first_rows(x.stacked, x.radii.shape[ROW]);
}

static inline tensor box_midpoints(box_batch x) {
    return tensor_slice(x.stacked, ROW, x.radii.shape[ROW], x.radii.shape[ROW]);
}

#endif
