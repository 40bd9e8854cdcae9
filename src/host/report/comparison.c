// The table that compares the entries, and the answer that it gives.
#include <fenv.h>
#include <string.h>

#include "interval/decimal.h"
#include "report/report.h"

typedef enum { AS_NUMBER, AS_SHARE, AS_INTERVAL } cell_kind;

static const struct {
    const char *label, *key;
    cell_kind kind;
} columns[] = {
    {"MSE", "midpoint_mse", AS_NUMBER},
    {"MSE of the mean", "mean_mse", AS_NUMBER},
    {"Interval MSE", "interval_mse", AS_INTERVAL},
    {"Enclosure's width", "mean_width", AS_NUMBER},
    {"Truth in enclosure", "targets_enclosed", AS_SHARE},
    {"Band's width", "mean_band_width", AS_NUMBER},
    {"Truth in band", "band_coverage", AS_SHARE},
    {"Band's score", "interval_score", AS_NUMBER},
    {"Truth in normal", "normal_coverage", AS_SHARE},
    {"Normal's score", "normal_score", AS_NUMBER},
};

static bool column_applies(const json_t *entries, const char *target, size_t column) {
    bool applies = false;
    for (size_t i = 0; i < json_array_size(entries); i++)
        applies = applies || json_object_get(entry_scores(json_array_get(entries, i), target),
                                             columns[column].key);
    return applies;
}

static void write_cell(FILE *to, const json_t *entry, const char *target, size_t column) {
    const json_t *value = json_object_get(entry_scores(entry, target), columns[column].key);
    char lower[DECIMAL_TEXT_SIZE], upper[DECIMAL_TEXT_SIZE] = "∞";
    double x = number_in_json(value);
    if (value && columns[column].kind == AS_INTERVAL) {
        decimal_write(lower, fmax(ITEM(value, 0), 0), 3, FE_DOWNWARD);
        if (!isnan(ITEM(value, 1)))
            decimal_write(upper, ITEM(value, 1), 3, FE_UPWARD);
        put_element(to, "td", "[%s, %s]", lower, upper);
    } else if (isnan(x)) {
        put_element(to, "td", "%s", value ? "∞" : "");
    } else if (strcmp(columns[column].key, "band_coverage") == 0) {
        fprintf(to, "<td>%.1f%%<small>of %g%%</small></td>\n", 100 * x,
                100 * MEMBER(json_object_get(entry, "band"), "rate"));
    } else {
        put_element(to, "td", columns[column].kind == AS_SHARE ? "%.1f%%" : "%.3g",
                    columns[column].kind == AS_SHARE ? 100 * x : x);
    }
}

static bool blew_up(const json_t *entry) {
    return MEMBER(entry, "folds_blown_up") > 0 ||
           json_is_true(json_object_get(json_object_get(entry, "curve"), "blew_up"));
}

static void write_row(FILE *to, const json_t *entries, const json_t *entry, const char *target) {
    fputs("<tr><th scope='row'>", to);
    put_text(to, "%s", member_text(entry, "name"));
    put_element(to, "small", "%s", member_text(entry, "scored_on"));
    if (blew_up(entry))
        put_element(to, "small class='warning'",
                    json_object_get(entry, "folds") ? "blew up in %.0f folds" : "blew up",
                    MEMBER(entry, "folds_blown_up"));
    if (MEMBER(entry, "folds_with_no_band") > 0)
        put_element(to, "small class='warning'", "no band in %.0f folds",
                    MEMBER(entry, "folds_with_no_band"));
    fputs("</th>", to);
    for (size_t column = 0; column < COUNT_OF(columns); column++) {
        if (column_applies(entries, target, column))
            write_cell(to, entry, target, column);
    }
    fputs("</tr>\n", to);
}

// Tolerances that move a prediction by much less than its error hardly matter to a decision; those
// that move it more decide it.
static void write_answer(FILE *to, const json_t *entry, const char *target) {
    const json_t *scores = entry_scores(entry, target);
    double error = sqrt(MEMBER(scores, "midpoint_mse")),
           reach = MEMBER(scores, "mean_input_width") / 2,
           share = error > 0 || isnan(reach) ? reach / error : -1;
    put_element(to, "p", "%s predicts %s with a typical error (RMSE) of %.3g. %s",
                member_text(entry, "name"), target, error,
                isnan(reach)
                    ? "Some of its bounds are infinite, so they say nothing of the tolerances."
                : 0 <= share && share < 0.001
                    ? "The inputs have no tolerance that matters, so an enclosure adds little here."
                    : "");
    if (share >= 0.001)
        put_element(
            to, "p",
            "By its bounds, the inputs' tolerances can move a prediction by ±%.2g on average, "
            "which is %.0f%% of that error. %s",
            reach, 100 * share,
            share < 0.25 ? "So most of the error has other causes. Use the band for the true "
                           "value, and the enclosure to prove how little the tolerances matter."
            : share < 1 ? "So both matter: the enclosure proves the tolerances' part, and the band "
                          "covers the rest."
                        : "So the tolerances can matter more than the model's own error, and a "
                          "prediction without its enclosure would look more certain than it is.");
}

void write_comparison(FILE *to, const json_t *entries, const char *target) {
    const json_t *first = nullptr, *best = nullptr;
    bool same_rows = true;
    fputs("<div class='wide'><table><thead><tr><th>Model</th>", to);
    for (size_t column = 0; column < COUNT_OF(columns); column++) {
        if (column_applies(entries, target, column))
            put_element(to, "th", "%s", columns[column].label);
    }
    fputs("</tr></thead><tbody>\n", to);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (!entry_scores(entry, target))
            continue;
        write_row(to, entries, entry, target);
        first = first ? first : entry;
        same_rows = same_rows && (strcmp(member_text(first, "scored_rows"),
                                         member_text(entry, "scored_rows")) == 0);
        if (!blew_up(entry) &&
            MEMBER(entry_scores(entry, target), "midpoint_mse") <
                fmin(MEMBER(entry_scores(best, target), "midpoint_mse"), INFINITY))
            best = entry;
    }
    fputs("</tbody></table></div>\n", to);
    if (!same_rows)
        put_element(to, "p class='warning'",
                    "These were scored on different rows, so they do not compare fairly. dinn cv "
                    "scores every recipe on the same folds.");
    if (best)
        write_answer(to, best, target);
}
