// The `settle` stage: carries each training row's affine forms to the normal equations, chooses k
// and lambda, and rebuilds the end of the model.
#include "train/settle/settle.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "bounds/affine.h"
#include "model/scaler.h"
#include "train/settle/normal_equations.h"

enum { PASS_ROWS = 256 };
constexpr double LEAST_LAMBDA = 0.001;
// Above this, the enclosure of the correction grows quickly.
constexpr double MOST_CONTRACTION = 0.25;
// Below this, lambda holds the correction so near 0 that enclosing it says little.
constexpr double LEAST_SHARE = 0.5;

typedef struct {
    const training_run *run;
    const stage_settings *stage;
    tensor_pool pool;
    directions p;
    dinn_model *projected; // the model's outputs, and then p
    network net;
    affine pass;
    linear_bounds found;
    size_t k; // the directions of the pass over the rows that is under way
    bool is_first;
    row_form *forms; // of a pass: rows x projected outputs
    equations e;
    solution *solutions;
} settlement;

// A copy of the model whose last layer also gives k directions and which, if `joined`, has one more
// layer, of zeros.
static dinn_status extend(dinn_model **out, const dinn_model *model, const directions *p, size_t k,
                          bool joined) {
    size_t count = model->layer_count, targets = model->output.count;
    KEEP(*out, calloc(1, sizeof **out));
    dinn_model *m = *out;
    TRY(model_derive(m, model, targets + k, joined ? targets : 0));
    const layer *last = &m->layers[count - 1];
    for (size_t j = 0; j < k; j++) {
        const double *v = p->vectors + j * p->length;
        memcpy(m->parameters + last->weights + (targets + j) * last->inputs, v,
               last->inputs * sizeof *v);
        m->parameters[last->biases + targets + j] = v[last->inputs];
    }
    return DINN_OK;
}

static dinn_status to_network(span *values, size_t rows, const settlement *s,
                              const scaling *columns) {
    return scale_rows(values, rows, s->run->backend, columns, nullptr, scaler_to_network);
}

// All of it rests on IEEE 754 alone. A sample decides which inputs get symbols; the others are
// carried as intervals.
static dinn_status open_forms(settlement *s) {
    const training_run *run = s->run;
    const dinn_model *model = run->model;
    size_t rows = run->training.count, inputs = model->input.count;
    SCRATCH(scratch);
    examples sample;
    TRY(row_set_sample(&sample, &scratch, run->training,
                       row_set_page_rows(run->training, WITH_VALUES)));
    TRY(to_network(sample.features, sample.rows, s, &model->input));
    TRY(extend(&s->projected, model, &s->p, s->p.count, false));
    TRY(network_open(&s->net, &s->pool, s->projected, DINN_FLOAT64, FORM_ENDS,
                     run->backend->probed[DINN_FLOAT64] ? DINN_PRODUCT_EXACT
                                                        : run->recipe->product));
    TRY(affine_open(&s->pass, &s->pool, &s->net, sample.features, sample.rows,
                    size_min(rows, PASS_ROWS), false));
    TRY(linear_bounds_take(&s->found, &s->pool.host, s->pass.capacity,
                           s->pass.net->model->input.count));
    size_t count = s->pass.capacity * s->projected->output.count;
    span *coefficients;
    TAKE(&s->pool.host, s->forms, count);
    TAKE(&s->pool.host, coefficients, count * inputs);
    for (size_t i = 0; i < count; i++)
        s->forms[i].coefficients = coefficients + i * inputs;
    TAKE(&s->pool.host, s->solutions, model->output.count);
    s->e = (equations){&s->p, rows, s->pass.symbols};
    return DINN_OK;
}

// An input that has a symbol is its middle plus the symbol times a radius.
static void make_form(row_form *form, const affine *pass, span constant, const double *slopes,
                      const span *box) {
    size_t inputs = pass->net->model->input.count;
    span *x = memcpy(pass->staged, box, inputs * sizeof *x);
    for (size_t s = 0; s < pass->symbols; s++) {
        size_t i = pass->columns[s];
        x[i] = span_point(span_middle(box[i]));
        form->coefficients[s] =
            span_mul(span_point(slopes[i]), span_point(span_reach(box[i], x[i].lower)));
    }
    form->centre = constant;
    for (size_t i = 0; i < inputs; i++)
        form->centre = span_add(form->centre, span_mul(span_point(slopes[i]), x[i]));
}

static dinn_status add_page(void *context, examples page, size_t unused) {
    settlement *s = context;
    const dinn_model *model = s->run->model;
    size_t inputs = model->input.count, targets = model->output.count;
    size_t rows = page.rows, stride = s->projected->output.count, k = s->k;
    linear_bounds found = s->found;
    TRY(to_network(page.features, rows, s, &model->input));
    TRY(to_network(page.targets, rows, s, &model->output));
    for (size_t first = 0; first < rows; first += s->pass.capacity) {
        const span *boxes = page.features + first * inputs;
        TRY(affine_forward(&s->pass, boxes, size_min(s->pass.capacity, rows - first)));
        for (size_t output = 0; output < targets + k; output++) {
            TRY(affine_backward(found, &s->pass, &(objective){output, 1}, 0));
            for (size_t row = 0; row < s->pass.rows; row++)
                make_form(&s->forms[row * stride + output], &s->pass, found.constant[row],
                          found.slopes + row * inputs, boxes + row * inputs);
        }
        for (size_t row = 0; row < s->pass.rows; row++) {
            row_form *f = s->forms + row * stride, *p = f + targets;
            if (s->is_first)
                equations_add_moments(&s->e, p);
            for (size_t t = 0; t < targets; t++) {
                f[t].centre = span_sub(f[t].centre, page.targets[(first + row) * targets + t]);
                solution_add_row(&s->solutions[t], &s->e, k, p, f[t]);
            }
        }
    }
    return DINN_OK;
}

// Adds every row to the residuals of the first k directions, and in the first pass to the moments.
// Each rank takes some of the rows.
static dinn_status add_rows(settlement *s, size_t k, bool is_first) {
    const dinn_team *team = &s->run->options.team;
    row_set rows = s->run->training;
    s->k = k;
    s->is_first = is_first;
    TRY(row_set_visit_range(rows, team_own_part(team, rows.count), WITH_VALUES, add_page, s));
    for (size_t i = 0; is_first && i < k; i++)
        TRY(team_add_spans(team, s->e.moments[i], k));
    for (size_t t = 0; t < s->run->model->output.count; t++)
        TRY(team_add_spans(team, s->solutions[t].residual, k));
    return DINN_OK;
}

static bool is_meaningful(const settlement *s) {
    double most = isnan(s->stage->lambda) ? MOST_CONTRACTION : 0.99;
    return s->e.contraction <= most && s->e.share >= LEAST_SHARE;
}

// The most directions that give a meaningful claim, each with the least lambda that contracts.
// Lambda is never chosen for narrowness, which it would buy by refitting nothing.
static void choose(settlement *s) {
    bool fixed = !isnan(s->stage->lambda);
    for (size_t k = s->p.count; k > 0; k = s->stage->directions ? 0 : k - 1) {
        equations_choose(&s->e, k, fixed ? s->stage->lambda : LEAST_LAMBDA);
        while (!fixed && s->e.share >= LEAST_SHARE && !(s->e.contraction <= MOST_CONTRACTION))
            equations_choose(&s->e, k, 2 * s->e.lambda);
        if (is_meaningful(s))
            return;
    }
}

// The new last layer adds z.p to each output.
static dinn_status rebuild(dinn_model **joined, settlement *s) {
    dinn_model *model = s->run->model;
    size_t targets = model->output.count;
    TRY(extend(joined, model, &s->p, s->e.k, true));
    const layer *last = &(*joined)->layers[model->layer_count];
    for (size_t t = 0; t < targets; t++) {
        span z[MOST_DIRECTIONS];
        solution_enclose(z, &s->solutions[t], &s->e);
        (*joined)->parameters[last->weights + t * last->inputs + t] = 1;
        for (size_t j = 0; j < s->e.k; j++)
            model_set_parameter(*joined, last->weights + t * last->inputs + targets + j, z[j]);
    }
    return model_take_layers(model, *joined);
}

static dinn_status solve(settlement *s, size_t index) {
    const training_run *run = s->run;
    dinn_model *model = run->model, *joined = nullptr;
    const char *kept = "kept real weights and claims Enclosure only";
    if (model->classifies)
        return run_conclude(run, index,
                            "%s: Optimum is about squared errors, and this is a classifier", kept);
    if (model->fits_ranges)
        return run_conclude(run, index, "%s: the targets are observed ranges, not errors", kept);
    if (model->layers[model->layer_count - 1].activation != ACTIVATION_IDENTITY)
        return run_conclude(run, index, "%s: the output layer is not linear", kept);
    TRY(find_directions(&s->p, &s->pool, run, s->stage->directions));
    if (s->p.count == 0)
        return run_conclude(run, index, "%s: the last hidden layer overflows", kept);
    TRY(open_forms(s));
    TRY(add_rows(s, s->p.count, true));
    choose(s);
    if (!is_meaningful(s))
        return run_conclude(run, index,
                            "%s: %s (with k = %zu and lambda %.3g, the contraction is %.2g and the "
                            "share refitted %.2g)",
                            kept,
                            s->e.contraction < MOST_CONTRACTION / 2
                                ? "lambda leaves too little of these directions to refit"
                                : "the data is too uncertain to verify a refit",
                            s->e.k, s->e.lambda, s->e.contraction, s->e.share);
    for (size_t t = 0; t < model->output.count; t++)
        solution_guess(&s->solutions[t], &s->e);
    TRY(add_rows(s, s->e.k, false));
    dinn_status status = rebuild(&joined, s);
    dinn_model_free(joined);
    TRY(status);
    model->optimum = (model_optimum){s->e.k, s->e.lambda, s->e.share, s->e.contraction};
    return run_conclude(run, index,
                        "enclosed the optimal correction: k = %zu, lambda %.3g, contraction %.2g, "
                        "share refitted %.3g",
                        s->e.k, s->e.lambda, s->e.contraction, s->e.share);
}

dinn_status settle(const training_run *run, size_t index) {
    settlement s = {run, &run->recipe->stages[index], {run->backend}};
    dinn_status status = solve(&s, index);
    dinn_model_free(s.projected);
    pool_free(&s.pool);
    return status;
}
