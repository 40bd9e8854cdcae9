// exp, log, tanh and sigmoid from series with proven remainders; no maths library promises a bound.
// Each series has only non-negative terms, so rounding every step to one side bounds it there.
#ifndef DINN_FORMULAS_ELEMENTARY_H
#define DINN_FORMULAS_ELEMENTARY_H

#include "formulas/interval.h"

// n * (ln 2 - LN2_HEAD), bounded on one side.
FORMULA real ln2_tail_bound(int side, real n) {
    mask wants_larger = side == UP ? below(lit(0), n) : below(n, lit(0));
    return mul(side, n, choose(wants_larger, lit(LN2_TAIL_ABOVE), lit(LN2_TAIL_BELOW)));
}

// exp(r) - 1 for 0 <= r <= 1. With N terms, Taylor's theorem gives
//   N! * (exp(r) - 1) = sum over 0 < i < N of (N! / i!) * r^i + exp(t) * r^N,  0 <= t <= r,
// where 1 <= exp(t) < 3 and every other coefficient is an exact integer.
FORMULA real expm1_series(int side, real r) {
    real sum = side == UP ? lit(3) : lit(1);
    scalar coefficient = 1;
    UNROLLED for (int i = EXP_TERMS; i > 1; i--) {
        coefficient *= (scalar)i;
        sum = muladd(side, sum, r, lit(coefficient));
    }
    return mul(side, divide(side, sum, lit(coefficient)), r);
}

// Splits exp(x) into 2^n * (1 + rest), with `rest` bounded on one side. |x| <= EXP_RANGE.
// n is at most x / ln 2, so the exact r = x - n * ln 2 is at least 0; it is below 0.7.
FORMULA real exp_split(int side, real x, real *n) {
    *n = whole_below(mul(DOWN, x, choose(below(x, lit(0)), lit(LOG2E_ABOVE), lit(LOG2E_BELOW))));
    real r = sub(side, sub(side, x, *n * lit(LN2_HEAD)), ln2_tail_bound(-side, *n));
    return expm1_series(side, greater(r, lit(0)));
}

// Clamping x changes no bound: at the clamp they are already 0 and the least positive number, or
// the largest finite number and infinity. 2^n is applied in halves, of which the first is exact.
FORMULA real exp_bound(int side, real x) {
    real n;
    real rest = exp_split(side, lesser(greater(x, lit(-EXP_RANGE)), lit(EXP_RANGE)), &n);
    real part = whole_below(n * lit(0.5F));
    return mul(side, add(side, rest, lit(1)) * power_of_two(part), power_of_two(n - part));
}

FORMULA interval interval_exp(interval x) {
    return interval_of(exp_bound(DOWN, x.lo), exp_bound(UP, x.hi));
}

// tanh(x) = e / (e + 2) for x >= 0, which rises with e = exp(2x) - 1. From x = 20 on, tanh is
// within half a unit in the last place of 1, so the bounds there hold for every larger x.
FORMULA real tanh_of_size(int side, real x) {
    real n;
    real rest = exp_split(side, lit(2) * lesser(x, lit(20)), &n);
    real e = muladd(side, power_of_two(n), rest, sub(side, power_of_two(n), lit(1)));
    return lesser(divide(side, e, add(-side, e, lit(2))), lit(1));
}

FORMULA real tanh_bound(int side, real x) {
    real size = absolute(x);
    return choose(below(x, lit(0)), -tanh_of_size(-side, size), tanh_of_size(side, size));
}

FORMULA interval interval_tanh(interval x) {
    return interval_of(tanh_bound(DOWN, x.lo), tanh_bound(UP, x.hi));
}

FORMULA interval interval_sigmoid(interval x) {
    interval one = interval_point(lit(1));
    return interval_ratio(one, interval_add(one, interval_exp(interval_neg(x))));
}

// |log(m)| = 2s * (1 + s^2/3 + s^4/5 + ...) with s = |m - 1| / (m + 1), for 3/4 <= m < 3/2, where
// m - 1 is exact and s <= 1/5. What follows the terms kept is between 0 and 1 times the next power.
FORMULA real log_series(int side, real m) {
    real s = divide(side, absolute(m - lit(1)), add(-side, m, lit(1)));
    real square = mul(side, s, s);
    real sum = side == UP ? lit(1) : lit(0);
    UNROLLED for (int i = LOG_TERMS - 1; i >= 0; i--) {
        sum = muladd(side, sum, square, divide(side, lit(1), lit((scalar)(2 * i + 1))));
    }
    return mul(side, lit(2) * s, sum);
}

// log(x) = n * ln 2 + log(m) for finite x > 0. The scalings that give m are exact.
FORMULA real log_bound(int side, real x) {
    mask small = below(x, lit(1));
    real centred = x * choose(small, lit(0x1p64F), lit(0x1p-64F));
    real n = binade(centred);
    real m = centred * power_of_two(-n);
    mask high = at_most(lit(1.5F), m);
    m = choose(high, m * lit(0.5F), m);
    n = n + choose(high, lit(1), lit(0)) + choose(small, lit(-64), lit(64));
    real log_m = choose(below(m, lit(1)), -log_series(-side, m), log_series(side, m));
    return add(side, n * lit(LN2_HEAD), add(side, ln2_tail_bound(side, n), log_m));
}

// Points at or below 0 are outside the domain and left out; with no other the result is entire.
FORMULA interval interval_log(interval x) {
    mask finite_above = below(lit(0), x.hi) & below(x.hi, lit(INFINITY));
    return interval_of(choose(below(lit(0), x.lo), log_bound(DOWN, x.lo), lit(-INFINITY)),
                       choose(finite_above, log_bound(UP, x.hi), lit(INFINITY)));
}

#endif
