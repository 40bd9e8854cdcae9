#include "data/score.h"

static bool contains(span outer, span inner) {
    return outer.lower <= inner.lower && inner.upper <= outer.upper;
}

void score_add(score_sums *sums, scored p, span target) {
    double miss = p.mid - span_middle(target);
    double below = p.bounds.lower - target.lower, above = p.bounds.upper - target.upper;
    double either = span_width(span_hull(p.bounds, target));
    sums->count++;
    sums->enclosed += contains(p.bounds, target);
    sums->midpoint_squares += miss * miss;
    sums->endpoint_squares += (below * below + above * above) / 2;
    sums->widths += span_width(p.bounds);
    sums->target_widths += span_width(target);
    sums->parameter_widths += p.parameter_width;
    sums->overlaps += either > 0 ? fmax(span_width(span_meet(p.bounds, target)), 0) / either : 1;
    sums->squares = span_add(sums->squares, span_square(span_sub(p.bounds, target)));
    sums->interval_targets |= !span_is_reading(target);
    if (p.band_rate > 0) {
        double outside =
            fmax(p.band.lower - target.lower, 0) + fmax(target.upper - p.band.upper, 0);
        sums->covered += contains(p.band, target);
        sums->band_widths += span_width(p.band);
        sums->interval_scores += span_width(p.band) + 2 / (1 - p.band_rate) * outside;
    }
}

void score_merge(score_sums *sums, const score_sums *more) {
    sums->count += more->count;
    sums->enclosed += more->enclosed;
    sums->covered += more->covered;
    sums->midpoint_squares += more->midpoint_squares;
    sums->endpoint_squares += more->endpoint_squares;
    sums->widths += more->widths;
    sums->target_widths += more->target_widths;
    sums->parameter_widths += more->parameter_widths;
    sums->overlaps += more->overlaps;
    sums->band_widths += more->band_widths;
    sums->interval_scores += more->interval_scores;
    sums->squares = span_add(sums->squares, more->squares);
    sums->interval_targets |= more->interval_targets;
}

dinn_score score_means(const score_sums *sums, size_t rows) {
    if (sums->count == 0)
        return (dinn_score){0};
    double count = (double)sums->count;
    return (dinn_score){
        .rows = rows,
        .midpoint_mse = sums->midpoint_squares / count,
        .interval_mse = span_div(sums->squares, span_point(count)),
        .mean_width = sums->widths / count,
        .targets_enclosed = (double)sums->enclosed / count,
        .mean_parameter_width = sums->parameter_widths / count,
        .interval_targets = sums->interval_targets,
        .endpoint_rmse = sqrt(sums->endpoint_squares / count),
        .overlap = sums->overlaps / count,
        .band_coverage = (double)sums->covered / count,
        .mean_band_width = sums->band_widths / count,
        .interval_score = sums->interval_scores / count,
    };
}
