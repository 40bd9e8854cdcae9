// The loss of the `bounds` stage, which sees each row as a point and as a box.
#include "train/step.h"

// Besides the points' squared errors: the squares of the box's radius or, for observed ranges, of
// the errors in its midpoint and radius. Returns the rows of terms.
static size_t box_squares(const stepper *s, box_batch out, box_batch deltas, tensor y,
                          size_t batch) {
    size_t rows = y.shape[ROW];
    const struct {
        tensor found, wanted, delta;
        size_t weight;
    } parts[] = {{box_points(out), y, box_points(deltas), LOSS_WEIGHT},
                 {box_midpoints(out), y, box_midpoints(deltas), MIDPOINT_WEIGHT},
                 {out.radii, tensor_first_rows(s->y_radii, rows), deltas.radii, RADIUS_WEIGHT}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        RUN_MAP(s->net.backend, MAP_PLAIN_SQUARED_ERROR,
                {tensor_slice(s->loss_terms, ROW, i * rows, rows), parts[i].delta},
                {parts[i].found, parts[i].wanted}, constants_from(s, batch, parts[i].weight));
    return COUNT_OF(parts) * rows;
}

// Besides the points' cross-entropy: that of the box's worst logits, where each other class gains
// all that it can on the row's own.
static size_t box_entropies(const stepper *s, box_batch out, box_batch deltas, tensor y,
                            size_t batch) {
    dinn_backend *backend = s->net.backend;
    size_t rows = y.shape[ROW];
    entropy_terms(&s->entropy, backend, tensor_first_rows(s->loss_terms, rows), box_points(deltas),
                  box_points(out), y, constants_from(s, batch, LOSS_WEIGHT));
    RUN_MAP(backend, MAP_PLAIN_ADD, {deltas.radii}, {box_midpoints(out), out.radii});
    entropy_terms(&s->entropy, backend, tensor_slice(s->loss_terms, ROW, rows, rows), deltas.radii,
                  deltas.radii, y, constants_from(s, batch, RADIUS_WEIGHT));
    RUN_MAP(backend, MAP_COPY, {box_midpoints(deltas)}, {deltas.radii});
    return 2 * rows;
}

tensor find_box_gradient(const stepper *s, tensor index, size_t batch) {
    dinn_backend *backend = s->net.backend;
    size_t rows = index.shape[COLUMN];
    box_batch x = {tensor_first_rows(s->box_x.stacked, 2 * rows),
                   tensor_first_rows(s->box_x.radii, rows)};
    tensor y = tensor_first_rows(s->y, rows), y_radii = tensor_first_rows(s->y_radii, rows);
    backend->ops->gather(backend, box_points(x), tensor_plane(s->features, 0), index);
    backend->ops->gather(backend, box_midpoints(x), tensor_plane(s->features, 0), index);
    backend->ops->gather(backend, x.radii, tensor_plane(s->features, 1), index);
    backend->ops->gather(backend, y, tensor_plane(s->targets, 0), index);
    if (s->stage->fits_ranges)
        backend->ops->gather(backend, y_radii, tensor_plane(s->targets, 1), index);

    if (scales_radii(s)) {
        backend->ops->convert(backend, s->ramp,
                              tensor_slice(s->turn, COLUMN, tensor_count(s->turn) - 1, 1));
        RUN_MAP(backend, MAP_PLAIN_MUL, {x.radii}, {x.radii, tensor_broadcast(s->ramp, x.radii)});
    }

    box_batch out = box_forward(&s->net, &s->box_tape, x, y),
              deltas = box_output_deltas(&s->net, &s->box_tape, rows);
    size_t terms =
        (s->net.model->classifies ? box_entropies : box_squares)(s, out, deltas, y, batch);
    box_backward(&s->net, &s->box_tape, s->gradients, x, y);
    return tensor_first_rows(s->loss_terms, terms);
}
