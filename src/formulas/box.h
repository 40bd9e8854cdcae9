// Boxes as real midpoints and radii, and their gradients, for the `bounds` stage. Nothing here is
// rigorous.
#ifndef DINN_FORMULAS_BOX_H
#define DINN_FORMULAS_BOX_H

#include "formulas/activations.h"
#include "formulas/catalogue.h"

FORMULA void set_ball(interval *out, real lower, real upper) {
    out[0] = interval_point(lit(0.5F) * (upper + lower));
    out[1] = interval_point(lit(0.5F) * (upper - lower));
}

// Forward maps z's (midpoint, radius) to a's. Backward maps the loss's gradients by a's pair, and
// then z's pair, to its gradients by z's.
#define DEFINE_BOX(X, ID, name, relative, absolute)                                                \
    FORMULA void name##_box_forward(interval *out, const interval *in, const interval *k) {        \
        set_ball(out, name##_value(interval_point(in[0].lo - in[1].lo), k[0]).lo,                  \
                 name##_value(interval_point(in[0].lo + in[1].lo), k[0]).lo);                      \
    }                                                                                              \
    FORMULA real name##_slope_at(real z, interval leak) {                                          \
        interval a = interval_point(name##_value(interval_point(z), leak).lo);                     \
        return name##_slope(interval_point(z), a, leak).lo;                                        \
    }                                                                                              \
    FORMULA void name##_box_backward(interval *out, const interval *in, const interval *k) {       \
        set_ball(out, (in[0].lo - in[1].lo) * name##_slope_at(in[2].lo - in[3].lo, k[0]),          \
                 (in[0].lo + in[1].lo) * name##_slope_at(in[2].lo + in[3].lo, k[0]));              \
    }
DINN_ACTIVATIONS(DEFINE_BOX, )

// With the right constants, it turns a box's ends into its midpoint and radius or back, or does the
// same for their gradients.
FORMULA void plain_rotate_map(interval *out, const interval *in, const interval *k) {
    out[0] = interval_point(k[0].lo * in[0].lo + k[1].lo * in[1].lo);
    out[1] = interval_point(k[0].lo * in[1].lo - k[1].lo * in[0].lo);
}

// Maps (a, b, c) to a + b * sign(c).
FORMULA void plain_add_signed_map(interval *out, const interval *in, const interval *k) {
    real sign =
        choose(below(lit(0), in[2].lo), lit(1), choose(below(in[2].lo, lit(0)), lit(-1), lit(0)));
    out[0] = interval_point(in[0].lo + sign * in[1].lo);
}

#endif
