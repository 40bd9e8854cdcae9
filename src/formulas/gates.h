// The element-wise parts of recurrent cells and of max pooling.
#ifndef DINN_FORMULAS_GATES_H
#define DINN_FORMULAS_GATES_H

#include "formulas/activations.h"

FORMULA interval blend_at(real gate, interval open, interval shut) {
    interval g = interval_point(gate);
    return interval_add(interval_mul(g, open),
                        interval_mul(interval_sub(interval_point(lit(1)), g), shut));
}

// Maps (g, h, n) to g * h + (1 - g) * n. That is linear in g, so its extremes are at g's ends, and
// the result is sharp although g stands in it twice.
FORMULA void blend_map(interval *out, const interval *in, const interval *k) {
    out[0] = interval_choose(
        below(interval_magnitude(in[0]), lit(INFINITY)),
        interval_hull(blend_at(in[0].lo, in[1], in[2]), blend_at(in[0].hi, in[1], in[2])),
        interval_entire());
}

FORMULA void plain_blend_map(interval *out, const interval *in, const interval *k) {
    out[0] = interval_point(in[2].lo + in[0].lo * (in[1].lo - in[2].lo));
}

// Maps (g, h, n, the gradient by the blend) to the gradients by those three.
FORMULA void blend_backward_map(interval *out, const interval *in, const interval *k) {
    out[0] = interval_mul(interval_sub(in[1], in[2]), in[3]);
    out[1] = interval_mul(in[0], in[3]);
    out[2] = interval_mul(interval_sub(interval_point(lit(1)), in[0]), in[3]);
}

// Maps (a, b, the gradient by their maximum) to the gradients by a and by b. Where they may be
// equal, each holds every share.
FORMULA void split_map(interval *out, const interval *in, const interval *k) {
    interval share = interval_of(choose(below(in[1].hi, in[0].lo), lit(1), lit(0)),
                                 choose(below(in[0].hi, in[1].lo), lit(0), lit(1)));
    out[0] = interval_mul(share, in[2]);
    out[1] = interval_mul(interval_of(lit(1) - share.hi, lit(1) - share.lo), in[2]);
}

// In a tie, a takes all.
FORMULA void plain_split_map(interval *out, const interval *in, const interval *k) {
    mask second = below(in[0].lo, in[1].lo);
    out[0] = interval_point(choose(second, lit(0), in[2].lo));
    out[1] = interval_point(choose(second, in[2].lo, lit(0)));
}

// Maps (a, b, x, y) to y if a is below b, and otherwise to x. Splitting is its adjoint.
FORMULA void plain_pick_map(interval *out, const interval *in, const interval *k) {
    out[0] = interval_point(choose(below(in[0].lo, in[1].lo), in[3].lo, in[2].lo));
}

#endif
