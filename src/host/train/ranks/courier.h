// Moves rows of a device's numbers between the ranks of a team. Each rank owns a part of a row's
// columns. A row must fill its buffer. The first failure sticks, in the pool.
#ifndef DINN_TRAIN_COURIER_H
#define DINN_TRAIN_COURIER_H

#include "backend/pool.h"
#include "train/ranks/team.h"

typedef struct {
    const dinn_team *team;
    tensor_pool *pool;
    tensor inbox;     // by sender, its terms of this rank's part
    char *mirrors[2]; // of a row and of the inbox, unless the host can address the device's memory
} courier;

// For rows no larger than `like`, or with one column for each rank.
dinn_status courier_open(courier *c, tensor_pool *pool, const dinn_team *team, tensor like);
// Leaves in each rank's part of the row its sum over the ranks, by the map `add` and in a fixed
// order. The row must be as large as `like`, and `adder` the pool's backend or one in front of it.
void courier_sum(const courier *c, dinn_backend *adder, tensor row, map_id add);
// Gives every rank the others' parts. Passes over a row that has no buffer.
void courier_spread(const courier *c, tensor row);

#endif
