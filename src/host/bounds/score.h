// How well predictions fit targets.
#ifndef DINN_BOUNDS_SCORE_H
#define DINN_BOUNDS_SCORE_H

#include "interval/span.h"

// A normal variable is within this many standard deviations of its mean at DINN_NORMAL_RATE.
#define NORMAL_QUANTILE 1.6448536269514722

// One prediction of one target. Without a band, `band_rate` is 0.
typedef struct {
    double mid;
    span bounds;
    double parameter_width;
    span band;
    double band_rate;
    bool has_moments;
    double mean, deviation;
    bool is_class, is_likeliest, is_certain; // the last, if every other class is ruled out
} scored;

typedef struct {
    size_t count, covered;
    double widths, scores;
} band_sums;

// Sums over predictions. Zeroed, it is empty.
typedef struct {
    size_t count, enclosed;
    size_t members, right, certified; // of the rows that are of this class
    double midpoint_squares, endpoint_squares, widths, target_widths, parameter_widths, overlaps;
    double mean_squares, deviations;
    band_sums band, normal;
    span squares;
    bool interval_targets;
} score_sums;

void score_add(score_sums *sums, scored prediction, span target);
void score_merge(score_sums *sums, const score_sums *more);
dinn_score score_means(const score_sums *sums, size_t rows);

// From sums by target: the means by target, and last those over all of them.
void score_all(dinn_score *scores, const score_sums *sums, size_t targets);

#endif
