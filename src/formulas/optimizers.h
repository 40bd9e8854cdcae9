// The update rules, one weight at a time. `k` holds the constants that catalogue.h names.
// The interval rules are built from interval operations alone, so they contain every real update.
#ifndef DINN_FORMULAS_OPTIMIZERS_H
#define DINN_FORMULAS_OPTIMIZERS_H

#include "formulas/catalogue.h"
#include "formulas/interval.h"

// G: the loss's gradient with the L1 penalty's, clipped. Widening it by a negligible amount keeps a
// dead unit's moments out of the subnormal range, where processors are slow.
FORMULA interval update_gradient(interval w, interval loss_gradient, const interval *k) {
    interval g = interval_add(loss_gradient, interval_signed(k[K_L1], w));
    g = interval_min(interval_max(g, interval_neg(k[K_CLIP])), k[K_CLIP]);
    return interval_add(g, interval_around_zero(lit(NEGLIGIBLE)));
}

// W <- (1 - rate * l2) * W - size * direction. Written so, weight decay narrows W.
FORMULA interval update_weight(interval w, interval size, interval direction, const interval *k) {
    interval moved = interval_sub(interval_scale(k[K_DECAY], w), interval_scale(size, direction));
    return interval_choose(below(lit(0), k[K_FROZEN].hi), w, moved);
}

// m <- beta1 * m + (1 - beta1) * G. For plain momentum the second factor is 1.
FORMULA interval first_moment(interval m, interval g, const interval *k) {
    return interval_add(interval_scale(k[K_BETA1], m), interval_scale(k[K_GAIN1], g));
}

// rate / (1 - beta1^k) / (sqrt(v / (1 - beta2^k)) + eps)
FORMULA interval adam_step_size(interval v, const interval *k) {
    interval divisor = interval_add(interval_root(interval_times(k[K_UNBIAS2], v)), k[K_EPS]);
    return interval_ratio(k[K_RATE], divisor);
}

// Each rule maps (gradient, W, m, v) to (W, m, v), as far as it has them.
FORMULA void sgd_rule(interval *out, const interval *in, const interval *k) {
    out[0] = update_weight(in[1], k[K_RATE], update_gradient(in[1], in[0], k), k);
}

FORMULA void momentum_rule(interval *out, const interval *in, const interval *k) {
    out[1] = first_moment(in[2], update_gradient(in[1], in[0], k), k);
    out[0] = update_weight(in[1], k[K_RATE], out[1], k);
}

// Adam unmodified: v is an interval, whose lower end stays near 0 while G straddles 0.
FORMULA void adam_rule(interval *out, const interval *in, const interval *k) {
    interval g = update_gradient(in[1], in[0], k);
    out[1] = first_moment(in[2], g, k);
    out[2] = interval_add(interval_scale(k[K_BETA2], in[3]),
                          interval_scale(k[K_GAIN2], interval_square(g)));
    out[0] = update_weight(in[1], adam_step_size(out[2], k), out[1], k);
}

// I-Adam, as train/step.c sets it out. v is whatever real number is stored, so it needs no
// rounding.
FORMULA void i_adam_rule(interval *out, const interval *in, const interval *k) {
    interval g = update_gradient(in[1], in[0], k);
    interval m = first_moment(in[2], g, k);
    real size = add(EITHER, absolute(ball_around(g).mid), lit(NEGLIGIBLE));
    real fresh = mul(EITHER, mul(EITHER, k[K_GAIN2].lo, size), size);
    real v = add(EITHER, mul(EITHER, k[K_BETA2].lo, in[3].lo), fresh);
    v = lesser(v, lit(LARGEST));
    out[0] = update_weight(in[1], adam_step_size(interval_point(v), k), m, k);
    out[1] = m;
    out[2] = interval_point(v);
}

// The same rules on real numbers, in ordinary arithmetic.
FORMULA real plain_gradient(real w, real loss_gradient, const interval *k) {
    real l1 = k[K_L1].lo;
    real g = loss_gradient + choose(below(lit(0), w), l1, choose(below(w, lit(0)), -l1, lit(0)));
    return lesser(k[K_CLIP].lo, greater(-k[K_CLIP].lo, g));
}

FORMULA interval plain_weight(real w, real direction, const interval *k) {
    real moved = k[K_DECAY].lo * w - k[K_RATE].lo * direction;
    return interval_point(choose(below(lit(0), k[K_FROZEN].lo), w, moved));
}

FORMULA void plain_sgd_rule(interval *out, const interval *in, const interval *k) {
    out[0] = plain_weight(in[1].lo, plain_gradient(in[1].lo, in[0].lo, k), k);
}

FORMULA void plain_momentum_rule(interval *out, const interval *in, const interval *k) {
    out[1] = interval_point(k[K_BETA1].lo * in[2].lo + plain_gradient(in[1].lo, in[0].lo, k));
    out[0] = plain_weight(in[1].lo, out[1].lo, k);
}

FORMULA void plain_adam_rule(interval *out, const interval *in, const interval *k) {
    real g = plain_gradient(in[1].lo, in[0].lo, k);
    real m = k[K_BETA1].lo * in[2].lo + k[K_GAIN1].lo * g;
    real v = k[K_BETA2].lo * in[3].lo + k[K_GAIN2].lo * g * g;
    out[0] = plain_weight(in[1].lo, m / (root(EITHER, k[K_UNBIAS2].lo * v) + k[K_EPS].lo), k);
    out[1] = interval_point(m);
    out[2] = interval_point(v);
}

#endif
