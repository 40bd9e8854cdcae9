// The element-wise parts of affine propagation and back-substitution. docs/bounds.md has the proof.
#ifndef DINN_FORMULAS_AFFINE_H
#define DINN_FORMULAS_AFFINE_H

#include "formulas/activations.h"
#include "formulas/catalogue.h"

// The slope of the line through the activation's ends. No bound depends on it. Where the value is
// rounded, `damping` turns a narrow interval's noisy chord into the mean of its slopes.
FORMULA real chord_slope(interval z, interval a, interval slope, real damping) {
    real rise = a.hi - a.lo + damping * lit(0.5F) * (slope.lo + slope.hi);
    return lesser(greater(rise / (z.hi - z.lo + damping), slope.lo), slope.hi);
}

FORMULA interval offset_at(real z, interval a, real s) {
    return interval_sub(a, interval_mul(interval_point(s), interval_point(z)));
}

// Adds the error that someone else's evaluation is allowed, as inference.c does for a box.
FORMULA void allow_errors(interval *out, interval z, interval offsets, interval a,
                          const interval *k) {
    interval error = interval_add(interval_scale(k[LAYER_RELATIVE_ERROR], interval_abs(a)),
                                  k[LAYER_ABSOLUTE_ERROR]);
    mask safe = below(interval_width(z).hi, k[LAYER_OVERFLOW_WIDTH].lo);
    interval spread = interval_choose(safe, interval_around_zero(error.hi), interval_entire());
    out[0] = interval_add(interval_choose(safe, offsets, spread), spread);
    out[1] = interval_add(interval_choose(safe, a, spread), spread);
}

// The chord maps z's two ends to a slope s. Relax maps (z, s) to the range of f(z) - s * z, and
// that of f(z). Where a subnormal s is read as an interval, every other use of it holds s.lo too.
#define DEFINE_RELAXATION(X, ID, name, relative, absolute)                                         \
    FORMULA void name##_chord(interval *out, const interval *in, const interval *k) {              \
        interval z = interval_hull(in[0], in[1]), a = name##_value(z, k[0]);                       \
        real damping = lit(absolute ? 0.125F : 0);                                                 \
        out[0] = interval_point(chord_slope(z, a, name##_slope(z, a, k[0]), damping));             \
    }                                                                                              \
    FORMULA void name##_relax(interval *out, const interval *in, const interval *k) {              \
        interval z = in[0], leak = k[LAYER_LEAK];                                                  \
        interval first = name##_value(interval_point(z.lo), leak);                                 \
        interval last = name##_value(interval_point(z.hi), leak);                                  \
        real s = greater(in[1].lo, lit(-LARGEST));                                                 \
        interval offsets = interval_hull(offset_at(z.lo, first, s), offset_at(z.hi, last, s));     \
        allow_errors(out, z, name##_bends(offsets, z, s, leak), interval_of(first.lo, last.hi),    \
                     k);                                                                           \
    }
DINN_ACTIVATIONS(DEFINE_RELAXATION, )

FORMULA void muladd_map(interval *out, const interval *in, const interval *k) {
    out[0] = interval_add(interval_mul(in[0], in[1]), in[2]);
}

FORMULA interval either_sign(interval x) { return interval_around_zero(interval_magnitude(x)); }

// The range of a * e1 + b * e2 for symbols between -1 and 1. A reduction may take it in any order.
FORMULA void add_sizes_map(interval *out, const interval *in, const interval *k) {
    out[0] = interval_add(either_sign(in[0]), either_sign(in[1]));
}

// Maps (centre, coefficient, box) to what the form and the box have in common. Two enclosures of
// one thing always meet; others give the box.
FORMULA void meet_map(interval *out, const interval *in, const interval *k) {
    interval form = interval_add(in[0], either_sign(in[1]));
    interval both = interval_of(greater(form.lo, in[2].lo), lesser(form.hi, in[2].hi));
    out[0] = interval_choose(at_most(both.lo, both.hi), both, in[2]);
}

// Maps (w, s, offsets, a) to (m, t) such that w * a lies in m * z + t. With c a number near w,
// w * a = c * (s * z + offset) + (w - c) * a; keeping c real stops w's width from compounding.
FORMULA void substitute_map(interval *out, const interval *in, const interval *k) {
    real middle = add(EITHER, mul(EITHER, in[0].lo, lit(0.5F)), mul(EITHER, in[0].hi, lit(0.5F)));
    interval c = interval_point(choose(below(absolute(middle), lit(INFINITY)), middle, lit(0)));
    out[0] = interval_mul(c, in[1]);
    out[1] = interval_add(interval_mul(c, in[2]), interval_mul(interval_sub(in[0], c), in[3]));
}

#endif
