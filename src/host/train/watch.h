// Measures a network on the watched rows: the held-out ones, or without those the training ones.
#ifndef DINN_TRAIN_WATCH_H
#define DINN_TRAIN_WATCH_H

#include "model/inference.h"
#include "train/ranks/team.h"

typedef struct {
    inference pass;
    const dinn_team *team;
    row_set rows;
    size_t count;  // of the first rows, which are the ones measured
    row_range own; // this rank's
    examples kept; // those, if they are one page
    span *predictions;
    score_sums *sums; // by target
} watch;

// "Relative" figures are in units of each target's standard deviation.
typedef struct {
    dinn_score score;
    double relative_loss;  // the upper MSE, averaged over targets; 1 is as good as a constant
    double relative_error; // the same for the midpoints, or with intervals for the ends
    double relative_width; // of the widest target, beyond that target's own intervals
} reading;

// Bounds this wide say no more than the targets' mean and standard deviation do.
#define USELESS_WIDTH 4.0

dinn_status watch_open(watch *w, tensor_pool *pool, const network *net, row_set rows, size_t count,
                       const dinn_team *team);
dinn_status watch_read(reading *r, watch *w);

#endif
