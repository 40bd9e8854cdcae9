// Each activation in catalogue.h is a value a = f(z) and a slope f'(z) >= 0, both sharp. A slope
// holds every subgradient at a kink. `leak` is the layer's constant, between 0 and 1.
#ifndef DINN_FORMULAS_ACTIVATIONS_H
#define DINN_FORMULAS_ACTIVATIONS_H

#include "formulas/elementary.h"

FORMULA interval identity_value(interval z, interval leak) { return z; }

FORMULA interval identity_slope(interval z, interval a, interval leak) {
    return interval_point(lit(1));
}

FORMULA interval leaky_relu_value(interval z, interval leak) {
    return interval_max(z, interval_scale(leak, z));
}

FORMULA interval leaky_relu_slope(interval z, interval a, interval leak) {
    return interval_of(choose(below(lit(0), z.lo), lit(1), leak.lo),
                       choose(below(z.hi, lit(0)), leak.hi, lit(1)));
}

FORMULA interval relu_value(interval z, interval leak) {
    return interval_max(z, interval_point(lit(0)));
}

FORMULA interval relu_slope(interval z, interval a, interval leak) {
    return leaky_relu_slope(z, a, interval_point(lit(0)));
}

FORMULA interval tanh_value(interval z, interval leak) { return interval_tanh(z); }

FORMULA interval tanh_slope(interval z, interval a, interval leak) {
    return interval_sub(interval_point(lit(1)), interval_square(a));
}

FORMULA interval sigmoid_value(interval z, interval leak) { return interval_sigmoid(z); }

// a * (1 - a), written with one occurrence of a.
FORMULA interval sigmoid_slope(interval z, interval a, interval leak) {
    interval centred = interval_sub(a, interval_point(lit(0.5F)));
    return interval_sub(interval_point(lit(0.25F)), interval_square(centred));
}

#endif
