// The functions that catalogue.h lists: out = function(in, constants), for one element.
#ifndef DINN_FORMULAS_MAPS_H
#define DINN_FORMULAS_MAPS_H

#include "formulas/activations.h"
#include "formulas/affine.h"
#include "formulas/box.h"
#include "formulas/catalogue.h"
#include "formulas/gates.h"
#include "formulas/optimizers.h"

#define DEFINE_MAP(name, ...)                                                                      \
    FORMULA void name(interval *out, const interval *in, const interval *k) {                      \
        out[0] = __VA_ARGS__;                                                                      \
    }

DEFINE_MAP(copy_map, in[0])
DEFINE_MAP(add_map, interval_add(in[0], in[1]))
DEFINE_MAP(sub_map, interval_sub(in[0], in[1]))
DEFINE_MAP(mul_map, interval_mul(in[0], in[1]))
DEFINE_MAP(div_map, interval_div(in[0], in[1]))
DEFINE_MAP(min_map, interval_min(in[0], in[1]))
DEFINE_MAP(max_map, interval_max(in[0], in[1]))
DEFINE_MAP(square_map, interval_square(in[0]))
DEFINE_MAP(sqrt_map, interval_sqrt(in[0]))
DEFINE_MAP(abs_map, interval_abs(in[0]))
DEFINE_MAP(exp_map, interval_exp(in[0]))
DEFINE_MAP(log_map, interval_log(in[0]))
DEFINE_MAP(tanh_map, interval_tanh(in[0]))
DEFINE_MAP(sigmoid_map, interval_sigmoid(in[0]))
DEFINE_MAP(midpoint_map, interval_midpoint(in[0]))
DEFINE_MAP(radius_map, interval_radius(in[0]))
DEFINE_MAP(width_map, interval_width(in[0]))
DEFINE_MAP(beta_map, interval_beta(in[0]))
DEFINE_MAP(plain_add_map, interval_point(in[0].lo + in[1].lo))
DEFINE_MAP(plain_mul_map, interval_point(in[0].lo *in[1].lo))
DEFINE_MAP(loosen_map, interval_loosen(in[0], k[0].hi, k[1].hi))

// Forward maps z to a. Backward maps (dL/da, z, a) to dL/dz.
#define DEFINE_ACTIVATION(X, ID, name, relative, absolute)                                         \
    DEFINE_MAP(name##_forward, name##_value(in[0], k[0]))                                          \
    DEFINE_MAP(name##_backward, interval_scale(name##_slope(in[1], in[2], k[0]), in[0]))
DINN_ACTIVATIONS(DEFINE_ACTIVATION, )

// The result of plain arithmetic as an interval: the whole line if it is infinite or NaN.
DEFINE_MAP(from_real_map,
           interval_choose(below(absolute(in[0].lo), lit(INFINITY)), in[0], interval_entire()))

// Maps (a, z) to a, or to the whole line if z is at least k[0] wide.
FORMULA void width_limit_map(interval *out, const interval *in, const interval *k) {
    out[0] = interval_choose(below(interval_width(in[1]).hi, k[0].lo), in[0], interval_entire());
}

// Gives the whole line for an interval that reaches beyond +-k[0].
FORMULA interval within_size(interval x, real largest) {
    return interval_choose(at_most(interval_magnitude(x), largest), x, interval_entire());
}
DEFINE_MAP(size_limit_map, within_size(in[0], k[0].lo))

// All that x may be rounded to, in a format with the roundoff, least normal and largest numbers k.
FORMULA interval rounded_to(interval x, const interval *k) {
    return within_size(interval_loosen(x, k[0].hi, k[1].hi), k[2].lo);
}

// These map (x, shift, scale) to (x - shift) / scale and x * scale + shift, with such roundings.
DEFINE_MAP(to_network_map,
           rounded_to(interval_div(rounded_to(interval_sub(rounded_to(in[0], k), in[1]), k), in[2]),
                      k))
DEFINE_MAP(from_network_map,
           rounded_to(interval_add(rounded_to(interval_mul(in[0], in[2]), k), in[1]), k))

// Maps (flag, loss) to a flag that becomes 1, and stays so, when the loss is not below k[0].
FORMULA void guard_map(interval *out, const interval *in, const interval *k) {
    out[0] = interval_choose(below(in[1].hi, k[0].lo), in[0], interval_point(lit(1)));
}

// Maps (prediction, target) to one term of L = 1/(2B) * sum of squares, and dL/dprediction.
// k[0] is 1/B.
FORMULA void squared_error_map(interval *out, const interval *in, const interval *k) {
    interval residual = interval_sub(in[0], in[1]);
    interval weight = interval_scale(interval_point(lit(0.5F)), k[0]);
    out[0] = interval_scale(weight, interval_square(residual));
    out[1] = interval_scale(k[0], residual);
}

// The lower ends above would do only where a device ignores directions in plain maps: rounded down,
// a loss that overflows stays finite.
FORMULA void plain_squared_error_map(interval *out, const interval *in, const interval *k) {
    real residual = in[0].lo - in[1].lo;
    out[0] = interval_point(lit(0.5F) * k[0].lo * (residual * residual));
    out[1] = interval_point(k[0].lo * residual);
}

// The same for the loss whose least value is at the quantile k[1] of the targets.
FORMULA void plain_pinball_map(interval *out, const interval *in, const interval *k) {
    real residual = in[0].lo - in[1].lo;
    real slope = k[0].lo * (choose(below(lit(0), residual), lit(1), lit(0)) - k[1].lo);
    out[0] = interval_point(slope * residual);
    out[1] = interval_point(slope);
}

#endif
