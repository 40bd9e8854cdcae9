#include "bounds/score.h"

static bool contains(span outer, span inner) {
    return outer.lower <= inner.lower && inner.upper <= outer.upper;
}

static void band_add(band_sums *sums, span band, double rate, span target) {
    double outside = fmax(band.lower - target.lower, 0) + fmax(target.upper - band.upper, 0);
    sums->count++;
    sums->covered += contains(band, target);
    sums->widths += span_width(band);
    sums->scores += span_width(band) + 2 / (1 - rate) * outside;
}

static void band_merge(band_sums *sums, band_sums more) {
    *sums = (band_sums){sums->count + more.count, sums->covered + more.covered,
                        sums->widths + more.widths, sums->scores + more.scores};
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
    if (p.is_class && target.lower == 1) {
        sums->members++;
        sums->right += p.is_likeliest;
        sums->certified += p.is_certain;
    }
    if (p.band_rate > 0)
        band_add(&sums->band, p.band, p.band_rate, target);
    if (p.has_moments) {
        double reach = NORMAL_QUANTILE * p.deviation;
        sums->mean_squares += pow(p.mean - span_middle(target), 2);
        sums->deviations += p.deviation;
        band_add(&sums->normal, (span){p.mean - reach, p.mean + reach}, DINN_NORMAL_RATE, target);
    }
}

void score_merge(score_sums *sums, const score_sums *more) {
    sums->count += more->count;
    sums->enclosed += more->enclosed;
    sums->members += more->members;
    sums->right += more->right;
    sums->certified += more->certified;
    sums->midpoint_squares += more->midpoint_squares;
    sums->endpoint_squares += more->endpoint_squares;
    sums->widths += more->widths;
    sums->target_widths += more->target_widths;
    sums->parameter_widths += more->parameter_widths;
    sums->overlaps += more->overlaps;
    sums->mean_squares += more->mean_squares;
    sums->deviations += more->deviations;
    band_merge(&sums->band, more->band);
    band_merge(&sums->normal, more->normal);
    sums->squares = span_add(sums->squares, more->squares);
    sums->interval_targets |= more->interval_targets;
}

dinn_score score_means(const score_sums *sums, size_t rows) {
    if (sums->count == 0)
        return (dinn_score){0};
    double count = (double)sums->count, banded = fmax((double)sums->band.count, 1);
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
        .has_band = sums->band.count > 0,
        .band_coverage = (double)sums->band.covered / banded,
        .mean_band_width = sums->band.widths / banded,
        .interval_score = sums->band.scores / banded,
        .class_rows = sums->members,
        .accuracy = (double)sums->right / fmax((double)sums->members, 1),
        .certified_accuracy = (double)sums->certified / fmax((double)sums->members, 1),
        .has_moments = sums->normal.count > 0,
        .mean_mse = sums->mean_squares / count,
        .mean_sd = sums->deviations / count,
        .normal_coverage = (double)sums->normal.covered / count,
        .normal_score = sums->normal.scores / count,
    };
}

void score_all(dinn_score *scores, const score_sums *sums, size_t targets) {
    score_sums all = {0};
    for (size_t t = 0; t < targets; t++) {
        score_merge(&all, &sums[t]);
        scores[t] = score_means(&sums[t], sums->count);
    }
    scores[targets] = score_means(&all, sums->count);
}
