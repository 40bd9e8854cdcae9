// Each activation in catalogue.h is a value a = f(z) and a slope f'(z) >= 0, both sharp, and its
// bends. A slope holds every subgradient at a kink. `leak` is the layer's constant, between 0
// and 1.
//
// The bends give the linear relaxation. For any number s, they widen `offsets`, which holds
// f(z) - s * z at both ends of a bounded z, by that function's extremes in between.
#ifndef DINN_FORMULAS_ACTIVATIONS_H
#define DINN_FORMULAS_ACTIVATIONS_H

#include "formulas/elementary.h"

FORMULA interval identity_value(interval z, interval leak) { return z; }

FORMULA interval identity_slope(interval z, interval a, interval leak) {
    return interval_point(lit(1));
}

FORMULA interval identity_bends(interval offsets, interval z, real s, interval leak) {
    return offsets;
}

FORMULA interval leaky_relu_value(interval z, interval leak) {
    return interval_max(z, interval_scale(leak, z));
}

FORMULA interval leaky_relu_slope(interval z, interval a, interval leak) {
    return interval_of(choose(below(lit(0), z.lo), lit(1), leak.lo),
                       choose(below(z.hi, lit(0)), leak.hi, lit(1)));
}

FORMULA interval leaky_relu_bends(interval offsets, interval z, real s, interval leak) {
    mask kinked = below(z.lo, lit(0)) & below(lit(0), z.hi);
    return interval_choose(kinked, interval_hull(offsets, interval_point(lit(0))), offsets);
}

FORMULA interval relu_value(interval z, interval leak) {
    return interval_max(z, interval_point(lit(0)));
}

FORMULA interval relu_slope(interval z, interval a, interval leak) {
    return leaky_relu_slope(z, a, interval_point(lit(0)));
}

FORMULA interval relu_bends(interval offsets, interval z, real s, interval leak) {
    return leaky_relu_bends(offsets, z, s, leak);
}

FORMULA interval tanh_value(interval z, interval leak) { return interval_tanh(z); }

FORMULA interval tanh_slope(interval z, interval a, interval leak) {
    return interval_sub(interval_point(lit(1)), interval_square(a));
}

// For 0 < s < 1, tanh(z) - s * z has one peak, where tanh is a = sqrt(1 - s) and so z is
// log((1 + a)^2 / s) / 2, and by symmetry one trough. For any other s it has neither. A smaller s
// than is computed with peaks further out, below 1.
FORMULA interval tanh_bends(interval offsets, interval z, real s, interval leak) {
    interval one = interval_point(lit(1));
    interval slope = interval_point(lesser(greater(s, lit(NEGLIGIBLE)), lit(1)));
    interval a = interval_sqrt(interval_sub(one, slope));
    interval ratio = interval_ratio(interval_square(interval_add(one, a)), slope);
    interval at = interval_scale(interval_point(lit(0.5F)), interval_log(ratio));
    mask flat = below(s, lit(NEGLIGIBLE));
    real peak = choose(flat, lit(1), interval_sub(a, interval_scale(slope, at)).hi);
    real furthest = choose(flat, lit(INFINITY), at.hi);
    mask has_peak = at_most(at.lo, z.hi) & at_most(z.lo, furthest);
    mask has_trough = at_most(z.lo, -at.lo) & at_most(-furthest, z.hi);
    return interval_of(choose(has_trough, lesser(offsets.lo, -peak), offsets.lo),
                       choose(has_peak, greater(offsets.hi, peak), offsets.hi));
}

FORMULA interval sigmoid_value(interval z, interval leak) { return interval_sigmoid(z); }

// a * (1 - a), written with one occurrence of a.
FORMULA interval sigmoid_slope(interval z, interval a, interval leak) {
    interval centred = interval_sub(a, interval_point(lit(0.5F)));
    return interval_sub(interval_point(lit(0.25F)), interval_square(centred));
}

// sigmoid(z) - s * z = (1 + tanh(y) - 4s * y) / 2, with y = z / 2. Above 1/4, s acts as that does.
FORMULA interval sigmoid_bends(interval offsets, interval z, real s, interval leak) {
    interval one_half = interval_point(lit(0.5F));
    interval inner = tanh_bends(interval_of(lit(1), lit(-1)), interval_scale(one_half, z),
                                lit(4) * lesser(greater(s, lit(0)), lit(0.25F)), leak);
    interval extremes = interval_add(one_half, interval_scale(one_half, inner));
    return interval_of(
        choose(below(inner.lo, lit(1)), lesser(offsets.lo, extremes.lo), offsets.lo),
        choose(below(lit(-1), inner.hi), greater(offsets.hi, extremes.hi), offsets.hi));
}

#endif
