#include "bounds/affine.h"

#include <stdlib.h>

#include "base/util.h"
#include "model/allowance.h"
#include "model/stem_pass.h"

enum {
    // Beyond this many multiplications a box, the narrowest inputs go without symbols.
    MOST_WORK = 100000000,
    // The coefficients of a pass should stay in a processor's cache.
    PASS_COEFFICIENTS = 1 << 18,
    LEAST_ROWS = 8,
    // Real coefficients save two products a symbol, and cost three.
    LEAST_SYMBOLS_FOR_REAL = 3,
};
// An input narrower than this share of its size is as good as exact.
constexpr double LEAST_RADIUS = 1e-6;

typedef struct {
    size_t column;
    double radius;
} candidate;

static int widest_first(const void *a, const void *b) {
    const candidate *x = a, *y = b;
    if (x->radius != y->radius)
        return x->radius < y->radius ? 1 : -1;
    return x->column < y->column ? -1 : 1;
}

// An element-wise operation counts as several multiplications.
static size_t work_of_a_pass(const network *net) {
    const dinn_model *model = net->model;
    return !net->stem
               ? model->weight_count
               : model->weight_count + (size_t)stem_work(&model->stem) + 4 * net->stem->c.units;
}

static size_t work_per_symbol(const network *net) {
    return work_of_a_pass(net) -
           (net->stem ? 0 : (net->model->input.count - 1) * net->model->layers[0].outputs);
}

size_t affine_work(const affine *f) {
    return f->symbols * work_per_symbol(f->net) + 3 * work_of_a_pass(f->net);
}

// A stem treats its inputs much alike, with symbols or without.
dinn_status affine_influence(double **influence, const affine *f) {
    const dinn_model *model = f->net->model;
    TAKE(&f->pool->host, *influence, model->input.count);
    for (size_t i = 0; f->net->stem && i < model->input.count; i++)
        (*influence)[i] = 1;
    for (const size_t *i = f->columns; !f->net->stem && i < f->columns + f->symbols; i++) {
        for (size_t unit = 0; unit < model->layers[0].outputs; unit++)
            (*influence)[*i] += fabs(model->parameters[unit * model->input.count + *i]);
    }
    return DINN_OK;
}

static dinn_status choose_symbols(affine *f, const span *boxes, size_t count) {
    size_t inputs = f->net->model->input.count;
    SCRATCH(memory);
    candidate *all;
    TAKE(&memory, all, inputs);
    for (size_t i = 0; i < inputs; i++)
        all[i].column = i;
    for (const span *x = boxes; x < boxes + count * inputs;) {
        for (candidate *c = all; c < all + inputs; c++, x++) {
            double radius = span_width(*x) / 2;
            c->radius += radius > LEAST_RADIUS * (1 + span_magnitude(*x)) ? radius : 0;
        }
    }
    qsort(all, inputs, sizeof *all, widest_first);
    size_t most = size_min(inputs, size_max(MOST_WORK / work_per_symbol(f->net), 1));
    // Symbols for a small part of an image would cost much, and narrow little.
    if (f->net->stem && 2 * most < inputs && all[2 * most].radius > 0)
        most = 0;
    for (f->symbols = 0; f->symbols < most && all[f->symbols].radius > 0; f->symbols++)
        f->columns[f->symbols] = all[f->symbols].column;
    return DINN_OK;
}

static tensor matrix(const affine *f, tensor_form form, size_t rows, size_t columns) {
    return pool_matrix(f->pool, f->net->parameters.precision, form, rows, columns);
}

// See real_forms.h.
static tensor_form form_of_coefficients(const affine *f) {
    const network *net = f->net;
    return net->backend->ops->on_host && net->product == DINN_PRODUCT_FAST && !net->stem &&
                   f->symbols >= LEAST_SYMBOLS_FOR_REAL
               ? FORM_REAL
               : FORM_ENDS;
}

static dinn_status allocate(affine *f) {
    const dinn_model *model = f->net->model;
    size_t rows = f->capacity, widest = size_max(model_widest_layer(model), model->input.count);
    TAKE(&f->pool->host, f->layers, model->layer_count);
    TAKE(&f->pool->host, f->staged, rows * size_max(model->input.count, model->output.count));
    TAKE(&f->pool->host, f->outputs, rows * model->output.count);
    for (size_t i = 0; i < model->layer_count; i++) {
        size_t units = model->layers[i].outputs;
        f->layers[i] =
            (relaxation){matrix(f, FORM_REAL, rows, units), matrix(f, FORM_ENDS, rows, units),
                         matrix(f, FORM_ENDS, rows, units), matrix(f, FORM_ENDS, rows, units)};
    }
    // The inputs are their own relaxation, with a slope of 1 and no offset.
    tensor unit =
        pool_intervals(f->pool, f->net->parameters.precision, 1, 2, (span[]){{1, 1}, {0, 0}});
    f->input = (relaxation){tensor_matrix(unit, 0, 1, 1), tensor_matrix(unit, 1, 1, 1),
                            matrix(f, FORM_ENDS, rows, model->input.count),
                            matrix(f, FORM_ENDS, rows, model->input.count)};
    for (size_t i = 0; i < 2; i++) {
        f->centres[i] = matrix(f, FORM_ENDS, rows, widest);
        f->coefficients[i] =
            matrix(f, form_of_coefficients(f), f->symbols * rows, model_widest_layer(model));
    }
    f->radii = matrix(f, FORM_ENDS, f->symbols, rows);
    f->z = matrix(f, FORM_ENDS, rows, widest);
    f->spread = matrix(f, FORM_ENDS, rows, widest);
    f->total = matrix(f, FORM_ENDS, rows, 1);
    f->sum = matrix(f, FORM_ENDS, rows, 1);
    f->first_weights = matrix(f, form_of_coefficients(f), f->symbols, model->layers[0].outputs);
    return f->net->stem ? stem_forms_open(&f->stem, f->pool, f->net, rows, f->symbols)
                        : f->pool->status;
}

static bool has_real_forms(const affine *f) { return f->coefficients->form == FORM_REAL; }

// What multiplies the coefficients.
static tensor weights_of(const affine *f, size_t i) {
    return tensor_transposed(
        layer_weights(f->net, has_real_forms(f) ? f->real.midpoints : f->net->parameters, i));
}

static void copy_first_weights(const affine *f) {
    const network *net = f->net;
    tensor by_input = weights_of(f, 0);
    for (size_t s = 0; !net->stem && s < f->symbols; s++)
        RUN_MAP(net->backend, MAP_COPY, {tensor_slice(f->first_weights, ROW, s, 1)},
                {tensor_slice(by_input, ROW, f->columns[s], 1)});
}

dinn_status affine_open(affine *f, tensor_pool *pool, const network *net, const span *boxes,
                        size_t count, size_t most_rows, bool allowance) {
    *f = (affine){pool, net};
    TAKE(&pool->host, f->columns, net->model->input.count);
    TRY(choose_symbols(f, boxes, count));
    f->most_symbols = f->symbols;
    size_t per_row = (f->symbols + 1) * model_widest_layer(net->model);
    f->capacity = size_min(most_rows, size_max(PASS_COEFFICIENTS / per_row, LEAST_ROWS));
    if (net->stem) {
        const circuit *c = &net->stem->c;
        double copies =
            (double)f->symbols + (double)c->units / (double)(c->slots + c->most_gathered);
        f->capacity = size_max(stem_rows(net, f->capacity, copies / 2),
                               size_min(most_rows, 2)); // `tight` takes both ends at once
    }
    TRY(allocate(f));
    TRY(layer_constants(&f->constants, pool, net, allowance));
    if (has_real_forms(f))
        TRY(real_forms_open(&f->real, pool, net, f->capacity));
    copy_first_weights(f);
    return DINN_OK;
}

dinn_status affine_reuse(bool *fits, affine *f, const span *boxes, size_t count) {
    TRY(choose_symbols(f, boxes, count));
    // The boxes must fall into the passes that they would in a new one, so as to give its bits.
    bool has_room =
        f->symbols == f->most_symbols || (f->symbols < f->most_symbols && count <= f->capacity);
    if ((*fits = has_room && form_of_coefficients(f) == f->coefficients->form))
        copy_first_weights(f);
    return DINN_OK;
}

dinn_status linear_bounds_take(linear_bounds *out, arena *memory, size_t boxes, size_t inputs) {
    TAKE(memory, out->range, boxes);
    TAKE(memory, out->constant, boxes);
    TAKE(memory, out->slopes, boxes * inputs);
    return DINN_OK;
}

// This pass's rows of a matrix with that many columns.
static tensor part(const affine *f, tensor t, size_t columns) {
    return tensor_matrix(t, 0, f->rows, columns);
}

static relaxation relaxation_of(const affine *f, const relaxation *r, size_t units) {
    tensor a = part(f, r->a, units);
    if (r == &f->input)
        return (relaxation){tensor_broadcast(r->slope, a), tensor_broadcast(r->offsets, a), a,
                            part(f, r->weight, units)};
    return (relaxation){part(f, r->slope, units), part(f, r->offsets, units), a,
                        part(f, r->weight, units)};
}

// A batch for each symbol.
static tensor coefficients_of(const affine *f, size_t layer_index) {
    tensor t =
        part(f, f->coefficients[layer_index % 2], f->net->model->layers[layer_index].outputs);
    t.stride[BATCH] = tensor_count(t);
    t.shape[BATCH] = f->symbols;
    return t;
}

static tensor stacked(tensor t) {
    return tensor_matrix(t, 0, t.shape[BATCH] * t.shape[ROW], t.shape[COLUMN]);
}

// An input with a symbol is its middle plus the symbol times a radius. Any other, and one that is
// unbounded, stays whole in the centre.
static dinn_status load_inputs(affine *f, const span *boxes) {
    size_t inputs = f->net->model->input.count;
    pool_write(f->pool, part(f, f->input.a, inputs), boxes);
    for (size_t s = 0; s < f->symbols; s++) {
        for (size_t row = 0; row < f->rows; row++)
            f->staged[s * f->rows + row] = boxes[row * inputs + f->columns[s]];
    }
    span_take_radii(f->staged, f->symbols * f->rows);
    if (f->symbols)
        pool_write(f->pool, tensor_matrix(f->radii, 0, f->symbols, f->rows), f->staged);
    if (has_real_forms(f)) { // the inputs' own spreads are their radii
        tensor spread = part(f, f->spread, inputs),
               radii = tensor_matrix(f->radii, 0, f->symbols, f->rows);
        RUN_MAP(f->net->backend, MAP_COPY, {spread}, {tensor_broadcast(f->input.offsets, spread)});
        for (size_t s = 0; s < f->symbols; s++)
            f->net->backend->ops->convert(
                f->net->backend, tensor_slice(tensor_transposed(spread), ROW, f->columns[s], 1),
                tensor_slice(radii, ROW, s, 1));
    }
    for (size_t row = 0; row < f->rows; row++) {
        span *centre = f->staged + row * inputs;
        for (size_t i = 0; i < inputs; i++)
            centre[i] = boxes[row * inputs + i];
        for (const size_t *i = f->columns; i < f->columns + f->symbols; i++) {
            if (isfinite(span_magnitude(centre[*i])))
                centre[*i] = span_point(span_middle(centre[*i]));
        }
    }
    return pool_write(f->pool, part(f, f->centres[1], inputs), f->staged);
}

// Each symbol's radius times its input's weights.
static void first_coefficients(const affine *f) {
    tensor coefficients = coefficients_of(f, 0), weights = f->first_weights;
    tensor radii = has_real_forms(f) ? tensor_plane(f->radii, 1) : f->radii;
    radii.stride[BATCH] = f->rows;
    radii.stride[ROW] = 1;
    radii.stride[COLUMN] = weights.stride[ROW] = 0;
    weights.stride[BATCH] = coefficients.shape[COLUMN];
    for (int axis = 0; axis < AXES; axis++)
        radii.shape[axis] = weights.shape[axis] = coefficients.shape[axis];
    RUN_MAP(f->net->backend, has_real_forms(f) ? MAP_PLAIN_MUL : MAP_MUL, {coefficients},
            {radii, weights});
}

// The form of layer i's pre-activation, and what it has in common with the box in z.
static void propagate_form(const affine *f, size_t i, tensor centre, tensor z) {
    const network *net = f->net;
    const layer *l = &net->model->layers[i];
    tensor coefficients = coefficients_of(f, i), spread = part(f, f->spread, l->outputs);
    bool from_stem = i == 0 && net->stem, from_inputs = i == 0 && !net->stem;
    dense_forward(net, i, centre,
                  from_stem ? stem_forms_output(&f->stem, f->stem.centres)
                            : part(f, f->centres[(i + 1) % 2], l->inputs));
    if (from_inputs)
        first_coefficients(f);
    else
        RUN_PRODUCT(net->backend, stacked(coefficients),
                    from_stem ? stem_forms_output(&f->stem, f->stem.coefficients)
                              : stacked(coefficients_of(f, i - 1)),
                    weights_of(f, i), .kind = net->product);
    if (from_inputs && !has_real_forms(f))
        return; // the first layer's box is exact
    if (has_real_forms(f))
        real_forms_add_errors(&f->real, i, centre, part(f, f->spread, l->inputs),
                              from_inputs
                                  ? tensor_broadcast(f->input.slope, part(f, f->z, l->inputs))
                                  : part(f, f->layers[i - 1].slope, l->inputs));
    net->backend->ops->reduce(net->backend, spread, coefficients, BATCH, MAP_ADD_SIZES);
    if (has_real_forms(f)) // they may have overflowed
        RUN_MAP(net->backend, MAP_FROM_REAL, {spread}, {tensor_plane(spread, 1)});
    RUN_MAP(net->backend, MAP_MEET, {z}, {centre, spread, z});
}

// The layers whose forms are of use. A linear output needs no relaxation, and the backward pass
// bounds it no less tightly, short of overflow; nor is a form of any use where the box is exact.
static size_t layers_with_forms(const affine *f) {
    const dinn_model *model = f->net->model;
    size_t count = model->layer_count;
    count -= !f->narrows_outputs && model->layers[count - 1].activation == ACTIVATION_IDENTITY;
    return f->symbols && count > !f->net->stem ? count : 0;
}

dinn_status affine_forward(affine *f, const span *boxes, size_t rows) {
    const network *net = f->net;
    const dinn_model *model = net->model;
    f->rows = rows;
    TRY(load_inputs(f, boxes));
    tensor a = part(f, f->input.a, model->input.count);
    size_t formed = layers_with_forms(f);
    if (net->stem) {
        stem_forms_forward(&f->stem, a, part(f, f->centres[1], model->input.count),
                           tensor_matrix(f->radii, 0, f->symbols, rows), f->columns, f->symbols);
        a = stem_forms_output(&f->stem, f->stem.boxes);
    }
    for (size_t i = 0; i < model->layer_count; i++) {
        size_t units = model->layers[i].outputs;
        activation_info info = activations[model->layers[i].activation];
        relaxation r = relaxation_of(f, &f->layers[i], units);
        tensor z = part(f, f->z, units), centre = part(f, f->centres[i % 2], units);
        tensor constants = tensor_slice(f->constants, ROW, i, 1),
               coefficients = coefficients_of(f, i);
        dense_forward(net, i, z, a);
        if (i < formed)
            propagate_form(f, i, centre, z);
        RUN_MAP(net->backend, info.chord, {r.slope}, {tensor_plane(z, 0), tensor_plane(z, 1)},
                tensor_slice(constants, COLUMN, LAYER_LEAK, 1));
        RUN_MAP(net->backend, info.relax, {r.offsets, r.a}, {z, r.slope}, constants);
        a = r.a;
        if (i + 1 >= formed)
            continue;
        RUN_MAP(net->backend, MAP_MULADD, {centre}, {r.slope, centre, r.offsets});
        RUN_MAP(net->backend, has_real_forms(f) ? MAP_PLAIN_MUL : MAP_MUL, {coefficients},
                {tensor_broadcast(r.slope, coefficients), coefficients});
    }
    return pool_read(f->pool, f->outputs, a);
}

// total += the sum of each row of `terms`
static void add_terms(const affine *f, tensor terms) {
    dinn_backend *backend = f->net->backend;
    tensor total = part(f, f->total, 1), sum = part(f, f->sum, 1);
    backend->ops->reduce(backend, sum, terms, COLUMN, MAP_ADD);
    RUN_MAP(backend, MAP_ADD, {total}, {total, sum});
}

// Turns the weights in f->z, which are on a layer's activations, into weights on its z.
static tensor substitute(const affine *f, const relaxation *whole, size_t units) {
    relaxation r = relaxation_of(f, whole, units);
    tensor terms = part(f, f->spread, units);
    RUN_MAP(f->net->backend, MAP_SUBSTITUTE, {r.weight, terms},
            {part(f, f->z, units), r.slope, r.offsets, r.a});
    add_terms(f, terms);
    return r.weight;
}

dinn_status affine_backward(linear_bounds out, affine *f, const objective *objectives,
                            size_t stride) {
    const network *net = f->net;
    const dinn_model *model = net->model;
    size_t inputs = model->input.count, outputs = model->output.count;
    tensor total = part(f, f->total, 1);
    for (size_t at = 0; at < f->rows * outputs; at++) {
        objective o = objectives[at / outputs * stride];
        f->staged[at] = span_point(at % outputs == o.output ? o.sign : 0);
    }
    TRY(pool_write(f->pool, part(f, f->z, outputs), f->staged));
    RUN_MAP(net->backend, MAP_COPY, {total}, {tensor_broadcast(f->input.offsets, total)});
    for (size_t i = model->layer_count; i-- > 0;) {
        const layer *l = &model->layers[i];
        tensor weight = substitute(f, &f->layers[i], l->outputs);
        RUN_PRODUCT(net->backend, total, weight,
                    tensor_transposed(layer_biases(net, net->parameters, i)), total, net->product);
        RUN_PRODUCT(net->backend,
                    i == 0 && net->stem ? stem_forms_output(&f->stem, f->stem.weights)
                                        : part(f, f->z, l->inputs),
                    weight, layer_weights(net, net->parameters, i), .kind = net->product);
    }
    if (net->stem) {
        stem_forms_backward(&f->stem, total);
        net->backend->ops->convert(
            net->backend, part(f, f->z, inputs),
            tensor_transposed(space_at(f->stem.weights, net->stem->c.input)));
    }
    tensor slopes = substitute(f, &f->input, inputs), terms = part(f, f->spread, inputs);
    pool_read(f->pool, out.constant, total);
    RUN_MAP(net->backend, MAP_MUL, {terms}, {slopes, part(f, f->input.a, inputs)});
    add_terms(f, terms);
    pool_read(f->pool, out.range, total);
    TRY(pool_read(f->pool, f->staged, slopes));
    for (size_t at = 0; at < f->rows * inputs; at++)
        out.slopes[at] = f->staged[at].lower; // a number times 1
    for (size_t row = 0; row < f->rows; row++) {
        objective o = objectives[row * stride];
        span forward = f->outputs[row * outputs + o.output];
        out.range[row] = span_meet(out.range[row], o.sign < 0 ? span_negated(forward) : forward);
    }
    return DINN_OK;
}
