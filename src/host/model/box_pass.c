#include "model/box_pass.h"

#include "base/util.h"
#include "model/stem_pass.h"

dinn_status box_tape_open(box_tape *t, tensor_pool *pool, const network *net, size_t rows) {
    const dinn_model *model = net->model;
    size_t largest = 0;
    for (size_t i = 0; i < model->layer_count; i++)
        largest = size_max(largest, model->layers[i].inputs * model->layers[i].outputs);
    t->sizes = pool_matrix(pool, net->parameters.precision, FORM_REAL, 1, model->weight_count);
    t->by_size = pool_matrix(pool, net->parameters.precision, FORM_REAL, 1, largest);
    network dense = *net;
    dense.stem = nullptr;
    TRY(tape_open(&t->stacked, pool, &dense, 2 * rows));
    TRY(tape_open(&t->radii, pool, &dense, rows));
    if (model->classifies)
        TRY(contrast_open(&t->classes, pool, net, rows));
    box_batch *rooms[] = {&t->from_stem, &t->to_stem};
    for (size_t i = 0; net->stem && i < COUNT_OF(rooms); i++)
        *rooms[i] = (box_batch){
            pool_matrix(pool, net->parameters.precision, FORM_REAL, model->layers->inputs,
                        2 * rows),
            pool_matrix(pool, net->parameters.precision, FORM_REAL, model->layers->inputs, rows)};
    return stem_tape_open(&t->stem, pool, net, rows, FOR_BOXES);
}

static box_batch by_columns(const network *net, box_batch room, size_t rows) {
    size_t units = net->model->layers->inputs;
    return (box_batch){tensor_transposed(tensor_matrix(room.stacked, 0, units, 2 * rows)),
                       tensor_transposed(tensor_matrix(room.radii, 0, units, rows))};
}

// The parts of a batch, and the sides of a stem's wire, both as units x rows.
typedef struct {
    tensor batch[SIDES], sides[SIDES];
} crossing;

static crossing crossing_of(box_batch x, const stem_tape *t, wire w, bool deltas) {
    crossing c = {{box_points(x), box_midpoints(x), x.radii}};
    for (size_t side = 0; side < SIDES; side++) {
        c.batch[side] = tensor_transposed(c.batch[side]);
        c.sides[side] =
            tensor_transposed((deltas ? stem_deltas : stem_values)(t, w, side, x.radii.shape[ROW]));
    }
    return c;
}

static void enter_stem(const network *net, crossing c, size_t rotation) {
    for (size_t side = 0; side < SIDES; side++)
        net->backend->ops->convert(net->backend, c.sides[side], c.batch[side]);
    stem_rotate(net, rotation, c.sides + SIDE_LOWER, c.sides + SIDE_LOWER);
}

static box_batch through_stem(const network *net, const box_tape *t, box_batch x) {
    size_t rows = x.radii.shape[ROW];
    box_batch out = by_columns(net, t->from_stem, rows);
    enter_stem(net, crossing_of(x, t->stem, net->stem->c.input, false), STEM_TO_ENDS);
    stem_run(net, t->stem, rows, t->sizes);
    crossing c = crossing_of(out, t->stem, net->stem->c.output, false);
    RUN_MAP(net->backend, MAP_COPY, {c.batch[SIDE_POINT]}, {c.sides[SIDE_POINT]});
    stem_rotate(net, STEM_TO_BALL, c.batch + SIDE_LOWER, c.sides + SIDE_LOWER);
    return out;
}

static bool contrasts(const network *net, size_t i) {
    return net->model->classifies && i + 1 == net->model->layer_count;
}

static box_batch first_boxes(tensor stacked, tensor radii, size_t rows) {
    return (box_batch){tensor_first_rows(stacked, 2 * rows), tensor_first_rows(radii, rows)};
}

static box_batch z_of(const box_tape *t, size_t i, size_t rows) {
    return first_boxes(t->stacked.z[i], t->radii.z[i], rows);
}

static box_batch a_of(const box_tape *t, size_t i, size_t rows) {
    return first_boxes(t->stacked.a[i], t->radii.a[i], rows);
}

static box_batch deltas_of(const network *net, const box_tape *t, size_t i, size_t rows) {
    return (box_batch){tape_delta(net, &t->stacked, i, 2 * rows),
                       tape_delta(net, &t->radii, i, rows)};
}

// z's midpoint is a's through the layer, and its radius is a's through |W|.
box_batch box_forward(const network *net, const box_tape *t, box_batch x, tensor labels) {
    size_t rows = x.radii.shape[ROW];
    RUN_MAP(net->backend, MAP_PLAIN_ABS, {t->sizes},
            {tensor_matrix(net->parameters, 0, 1, net->model->weight_count)});
    x = t->stem ? through_stem(net, t, x) : x;
    for (size_t i = 0; i < net->model->layer_count; i++) {
        activation_id id = net->model->layers[i].activation;
        box_batch z = z_of(t, i, rows), a = a_of(t, i, rows);
        dense_forward(net, i, z.stacked, x.stacked);
        if (contrasts(net, i))
            contrast_forward(net, &t->classes, z.radii, x.radii, labels);
        else
            RUN_PRODUCT(net->backend, z.radii, x.radii,
                        tensor_transposed(layer_weights(net, t->sizes, i)));
        activation_forward(net, i, box_points(a), box_points(z));
        if (id != ACTIVATION_IDENTITY)
            RUN_MAP(net->backend, activations[id].box_forward, {box_midpoints(a), a.radii},
                    {box_midpoints(z), z.radii}, layer_leak(net, i));
        x = a;
    }
    return x;
}

box_batch box_output_deltas(const network *net, const box_tape *t, size_t rows) {
    return deltas_of(net, t, net->model->layer_count - 1, rows);
}

static void slopes_backward(const network *net, size_t i, box_batch delta, box_batch z,
                            box_batch a) {
    activation_id id = net->model->layers[i].activation;
    tensor leak = layer_leak(net, i), mid = box_midpoints(delta);
    if (id == ACTIVATION_IDENTITY)
        return;
    RUN_MAP(net->backend, activations[id].backward[PLAIN], {box_points(delta)},
            {box_points(delta), box_points(z), box_points(a)}, leak);
    RUN_MAP(net->backend, activations[id].box_backward, {mid, delta.radii},
            {mid, delta.radii, box_midpoints(z), z.radii}, leak);
}

void box_backward(const network *net, const box_tape *t, tensor gradients, box_batch x,
                  tensor labels) {
    dinn_backend *backend = net->backend;
    size_t rows = x.radii.shape[ROW];
    box_batch first = {0}; // where the first layer's gradient by its input goes, if anywhere
    if (t->stem) {
        x = by_columns(net, t->from_stem, rows);
        first = by_columns(net, t->to_stem, rows);
    }
    for (size_t i = net->model->layer_count; i-- > 0;) {
        box_batch delta = deltas_of(net, t, i, rows), input = i ? a_of(t, i - 1, rows) : x;
        box_batch before = i ? deltas_of(net, t, i - 1, rows) : first;
        tensor weights = layer_weights(net, net->parameters, i),
               own = layer_weights(net, gradients, i);
        tensor by_size = tensor_matrix(t->by_size, 0, own.shape[ROW], own.shape[COLUMN]);
        slopes_backward(net, i, delta, z_of(t, i, rows), a_of(t, i, rows));
        dense_gradients(net, i, gradients, delta.stacked, input.stacked);
        if (before.stacked.buffer)
            RUN_PRODUCT(backend, before.stacked, delta.stacked, weights);
        if (contrasts(net, i)) {
            contrast_backward(net, &t->classes, own, before.radii, delta.radii, input.radii,
                              labels);
            continue;
        }
        RUN_PRODUCT(backend, by_size, tensor_transposed(delta.radii), input.radii);
        RUN_MAP(backend, MAP_PLAIN_ADD_SIGNED, {own}, {own, by_size, weights});
        if (before.radii.buffer)
            RUN_PRODUCT(backend, before.radii, delta.radii, layer_weights(net, t->sizes, i));
    }
    if (!t->stem)
        return;
    enter_stem(net, crossing_of(first, t->stem, net->stem->c.output, true), STEM_FROM_BALL);
    stem_backward(net, t->stem, rows, t->sizes, gradients, false);
}
