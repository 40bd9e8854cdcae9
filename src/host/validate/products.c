// The products of the seam, on ragged and large shapes.
#include "validate/validate.h"

#include "interval/draw.h"
#include "validate/operands.h"

// Batches, rows, terms and columns. The first are small enough for a quick run, yet reach each way
// of forming a product on any card. The large ones take several blocks, tiles and pieces.
static const size_t shapes[][4] = {{1, 1, 1, 1},      {2, 37, 5, 101},    {1, 1, 700, 90},
                                   {1, 67, 513, 1},   {3, 21, 70, 19},    {1, 147, 151, 149},
                                   {1, 47, 1100, 45}, {1, 500, 256, 500}, {5, 150, 90, 170},
                                   {1, 70, 9001, 90}, {1, 3, 40000, 5},   {1, 1030, 1100, 900}};
enum { QUICK_SHAPES = 7 };

static dinn_status try_product(workbench *w, const size_t *sizes, topic about, value_kind kind) {
    size_t batches = sizes[0], m = sizes[1], k = sizes[2], n = sizes[3], adds = draw_below(3);
    tensor_form forms[4];
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        forms[i] = about == TOPIC_REAL_PRODUCT || (i > 0 && draw_below(5) == 0)
                       ? FORM_REAL
                       : draw_interval_form();
    tensor out =
        draw_operand(w, (size_t[]){batches, m, n}, forms[0], adds == 2 ? kind : VALUES_NAN);
    tensor a = draw_operand(w, (size_t[]){batches, m, k}, forms[1], kind);
    tensor b = draw_operand(w, (size_t[]){batches, k, n}, forms[2],
                            kind == VALUES_LOPSIDED ? VALUES_UNIT : kind);
    tensor bias = tensor_broadcast(draw_operand(w, (size_t[]){1, 1, n}, forms[3], kind), out);
    if (workbench_is_sound(w))
        RUN_PRODUCT(&w->a->front, out, a, b,
                    adds == 2 ? out
                    : adds    ? bias
                              : (tensor){0},
                    about == TOPIC_EXACT_PRODUCT ? DINN_PRODUCT_EXACT : DINN_PRODUCT_FAST);
    require_valid(w, about, out);
    return workbench_clear(w);
}

static dinn_status try_products(workbench *w, const size_t *sizes, bool large) {
    TRY(try_product(w, sizes, TOPIC_REAL_PRODUCT, VALUES_ORDINARY));
    TRY(try_product(w, sizes, TOPIC_EXACT_PRODUCT, VALUES_WIDE));
    if (!large)
        TRY(try_product(w, sizes, TOPIC_EXACT_PRODUCT, VALUES_SPIKED));
    for (value_kind kind = VALUES_ORDINARY; kind <= (large ? VALUES_POINTS : VALUES_HOSTILE);
         kind++)
        TRY(try_product(w, sizes, TOPIC_FAST_PRODUCT, kind));
    return large ? try_product(w, sizes, TOPIC_FAST_PRODUCT, VALUES_LOPSIDED) : DINN_OK;
}

dinn_status validate_products_at(audit *a, dinn_precision precision, const size_t sizes[4]) {
    return try_products(&(workbench){a, {a->subject}, precision}, sizes, true);
}

dinn_status validate_products(audit *a, dinn_precision precision, bool quick) {
    workbench w = {a, {a->subject}, precision};
    for (size_t i = 0; i < (quick ? QUICK_SHAPES : COUNT_OF(shapes)); i++)
        TRY(try_products(&w, shapes[i], i >= QUICK_SHAPES));
    return DINN_OK;
}
