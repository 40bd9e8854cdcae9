// How well predictions fit targets.
#ifndef DINN_DATA_SCORE_H
#define DINN_DATA_SCORE_H

#include "interval/span.h"

// One prediction of one target. Without a band, `band_rate` is 0.
typedef struct {
    double mid;
    span bounds;
    double parameter_width;
    span band;
    double band_rate;
} scored;

// Sums over predictions. Zeroed, it is empty.
typedef struct {
    size_t count, enclosed, covered;
    double midpoint_squares, endpoint_squares, widths, target_widths, parameter_widths, overlaps;
    double band_widths, interval_scores;
    span squares;
    bool interval_targets;
} score_sums;

void score_add(score_sums *sums, scored prediction, span target);
void score_merge(score_sums *sums, const score_sums *more);
dinn_score score_means(const score_sums *sums, size_t rows);

#endif
