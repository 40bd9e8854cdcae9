// Takes the steps of step.c. All that a step reads is on the device before its window begins, so
// without a team it makes no round trip to the host.
#ifndef DINN_TRAIN_STEPPER_H
#define DINN_TRAIN_STEPPER_H

#include "model/box_pass.h"
#include "train/entropy.h"
#include "train/feed.h"
#include "train/noise.h"
#include "train/optimizer.h"
#include "train/ranks/courier.h"

// Targets have unit variance, so no sane batch comes near this loss.
#define FREEZING_LOSS 1e12

// What a stepper trains, on what, and with whom.
typedef struct {
    const dinn_model *model;
    const stage_settings *stage;
    dinn_product product;
    row_set rows;
    uint64_t stream; // of the rows' order
    const dinn_team *team;
} stepper_task;

typedef struct {
    tensor_pool *pool;
    const stage_settings *stage;
    network net;
    tape tape;
    box_tape box_tape; // in place of `tape`, if `has_boxes`
    bool has_boxes;
    noise noise;       // if the model has dropout
    entropy entropy;   // of a classifier
    double ramp_steps; // over which the features' radii grow; 0 for none

    tensor ramp; // their factor now
    optimizer optimizer;
    feed feed;
    courier courier;
    size_t rows, batch, steps; // steps per epoch; the last takes the rows that are left
    size_t window_steps;
    size_t epoch, step; // the next; the step is within the epoch
    double rate;
    double *host_order;
    tensor features, targets; // the rows that the feed says, in the network's units
    // In float64: by step of the window, its rows, the next step, any places of their noise and any
    // ramp; one of those; the step.
    tensor order, turn, position;
    tensor x, y;                  // this rank's share of the current batch
    box_batch box_x;              // with boxes, the batch's features
    tensor y_radii;               // and what the outputs' radii are drawn toward
    tensor loss_terms, loss_sums; // per row and output; per output
    tensor losses;                // of the batch, by rank
    tensor loss, epoch_loss, constants;
    tensor gradients;
    pool_routine full_step, last_step; // the second only if the last batch is short
    pool_routine update;               // in a team, where those two stop at the gradient
} stepper;

// Starts from the model's parameters, widened by the stage's weight radius. `s` must not move.
dinn_status stepper_open(stepper *s, tensor_pool *pool, stepper_task task);
// The epoch goes on from s->step.
dinn_status stepper_begin_epoch(stepper *s, double rate);
dinn_status stepper_step(stepper *s);
// The same step, with each call made on a backend that stands in front of the stepper's own.
dinn_status stepper_step_through(stepper *s, dinn_backend *through);
// A carry_function, for a stepper that is between steps. After it the epoch is begun again.
void stepper_carry(carrier *c, void *state);
// Waits for the steps. Gives the mean of their losses, and whether updates have been frozen.
dinn_status stepper_end_epoch(stepper *s, span *loss, bool *frozen);

#endif
