#include "data/score.h"

void score_merge(score_sums *sums, const score_sums *more) {
    sums->count += more->count;
    sums->enclosed += more->enclosed;
    sums->midpoint_squares += more->midpoint_squares;
    sums->widths += more->widths;
    sums->squares = span_add(sums->squares, more->squares);
}

void score_add(score_sums *sums, double mid, span bounds, span target) {
    double miss = mid - span_middle(target);
    bool enclosed = bounds.lower <= target.lower && target.upper <= bounds.upper;
    score_merge(sums, &(score_sums){1, enclosed, miss * miss, bounds.upper - bounds.lower,
                                    span_square(span_sub(bounds, target))});
}

dinn_score score_means(const score_sums *sums, size_t rows) {
    if (sums->count == 0)
        return (dinn_score){0};
    double count = (double)sums->count;
    return (dinn_score){rows, sums->midpoint_squares / count,
                        span_div(sums->squares, span_point(count)), sums->widths / count,
                        (double)sums->enclosed / count};
}
