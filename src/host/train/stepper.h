// The training step, which is the paper's Algorithm 1. All that a step reads is on the device
// before its epoch begins, so a step makes no round trip to the host.
#ifndef DINN_TRAIN_STEPPER_H
#define DINN_TRAIN_STEPPER_H

#include "model/box_pass.h"
#include "train/optimizer.h"

// Rows x columns, in raw units.
typedef struct {
    size_t rows;
    const span *features, *targets;
    const double *groups; // by row, or NULL
} examples;

typedef struct {
    tensor_pool *pool;
    network net;
    tape tape;
    box_tape box_tape; // in place of `tape`, if `has_boxes`
    bool has_boxes;
    optimizer optimizer;
    size_t rows, batch, steps; // steps per epoch; the last takes the rows that are left
    size_t epoch, step; // the next; the step is within the epoch, as `position` is on the device
    span *host_order;
    tensor features, targets; // every row, in the network's units
    tensor order, turn,
        position;            // float64: by step, its rows and the next step; one of those; the step
    tensor batch_rows, x, y; // the current batch
    box_batch box_x;         // with boxes, the batch's features
    tensor y_radii;          // and what the outputs' radii are drawn toward
    tensor loss_terms, loss_sums; // per row and output; per output
    tensor loss, epoch_loss, constants;
    tensor gradients;
    pool_routine full_step, last_step; // the second only if the last batch is short
} stepper;

// Starts from the model's parameters, widened by the stage's weight radius. `s` must not move.
dinn_status stepper_open(stepper *s, tensor_pool *pool, const dinn_model *model,
                         const stage_settings *stage, dinn_product product, examples data);
// `order` is a permutation of the rows. The epoch goes on from s->step.
dinn_status stepper_begin_epoch(stepper *s, const size_t *order, double rate);
void stepper_step(stepper *s);
// The same step, with each call made on a backend that stands in front of the stepper's own.
void stepper_step_through(stepper *s, dinn_backend *through);
// A carry_function, for a stepper that is between steps. After it the epoch is begun again.
void stepper_carry(carrier *c, void *state);
// Waits for the steps. Gives the mean of their losses, and whether updates have been frozen.
dinn_status stepper_end_epoch(stepper *s, span *loss, bool *frozen);

#endif
