#include "bounds/band.h"

#include <string.h>

// With discrete data many rows lie just on the band's edge, and another backend's or precision's
// rounding of the prediction must not move them out. This is a share of the target's scale.
constexpr double ROUNDING_MARGIN = 1e-4;

dinn_status band_inputs(span **inputs, arena *memory, const dinn_model *model, const span *features,
                        const double *mid, size_t rows) {
    size_t count = model->input.count, all = count + model->output.count;
    RESERVE(memory, *inputs, rows * all);
    for (span *to = *inputs; to < *inputs + rows * all;) {
        for (size_t i = 0; i < count; i++)
            *to++ = span_point(span_middle(*features++));
        for (size_t i = count; i < all; i++, mid++)
            *to++ = span_point(isnan(*mid) ? 0 : *mid);
    }
    return DINN_OK;
}

predictor band_predictor(const predictor *p) {
    return p->shape ? *p->shape : (predictor){p->backend, p->model->band.shape, {DINN_FLOAT64}};
}

dinn_status band_shapes(band_shape *out, const predictor *p, const span *features,
                        const double *mid, size_t rows) {
    SCRATCH(memory);
    predictor of_shape = band_predictor(p);
    const model_band *band = &p->model->band;
    size_t targets = p->model->output.count;
    span *inputs;
    double *distances; // of the target's lower end below `mid`, and of its upper end above
    TRY(band_inputs(&inputs, &memory, p->model, features, mid, rows));
    TAKE(&memory, distances, 2 * rows * targets);
    TRY(midpoint_outputs(distances, &of_shape, inputs, rows));
    for (size_t at = 0; at < rows * targets; at++) {
        double below = distances[2 * at], above = distances[2 * at + 1];
        out[at] = (band_shape){mid[at] + (above - below) / 2,
                               fmax((above + below) / 2, 0) + band->least_reach[at % targets]};
    }
    return DINN_OK;
}

// Narrows a row's features to the most uncertain that calibration saw. False if that changes none.
static bool cap_radii(span *capped, const dinn_model *model, const span *row) {
    bool changed = false;
    for (size_t i = 0; i < model->input.count; i++) {
        double middle = span_middle(row[i]);
        double limit =
            least_of(model->band.radius_limit[i], model->band.relative_limit[i] * fabs(middle));
        double noise = 1e-9 * (fabs(middle) + fabs(model->input.scale[i]));
        bool beyond = span_width(row[i]) / 2 > limit + noise;
        capped[i] = beyond ? (span){middle - limit, middle + limit} : row[i];
        changed = changed || beyond;
    }
    return changed;
}

predictor band_widener(const predictor *p) {
    return (predictor){p->backend, p->model, {p->options.precision, .real_arithmetic = true}};
}

// The calibrated band allows for the uncertainty that calibration saw. Any more can move the
// model's output by as much as it moves the enclosure's ends.
static dinn_status widen(arena *memory, span *bands, const predictor *p, const span *features,
                         size_t rows) {
    size_t inputs = p->model->input.count, targets = p->model->output.count, count = 0, *which;
    span *pairs, *bounds; // each row as it is, and then capped
    TAKE(memory, which, rows);
    RESERVE(memory, pairs, 2 * rows * inputs);
    for (size_t row = 0; row < rows; row++) {
        span *pair =
            memcpy(pairs + 2 * count * inputs, features + row * inputs, inputs * sizeof *pair);
        if (cap_radii(pair + inputs, p->model, pair))
            which[count++] = row;
    }
    if (count == 0)
        return DINN_OK;
    predictor plain = p->widener ? *p->widener : band_widener(p);
    TAKE(memory, bounds, 2 * count * targets);
    TRY(enclose_rows((enclosures){bounds}, &plain, pairs, 2 * count));
    for (size_t at = 0; at < count * targets; at++) {
        span *band = &bands[which[at / targets] * targets + at % targets];
        const span *whole = &bounds[at / targets * 2 * targets + at % targets],
                   *capped = whole + targets;
        band->lower -= fmax(capped->lower - whole->lower, 0);
        band->upper += fmax(whole->upper - capped->upper, 0);
    }
    return DINN_OK;
}

dinn_status band_predict(span *out, const predictor *p, const span *features, const double *mid,
                         size_t rows) {
    SCRATCH(memory);
    size_t targets = p->model->output.count;
    band_shape *shapes;
    TAKE(&memory, shapes, rows * targets);
    TRY(band_shapes(shapes, p, features, mid, rows));
    for (size_t at = 0; at < rows * targets; at++) {
        double reach = p->model->band.factor[at % targets] * shapes[at].reach +
                       ROUNDING_MARGIN * fabs(p->model->output.scale[at % targets]);
        out[at] = (span){shapes[at].centre - reach, shapes[at].centre + reach};
    }
    return widen(&memory, out, p, features, rows);
}
