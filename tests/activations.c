#include "activations.h"

#include <math.h>

#include "interval/draw.h"

static number leaky_value(number z, number leak) { return z > 0 ? z : leak * z; }
static number leaky_slope(number z, number leak) {
    return z > 0 || (z == 0 && draw_below(2)) ? 1 : leak;
}
static number no_turn(number s) { return 0; }
static void leaky_apply(mpfr_t z, double leak) {
    mpfr_mul_d(z, z, mpfr_sgn(z) < 0 ? leak : 1, MPFR_RNDN);
}

static number identity_value(number z, number leak) { return z; }
static number identity_slope(number z, number leak) { return leaky_slope(z, 1); }
static void identity_apply(mpfr_t z, double leak) { leaky_apply(z, 1); }

static number relu_value(number z, number leak) { return leaky_value(z, 0); }
static number relu_slope(number z, number leak) { return leaky_slope(z, 0); }
static void relu_apply(mpfr_t z, double leak) { leaky_apply(z, 0); }

static number tanh_value(number z, number leak) { return tanhl(z); }
static number tanh_slope(number z, number leak) { return 1 / (coshl(z) * coshl(z)); }
static number tanh_turn(number s) { return acoshl(1 / sqrtl(s)); }
static void tanh_apply(mpfr_t z, double leak) { mpfr_tanh(z, z, MPFR_RNDN); }

static number sigmoid_value(number z, number leak) { return 1 / (1 + expl(-z)); }
static number sigmoid_slope(number z, number leak) {
    return sigmoid_value(z, 0) * sigmoid_value(-z, 0);
}
static number sigmoid_turn(number s) { return 2 * tanh_turn(4 * s); }
static void sigmoid_apply(mpfr_t z, double leak) {
    mpfr_neg(z, z, MPFR_RNDN);
    mpfr_exp(z, z, MPFR_RNDN);
    mpfr_add_ui(z, z, 1, MPFR_RNDN);
    mpfr_ui_div(z, 1, z, MPFR_RNDN);
}

static const known_activation all[] = {
    [ACTIVATION_IDENTITY] = {identity_value, identity_slope, no_turn, identity_apply},
    [ACTIVATION_RELU] = {relu_value, relu_slope, no_turn, relu_apply},
    [ACTIVATION_LEAKY_RELU] = {leaky_value, leaky_slope, no_turn, leaky_apply, 3, 0},
    [ACTIVATION_TANH] = {tanh_value, tanh_slope, tanh_turn, tanh_apply, 0, 16},
    [ACTIVATION_SIGMOID] = {sigmoid_value, sigmoid_slope, sigmoid_turn, sigmoid_apply, 0, 16},
};
static_assert(sizeof all / sizeof *all == ACTIVATION_COUNT, "each activation needs a row here");

const known_activation *known(activation_id id) { return &all[id]; }
