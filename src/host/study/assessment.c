#include "study/assessment.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/util.h"
#include "bounds/band.h"

enum { DEFAULT_POINTS = 200, MOST_POINTS = 2000 };

// A target's tallies. Each of the first three has one for each rate of the ladder, and the last one
// for each feature.
enum {
    BANDED = 0,
    IN_BAND = LADDER_RATES,
    IN_NORMAL = 2 * LADDER_RATES,
    EXPLAINED = 3 * LADDER_RATES,
    INPUT_WIDTHS
};

// A point is its row and week, and then these for each target.
static const char *const point_names[] = {"true_lower", "true_upper", "mid",  "lower", "upper",
                                          "band_lower", "band_upper", "mean", "sd"};
enum { POINT_LABELS = 2 };

static size_t tally_length(const assessment *a) { return INPUT_WIDTHS + a->data->features.count; }

static size_t point_length(const assessment *a) {
    return POINT_LABELS + COUNT_OF(point_names) * a->data->targets.count;
}

dinn_status assessment_open(assessment *a, arena *memory, const dinn_data *data,
                            const dinn_study_options *options) {
    size_t targets = data->targets.count;
    *a = (assessment){data, "", .first_row = options->first_row,
                      .last_row = options->last_row ? options->last_row : SIZE_MAX,
                      .most_points = options->last_row ? MOST_POINTS : DEFAULT_POINTS};
    TAKE(memory, a->sums, targets);
    TAKE(memory, a->box_sums, targets);
    TAKE(memory, a->tallies, targets * tally_length(a));
    TAKE(memory, a->points, 2 * a->most_points * point_length(a));
    return DINN_OK;
}

typedef struct {
    assessment *a;
    predictor p;
    row_set rows;
} assessor;

static void add_point(assessment *a, const assessor *by, forecast f, examples page, size_t first,
                      size_t row) {
    if (a->point_count == a->most_points)
        return;
    size_t number = row_set_locate(by->rows, first + row) + 1, targets = a->data->targets.count;
    if (number < a->first_row || number > a->last_row)
        return;
    double *point = a->points + a->point_count++ * point_length(a);
    point[0] = (double)number;
    point[1] = page.weeks ? page.weeks[row] : NAN;
    for (size_t t = 0, at = row * targets; t < targets; t++, at++) {
        span truth = page.targets[at], bounds = f.bounds[at],
             band = f.band ? f.band[at] : MISSING_SPAN;
        double values[COUNT_OF(point_names)] = {truth.lower,
                                                truth.upper,
                                                f.mid[at],
                                                nextafter(bounds.lower, -INFINITY),
                                                nextafter(bounds.upper, INFINITY),
                                                band.lower,
                                                band.upper,
                                                f.mean ? f.mean[at] : NAN,
                                                f.mean ? f.deviation[at] : NAN};
        memcpy(point + POINT_LABELS + t * COUNT_OF(values), values, sizeof values);
    }
}

// At another rate the band would differ only in its factor.
static void tally_coverage(double *tallies, const dinn_model *model, size_t target, scored s,
                           double reach, span truth) {
    for (size_t i = 0; i < LADDER_RATES; i++) {
        double factor =
            s.band_rate > 0 ? model->band.ladder[i * model->output.count + target] : NAN;
        if (!isnan(factor)) {
            double more = (factor - model->band.factor[target]) * reach;
            tallies[BANDED + i]++;
            tallies[IN_BAND + i] +=
                s.band.lower - more <= truth.lower && truth.upper <= s.band.upper + more;
        }
        double miss = fmax(truth.upper - s.mean, s.mean - truth.lower);
        tallies[IN_NORMAL + i] +=
            s.has_moments && erf(miss / s.deviation * M_SQRT1_2) <= ladder_rates[i];
    }
}

static void tally_widths(double *tallies, const double *shares, size_t inputs, double width) {
    if (!isfinite(width + shares[0]))
        return;
    tallies[EXPLAINED]++;
    for (size_t i = 0; i < inputs; i++)
        tallies[INPUT_WIDTHS + i] += shares[i] * width;
}

// The paper's own bounds, which cost little more.
static dinn_status add_box_scores(const assessor *by, examples page) {
    SCRATCH(memory);
    dinn_model bare = *by->p.model;
    dinn_prediction found;
    bare.band = (model_band){0};
    bare.dropout = (model_dropout){0};
    predictor p = {by->p.backend, &bare, {by->p.options.precision, .method = DINN_METHOD_BOX}};
    TRY(predict_page(&found, &memory, &p, by->a->data, page));
    for (size_t at = 0; at < page.rows * found.targets; at++)
        score_add(&by->a->box_sums[at % found.targets],
                  forecast_scored(prediction_forecast(&found), &bare, at), page.targets[at]);
    return DINN_OK;
}

static dinn_status add_page(void *context, examples page, size_t first) {
    const assessor *by = context;
    assessment *a = by->a;
    const dinn_model *model = by->p.model;
    size_t targets = model->output.count, inputs = model->input.count;
    SCRATCH(memory);
    dinn_prediction found;
    band_shape *shapes;
    TRY(predict_page(&found, &memory, &by->p, a->data, page));
    forecast f = prediction_forecast(&found);
    a->method = found.method;
    TAKE(&memory, shapes, page.rows * targets);
    if (f.band)
        TRY(band_shapes(shapes, &by->p, page.features, f.mid, page.rows));
    for (size_t at = 0; at < page.rows * targets; at++) {
        scored s = forecast_scored(f, model, at);
        double *tallies = a->tallies + at % targets * tally_length(a);
        score_add(&a->sums[at % targets], s, page.targets[at]);
        tally_coverage(tallies, model, at % targets, s, shapes[at].reach, page.targets[at]);
        if (f.shares)
            tally_widths(tallies, f.shares + at * inputs, inputs, span_width(s.bounds));
    }
    for (size_t row = 0; row < page.rows; row++) {
        add_point(a, by, f, page, first, row);
        a->digest += hash_bytes(0, page.targets + row * targets, targets * sizeof(span));
    }
    return model->process || chosen_method(&by->p) == DINN_METHOD_BOX ? DINN_OK
                                                                      : add_box_scores(by, page);
}

dinn_status assessment_add(assessment *a, const predictor *p, row_set rows) {
    assessor by = {a, *p, rows};
    by.p.options.explain = !p->model->classifies;
    TRY(prediction_check(&by.p, a->data));
    return row_set_visit(rows, WITH_EVERYTHING, add_page, &by);
}

void assessment_merge(assessment *a, const assessment *more) {
    size_t length = point_length(a), count = a->point_count + more->point_count;
    a->method = more->method;
    a->digest += more->digest;
    for (size_t t = 0; t < a->data->targets.count; t++) {
        score_merge(&a->sums[t], &more->sums[t]);
        score_merge(&a->box_sums[t], &more->box_sums[t]);
    }
    for (size_t i = 0; i < a->data->targets.count * tally_length(a); i++)
        a->tallies[i] += more->tallies[i];
    memcpy(a->points + a->point_count * length, more->points,
           more->point_count * length * sizeof(double));
    qsort(a->points, count, length * sizeof(double), compare_doubles);
    a->point_count = size_min(count, a->most_points);
}

dinn_status assessment_write_scores(json_t *result, const assessment *a) {
    SCRATCH(memory);
    const column_set *targets = &a->data->targets;
    dinn_score *scores;
    TAKE(&memory, scores, targets->count + 1);
    for (int box = 0; box <= (a->box_sums->count > 0); box++) {
        score_all(scores, box ? a->box_sums : a->sums, targets->count);
        json_object_set_new(result, box ? "box_scores" : "scores",
                            scores_json(scores, targets->names, targets->count));
    }
    return DINN_OK;
}

// `counts` has one for each sum or, with a stride of 0, one for all.
static json_t *means_json(const double *sums, size_t length, const double *counts, size_t stride) {
    json_t *list = json_array();
    for (size_t i = 0; i < length; i++)
        json_array_append_new(list, number_json(sums[i] / counts[i * stride]));
    return list;
}

static json_t *target_json(const assessment *a, size_t target) {
    const double *tallies = a->tallies + target * tally_length(a);
    double normal = (double)a->sums[target].normal.count;
    json_t *drawn = json_object();
    for (size_t i = 0; i < COUNT_OF(point_names); i++)
        json_object_set_new(
            drawn, point_names[i],
            numbers_json(a->points + POINT_LABELS + target * COUNT_OF(point_names) + i,
                         a->point_count, point_length(a)));
    return json_pack(
        "{ss so s{so so so} so}", "name", a->data->targets.names[target], "input_widths",
        means_json(tallies + INPUT_WIDTHS, a->data->features.count, tallies + EXPLAINED, 0),
        "coverage", "rates", numbers_json(ladder_rates, LADDER_RATES, 1), "band",
        means_json(tallies + IN_BAND, LADDER_RATES, tallies + BANDED, 1), "normal",
        means_json(tallies + IN_NORMAL, LADDER_RATES, &normal, 0), "drawn", drawn);
}

dinn_status assessment_write(json_t *result, const assessment *a) {
    const dinn_data *data = a->data;
    TRY(assessment_write_scores(result, a));
    json_t *targets = json_array();
    for (size_t t = 0; t < data->targets.count; t++)
        json_array_append_new(targets, target_json(a, t));
    json_auto_t *more =
        json_pack("{ss so so so s{so so so}}", "method", a->method, "scored_rows",
                  json_sprintf("%016" PRIx64, a->digest), "features",
                  names_json(data->features.names, data->features.count), "targets", targets,
                  "drawn", "row", numbers_json(a->points, a->point_count, point_length(a)), "week",
                  numbers_json(a->points + 1, a->point_count, point_length(a)), "monday",
                  number_json(data->knows_monday ? (double)data->monday : NAN));
    return json_object_update(result, more) == 0 ? DINN_OK : OUT_OF_MEMORY();
}
