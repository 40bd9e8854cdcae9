// The seam's operations other than products, on ragged and large shapes.
#include "validate/validate.h"

#include "interval/draw.h"
#include "validate/operands.h"

// The first are small enough for a quick run. The large ones go beyond a card's grid.
static const size_t shapes[][AXES] = {
    {1, 1, 1}, {2, 3, 21}, {1, 7, 139}, {1, 1237, 1031}, {1, 70001, 3}};
enum { QUICK_SHAPES = 3 };

static tensor draw_constants(workbench *w) {
    span k[K_COUNT];
    for (size_t i = 0; i < K_COUNT; i++)
        k[i] = i == K_FROZEN ? span_point(0) : span_near(draw_between(0.1, 0.9));
    return pool_intervals(&w->pool, w->precision, 1, K_COUNT, k);
}

// A map's last input may be an activation or Adam's v, so that one is drawn from (0, 1).
static dinn_status try_map(workbench *w, map_id id, const size_t *shape, value_kind kind) {
    map_signature s = map_signatures[id];
    bool plain = s.arithmetic == PLAIN;
    map_call call = {id, .constants = draw_constants(w)};
    for (int i = 0; i < s.outputs; i++)
        call.out[i] = draw_operand(w, shape, plain ? FORM_REAL : draw_interval_form(), VALUES_NAN);
    for (int i = 0; i < s.inputs; i++) {
        bool unit = i == 3 || (i == 2 && s.outputs == 1), repeats = i > 0 && draw_below(4) == 0;
        tensor t =
            draw_operand(w, (size_t[]){shape[BATCH], repeats ? 1 : shape[ROW], shape[COLUMN]},
                         plain || draw_below(5) == 0 ? FORM_REAL : draw_interval_form(),
                         unit    ? VALUES_UNIT
                         : plain ? VALUES_ORDINARY
                                 : kind);
        call.in[i] = tensor_broadcast(t, call.out[0]);
    }
    if (workbench_is_sound(w))
        w->a->front.ops->map(&w->a->front, &call);
    for (int i = 0; i < s.outputs; i++)
        require_valid(w, map_topic(id), call.out[i]);
    return workbench_clear(w);
}

static dinn_status try_convert(workbench *w, const size_t *shape, tensor_form form) {
    tensor out = draw_operand(w, shape, form, VALUES_NAN);
    dinn_precision own = w->precision;
    w->precision = own == DINN_FLOAT32 ? DINN_FLOAT64 : DINN_FLOAT32;
    tensor in = draw_operand(w, shape, form, VALUES_HOSTILE);
    w->precision = own;
    if (workbench_is_sound(w))
        w->a->front.ops->convert(&w->a->front, out, in);
    require_valid(w, TOPIC_COPY, out);
    return workbench_clear(w);
}

static dinn_status try_reduce(workbench *w, const size_t *shape, int axis, map_id combine) {
    size_t folded[AXES] = {shape[BATCH], shape[ROW], shape[COLUMN]};
    folded[axis] = 1;
    tensor_form form = combine == MAP_PLAIN_ADD ? FORM_REAL : FORM_ENDS;
    tensor out = draw_operand(w, folded, form, VALUES_NAN);
    tensor in = draw_operand(w, shape, form, form == FORM_REAL ? VALUES_ORDINARY : VALUES_SPIKED);
    if (workbench_is_sound(w))
        w->a->front.ops->reduce(&w->a->front, out, in, axis, combine);
    require_valid(w, TOPIC_REDUCE, out);
    return workbench_clear(w);
}

static dinn_status try_indexing(workbench *w, const size_t *shape, tensor_form form) {
    size_t picks = shape[ROW] / 2 + 3;
    span *rows;
    TAKE(&w->pool.host, rows, picks);
    for (size_t i = 0; i < picks; i++)
        rows[i] = span_point((double)draw_below(shape[ROW] + 1) - 1);
    tensor index = tensor_plane(pool_intervals(&w->pool, DINN_FLOAT64, 1, picks, rows), 0);
    tensor table = draw_operand(w, (size_t[]){1, shape[ROW], shape[COLUMN]}, form, VALUES_ORDINARY);
    tensor picked = draw_operand(w, (size_t[]){1, picks, shape[COLUMN]}, form, VALUES_NAN);
    if (workbench_is_sound(w)) {
        w->a->front.ops->gather(&w->a->front, picked, table, index);
        w->a->front.ops->scatter(&w->a->front, table, picked, index);
    }
    require_valid(w, TOPIC_INDEX, picked);
    return workbench_clear(w);
}

// Of the maps, a large shape gets only one of each kind.
static dinn_status try_elements(workbench *w, const size_t *shape, bool large) {
    static const map_id combines[] = {MAP_ADD, MAP_PLAIN_ADD, MAP_MAX};
    for (map_id id = 0; id < MAP_COUNT; id++) {
        if (!large || id == MAP_MUL || id == MAP_I_ADAM || id == MAP_PLAIN_RELU_BACKWARD)
            TRY(try_map(w, id, shape, VALUES_HOSTILE));
        if (!large)
            TRY(try_map(w, id, shape, VALUES_WIDE));
    }
    for (int axis = large ? ROW : BATCH; axis < AXES; axis++) {
        for (size_t i = 0; i < (large ? 1 : COUNT_OF(combines)); i++)
            TRY(try_reduce(w, shape, axis, combines[i]));
    }
    for (tensor_form form = large ? FORM_ENDS : FORM_REAL; form <= FORM_ENDS; form++) {
        TRY(try_convert(w, shape, form));
        TRY(try_indexing(w, shape, form));
    }
    return DINN_OK;
}

dinn_status validate_elements_at(audit *a, dinn_precision precision, const size_t shape[AXES]) {
    return try_elements(&(workbench){a, {a->subject}, precision}, shape, false);
}

dinn_status validate_elements(audit *a, dinn_precision precision, bool quick) {
    workbench w = {a, {a->subject}, precision};
    for (size_t i = 0; i < (quick ? QUICK_SHAPES : COUNT_OF(shapes)); i++)
        TRY(try_elements(&w, shapes[i], i >= QUICK_SHAPES));
    return DINN_OK;
}
