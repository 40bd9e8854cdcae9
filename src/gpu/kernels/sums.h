// One element of a product, from its terms to the activation after it, in each scheme.
#ifndef DINN_GPU_SUMS_H
#define DINN_GPU_SUMS_H

#include "formulas/product.h"
#include "gpu/kernels/maps.h"

FORMULA fast_terms unpack_terms(const packed_terms *packed) {
    const size_t *bits = packed->bits;
    fast_terms terms = {lit(scalar_of(bits[0])), lit(scalar_of(bits[1])), lit(scalar_of(bits[2])),
                        lit(scalar_of(bits[3]))};
    return terms;
}

FORMULA fast_factors no_factors(void) {
    fast_factors f = {lit(0), lit(0), lit(0)};
    return f;
}

// The exact scheme keeps the ends in `mid` and `first`, and the real one its number in `mid`.
FORMULA fast_factors factors_at(scheme s, bool left, const tensor *t, spot at, fast_terms terms) {
    if (s == SCHEME_FAST) {
        ball b = planes_as_ball(planes_at(t, at, false), t->form);
        return left ? fast_left(b, terms) : fast_right(b, terms);
    }
    interval x = load(t, at, s == SCHEME_REAL);
    fast_factors f = {x.lo, x.hi, lit(0)};
    return f;
}

// `mid` and `rad` belong to the block under way, and `total` holds those before it.
typedef struct {
    interval total;
    real mid, rad;
} partial_sum;

FORMULA partial_sum empty_sum(void) {
    partial_sum sum = {interval_point(lit(0)), lit(0), lit(0)};
    return sum;
}

FORMULA void add_term(scheme s, partial_sum *sum, fast_factors a, fast_factors b) {
    if (s == SCHEME_EXACT)
        sum->total = interval_add(
            sum->total, interval_mul(interval_of(a.mid, a.first), interval_of(b.mid, b.first)));
    else
        sum->mid = fused(a.mid, b.mid, sum->mid);
    if (s == SCHEME_FAST)
        sum->rad = fused(a.second, b.second, fused(a.first, b.first, sum->rad));
}

// The block has `count` terms, no more than `terms` were made for.
FORMULA void end_block(scheme s, partial_sum *sum, fast_terms terms, int count) {
    terms.floor = fast_floor(count);
    if (s == SCHEME_FAST)
        sum->total =
            interval_add(sum->total, fast_enclosure(flushed(sum->mid), flushed(sum->rad), terms));
    else if (s == SCHEME_REAL)
        sum->total.lo += sum->mid;
    sum->mid = sum->rad = lit(0);
}

FORMULA void write_sum(const epilogue *after, place p, interval x, bool plain) {
    if (after->addend.buffer) {
        interval y = load(&after->addend, spot_of(&after->addend, p), plain);
        x = plain ? interval_point(x.lo + y.lo) : interval_add(x, y);
    }
    store(&after->out, p, x, plain);
}

#define ACTIVATE_IF_CHOSEN(ID, function, outputs, inputs, constant_count, arithmetic)              \
    if (plain == (arithmetic == PLAIN) && after->activation == MAP_##ID) {                         \
        interval k[MAP_MOST_CONSTANTS];                                                            \
        load_constants(k, &after->constants, constant_count, plain);                               \
        MAP_ELEMENT(&after->activated, after->in, p, k, function, outputs, inputs, plain)          \
    }

#define ACTIVATE_IF_FUSED(X, ID, name, relative, absolute)                                         \
    if (FUSES(absolute)) {                                                                         \
        DINN_ACTIVATION_MAPS(X, ID, name, relative, absolute)                                      \
    }

// Reads back what write_sum has just stored, from the cache.
FORMULA void activate(const epilogue *after, place p, bool plain) {
    if (after->activated.buffer) {
        DINN_ACTIVATIONS(ACTIVATE_IF_FUSED, ACTIVATE_IF_CHOSEN)
    }
}

#endif
