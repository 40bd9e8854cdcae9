// What the ranks of a team tell each other of the host's values. Every rank makes the same calls in
// the same order, and a zeroed team is one rank alone.
#ifndef DINN_TRAIN_TEAM_H
#define DINN_TRAIN_TEAM_H

#include "bounds/score.h"
#include "data/row_set.h"

static inline size_t team_size(const dinn_team *team) {
    return team->size > 1 ? (size_t)team->size : 1;
}
// The rank that is so many places after this one, counting around.
static inline size_t team_after(const dinn_team *team, size_t places) {
    return ((size_t)team->rank + places) % team_size(team);
}
static inline size_t team_rank(const dinn_team *team) { return team_after(team, 0); }
// A rank's part of so many things.
row_range team_part(const dinn_team *team, size_t rank, size_t total);
static inline row_range team_own_part(const dinn_team *team, size_t total) {
    return team_part(team, team_rank(team), total);
}

// Sends to the rank `places` after this one, and receives from the one as far before it.
dinn_status team_pass(const dinn_team *team, size_t places, const void *sent, size_t sent_bytes,
                      void *received, size_t received_bytes);
// Each rank has its own part of the items, and gets the rest.
dinn_status team_spread(const dinn_team *team, void *items, size_t count, size_t size);
// Every rank's `own`, in order of rank.
dinn_status team_collect(void *all, const dinn_team *team, const void *own, size_t bytes);
// All take the value of rank 0.
dinn_status team_agree(const dinn_team *team, void *value, size_t bytes);
// True for all if it was for any.
dinn_status team_any(const dinn_team *team, bool *flag);
// Replace each with its sum over the ranks, in their order and rounded outward.
dinn_status team_add_spans(const dinn_team *team, span *sums, size_t count);
dinn_status team_add_scores(const dinn_team *team, score_sums *sums, size_t count);

#endif
