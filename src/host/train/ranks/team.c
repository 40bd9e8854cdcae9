#include "train/ranks/team.h"

#include <string.h>

row_range team_part(const dinn_team *team, size_t rank, size_t total) {
    size_t first = total * rank / team_size(team);
    return (row_range){first, total * (rank + 1) / team_size(team) - first};
}

dinn_status team_pass(const dinn_team *team, size_t places, const void *sent, size_t sent_bytes,
                      void *received, size_t received_bytes) {
    int to = (int)team_after(team, places), from = (int)team_after(team, team_size(team) - places);
    if (team->exchange(team->context, to, sent, sent_bytes, from, received, received_bytes))
        return DINN_OK;
    return FAIL(DINN_FAILED, "could not send to rank %d, or receive from rank %d", to, from);
}

dinn_status team_spread(const dinn_team *team, void *items, size_t count, size_t size) {
    row_range own = team_own_part(team, count);
    for (size_t places = 1; places < team_size(team); places++) {
        row_range other = team_part(team, team_after(team, team_size(team) - places), count);
        TRY(team_pass(team, places, (char *)items + own.first * size, own.count * size,
                      (char *)items + other.first * size, other.count * size));
    }
    return DINN_OK;
}

dinn_status team_collect(void *all, const dinn_team *team, const void *own, size_t bytes) {
    memcpy((char *)all + team_rank(team) * bytes, own, bytes);
    return team_spread(team, all, team_size(team), bytes);
}

dinn_status team_agree(const dinn_team *team, void *value, size_t bytes) {
    char nothing;
    for (size_t places = 1; places < team_size(team); places++) {
        bool receives = team_rank(team) == places;
        TRY(team_pass(team, places, value, team->rank == 0 ? bytes : 0, receives ? value : &nothing,
                      receives ? bytes : 0));
    }
    return DINN_OK;
}

dinn_status team_any(const dinn_team *team, bool *flag) {
    bool own = *flag, other;
    for (size_t places = 1; places < team_size(team); places++) {
        TRY(team_pass(team, places, &own, sizeof own, &other, sizeof other));
        *flag = *flag || other;
    }
    return DINN_OK;
}

static dinn_status fold(const dinn_team *team, void *items, size_t count, size_t size,
                        void (*add)(void *sum, const void *more)) {
    SCRATCH(scratch);
    char *all;
    KEEP(all, arena_take(&scratch, team_size(team) * count, size));
    TRY(team_collect(all, team, items, count * size));
    memcpy(items, all, count * size);
    for (size_t at = count; at < team_size(team) * count; at++)
        add((char *)items + at % count * size, all + at * size);
    return DINN_OK;
}

static void add_span(void *sum, const void *more) {
    *(span *)sum = span_add(*(span *)sum, *(const span *)more);
}
static void add_score(void *sum, const void *more) { score_merge(sum, more); }

dinn_status team_add_spans(const dinn_team *team, span *sums, size_t count) {
    return fold(team, sums, count, sizeof *sums, add_span);
}

dinn_status team_add_scores(const dinn_team *team, score_sums *sums, size_t count) {
    return fold(team, sums, count, sizeof *sums, add_score);
}
