// How well predictions fit targets.
#ifndef DINN_DATA_SCORE_H
#define DINN_DATA_SCORE_H

#include "interval/span.h"

// Sums over predictions. Zeroed, it is empty.
typedef struct {
    size_t count, enclosed;
    double midpoint_squares, widths;
    span squares;
} score_sums;

void score_add(score_sums *sums, double mid, span bounds, span target);
void score_merge(score_sums *sums, const score_sums *more);
dinn_score score_means(const score_sums *sums, size_t rows);

#endif
