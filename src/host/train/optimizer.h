// An update rule's moments and constants. The rules themselves are in formulas/optimizers.h.
#ifndef DINN_TRAIN_OPTIMIZER_H
#define DINN_TRAIN_OPTIMIZER_H

#include "data/row_set.h"
#include "model/network.h"
#include "recipe/recipe.h"
#include "train/resume/carry.h"

typedef struct {
    tensor_pool *pool;
    const network *net;
    const stage_settings *stage;
    map_id rule;
    tensor m, v;
    tensor constants; // a row for the weights, and one for the biases, which have no penalties
    tensor by_step;   // for each step of the window, the constants that change
    span *host_by_step;
    size_t exponent; // of these two:
    span beta1_power, beta2_power;
} optimizer;

dinn_status optimizer_open(optimizer *o, tensor_pool *pool, const network *net,
                           const stage_settings *stage, size_t steps);
// Sets up for the steps of the stage from `first_step` on, which is past any that it was set up
// for.
dinn_status optimizer_begin_window(optimizer *o, double rate, size_t first_step, size_t steps);
// Of some of the parameters. `step` holds the step's number within the window.
void optimizer_update(const optimizer *o, tensor gradients, row_range part, tensor step);

// The moments and flags.
void optimizer_carry(carrier *c, optimizer *o);

// Once frozen, updates leave the parameters as they are.
void optimizer_freeze_unless_below(const optimizer *o, tensor loss, tensor limit);
dinn_status optimizer_is_frozen(const optimizer *o, bool *frozen);

// The stage's rate in an epoch, counted from 0.
double scheduled_rate(const stage_settings *stage, size_t epoch);

#endif
