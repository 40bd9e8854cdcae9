// One case of a property, as a network whose outputs are the margins by which its conditions are
// met. An input is unsafe if all are at least 0.
#ifndef DINN_VERIFY_MARGINS_H
#define DINN_VERIFY_MARGINS_H

#include "bounds/methods.h"
#include "model/network.h"
#include "verify/property.h"

typedef struct {
    const predictor *p;
    unsafe_case c;
    tensor_pool pool;
    dinn_model margins; // the model's layers and one more, from its normalised inputs
    span *box;          // in those units, with the allowance
    // For trying points, in plain arithmetic:
    network plain;
    tape tape;
    tensor x, gradients;
    span *found;
    double tried; // the largest least margin that was no counterexample when it was checked
    double *point, *outputs; // the counterexample, in raw units
    bool is_violated;
} margin_network;

enum { TRIED_ROWS = 256 };

// Whatever the status, end with pool_free(&m->pool).
dinn_status margins_open(margin_network *m, const predictor *p, const property *of, size_t index,
                         double *point, double *outputs);
// Tries up to TRIED_ROWS points, and checks the best if it seems unsafe. It leaves their margins in
// m->found.
dinn_status margins_try(margin_network *m, const span *points, size_t rows);
// Climbs the least margin from random points. Each round starts from others.
dinn_status margins_attack(margin_network *m, size_t round);

#endif
