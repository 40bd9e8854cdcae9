#include "audit/sample.h"

#include "base/random.h"
#include "base/util.h"

lattice lattice_within(const size_t shape[AXES], size_t most, uint64_t choice) {
    lattice l = {.count = {shape[BATCH], shape[ROW], shape[COLUMN]}};
    while (l.count[BATCH] * l.count[ROW] * l.count[COLUMN] > size_max(most, 1)) {
        size_t *longest = &l.count[BATCH];
        for (int axis = ROW; axis < AXES; axis++)
            longest = l.count[axis] > *longest ? &l.count[axis] : longest;
        *longest = divide_up(*longest, 2);
    }
    // An odd step meets every lane of a vector or warp. Faults gather at the edges.
    for (int axis = 0; axis < AXES; axis++) {
        size_t step = (shape[axis] - 1) / size_max(l.count[axis] - 1, 1);
        l.step[axis] = step > 1 ? (step - 1) | 1 : 1;
        size_t spare = shape[axis] - 1 - (l.count[axis] - 1) * l.step[axis];
        uint64_t bits = random_bits(choice, (uint64_t)axis);
        l.first[axis] = bits % 2 ? spare : bits / 2 % (spare + 1);
    }
    return l;
}

lattice lattice_with_whole(lattice l, int axis, size_t length) {
    l.first[axis] = 0;
    l.step[axis] = 1;
    l.count[axis] = length;
    return l;
}

tensor lattice_view(tensor t, lattice l) {
    for (int axis = 0; axis < AXES; axis++) {
        t = tensor_slice(t, axis, l.first[axis], l.count[axis]);
        t.stride[axis] *= l.step[axis];
    }
    return t;
}

span *read_planes(tensor_pool *pool, tensor t) {
    span *planes = arena_take(&pool->host, tensor_count(t), sizeof *planes);
    if (!planes)
        pool->status = OUT_OF_MEMORY();
    t.form = FORM_ENDS;
    return pool_read(pool, planes, t) == DINN_OK ? planes : nullptr;
}

sample sample_take(tensor_pool *reference, tensor_pool *subject, tensor t) {
    subject->status = reference->status;
    span *planes = read_planes(subject, t);
    reference->status = subject->status;
    tensor copy = pool_intervals(reference, t.precision, t.shape[BATCH] * t.shape[ROW],
                                 t.shape[COLUMN], planes);
    copy.shape[BATCH] = t.shape[BATCH];
    copy.shape[ROW] = t.shape[ROW];
    copy.stride[BATCH] = t.shape[ROW] * t.shape[COLUMN];
    copy.form = t.form;
    return (sample){t.form == FORM_REAL ? tensor_plane(copy, 0) : copy, planes};
}

fine_span planes_as_fine(span planes, tensor_form form) {
    long double first = planes.lower, second = planes.upper;
    return form == FORM_BALL ? (fine_span){first - second, first + second}
                             : (fine_span){first, second};
}

bool planes_are_valid(span planes, tensor_form form) {
    if (form == FORM_BALL)
        return isfinite(planes.lower) && planes.upper >= 0;
    return form == FORM_ENDS ? span_is_valid(planes) : !isnan(planes.lower);
}
