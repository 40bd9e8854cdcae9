// Interval arithmetic, free of branches so that `real` may be a scalar or a vector.
//
// A device defines these before it includes any formula:
//   real, mask                    a number and a comparison's result; masks combine with & and |
//   FORMULA                       the qualifiers of an inline function
//   lit(c)                        the constant c, which must be exact in the precision
//   below(a, b), at_most(a, b)    a < b and a <= b, false for NaN
//   choose(m, a, b)               a where m holds, else b
//   lesser(a, b), greater(a, b)   minimum and maximum; b when either is NaN
//   absolute, whole_below         |x| and floor(x), for |x| < 2^20 in the second case
//   power_of_two, binade          2^n and floor(log2(x)), within the normal range
//   add, sub, mul, divide, root, muladd
//                                 take DOWN (-1) or UP (1) first, and return a bound on that side
//
// An interval is a non-empty set of real numbers: lo <= hi, lo < +inf, hi > -inf, and no NaN. Every
// function keeps that invariant and contains its exact range. Tightness is not promised.
#ifndef DINN_FORMULAS_INTERVAL_H
#define DINN_FORMULAS_INTERVAL_H

typedef struct {
    real lo, hi;
} interval;

// Midpoint-radius form. Unbounded is <0, inf>.
typedef struct {
    real mid, rad;
} ball;

FORMULA interval interval_of(real lo, real hi) {
    interval x = {lo, hi};
    return x;
}

FORMULA interval interval_point(real x) { return interval_of(x, x); }

FORMULA interval interval_around_zero(real radius) { return interval_of(-radius, radius); }

FORMULA interval interval_entire(void) { return interval_around_zero(lit(INFINITY)); }

FORMULA interval interval_choose(mask m, interval a, interval b) {
    return interval_of(choose(m, a.lo, b.lo), choose(m, a.hi, b.hi));
}

FORMULA interval interval_neg(interval x) { return interval_of(-x.hi, -x.lo); }

FORMULA interval interval_add(interval a, interval b) {
    return interval_of(add(DOWN, a.lo, b.lo), add(UP, a.hi, b.hi));
}

FORMULA interval interval_sub(interval a, interval b) {
    return interval_of(sub(DOWN, a.lo, b.hi), sub(UP, a.hi, b.lo));
}

FORMULA interval interval_min(interval a, interval b) {
    return interval_of(lesser(a.lo, b.lo), lesser(a.hi, b.hi));
}

FORMULA interval interval_max(interval a, interval b) {
    return interval_of(greater(a.lo, b.lo), greater(a.hi, b.hi));
}

FORMULA interval interval_hull(interval a, interval b) {
    return interval_of(lesser(a.lo, b.lo), greater(a.hi, b.hi));
}

FORMULA real interval_magnitude(interval x) { return greater(-x.lo, x.hi); }

FORMULA interval interval_abs(interval x) {
    return interval_of(greater(greater(x.lo, -x.hi), lit(0)), interval_magnitude(x));
}

// k times every subgradient of |x|, for k >= 0.
FORMULA interval interval_signed(interval k, interval x) {
    return interval_of(choose(below(lit(0), x.lo), k.lo, -k.hi),
                       choose(below(x.hi, lit(0)), -k.lo, k.hi));
}

// The extreme of four corner values on one side, passing over those that are NaN.
FORMULA real corner_bound(int side, real p, real q, real r, real s) {
    return side == UP ? greater(p, greater(q, greater(r, greater(s, lit(-INFINITY)))))
                      : lesser(p, lesser(q, lesser(r, lesser(s, lit(INFINITY)))));
}

FORMULA real product_bound(int side, interval a, interval b) {
    return corner_bound(side, mul(side, a.lo, b.lo), mul(side, a.lo, b.hi), mul(side, a.hi, b.lo),
                        mul(side, a.hi, b.hi));
}

// A NaN corner is 0 * inf and stands for 0, which the other corners span unless all four are NaN:
// that is [0, 0] times the whole line.
FORMULA interval interval_mul(interval a, interval b) {
    interval x = interval_of(product_bound(DOWN, a, b), product_bound(UP, a, b));
    return interval_choose(below(x.hi, x.lo), interval_point(lit(0)), x);
}

// k * x for k >= 0, in half the multiplications. 0 * inf may count as unbounded.
FORMULA interval interval_scale(interval k, interval x) {
    real lo = lesser(mul(DOWN, x.lo, k.lo), mul(DOWN, x.lo, k.hi));
    real hi = greater(mul(UP, x.hi, k.lo), mul(UP, x.hi, k.hi));
    return interval_of(greater(lo, lit(-INFINITY)), lesser(hi, lit(INFINITY)));
}

// a * b for a >= 0 and b >= 0, unless one is [0, 0] and the other unbounded.
FORMULA interval interval_times(interval a, interval b) {
    return interval_of(mul(DOWN, a.lo, b.lo), mul(UP, a.hi, b.hi));
}

FORMULA real quotient_bound(int side, interval a, interval b) {
    return corner_bound(side, divide(side, a.lo, b.lo), divide(side, a.lo, b.hi),
                        divide(side, a.hi, b.lo), divide(side, a.hi, b.hi));
}

// A zero end of b takes the sign of the side that b lies on, so that its corners are the one-sided
// limits. The other corners span those that are NaN (0 / 0 and inf / inf).
FORMULA interval interval_div(interval a, interval b) {
    mask positive = at_most(lit(0), b.lo) & below(lit(0), b.hi);
    mask negative = below(b.lo, lit(0)) & at_most(b.hi, lit(0));
    interval size = interval_of(absolute(b.lo), absolute(b.hi));
    interval signed_b = interval_choose(positive, size, interval_neg(size));
    interval x = interval_of(quotient_bound(DOWN, a, signed_b), quotient_bound(UP, a, signed_b));
    return interval_choose(positive | negative, x, interval_entire());
}

// a / b for a >= 0 and b >= 0 whose upper ends are positive.
FORMULA interval interval_ratio(interval a, interval b) {
    return interval_of(divide(DOWN, a.lo, b.hi), divide(UP, a.hi, b.lo));
}

FORMULA interval interval_square(interval x) {
    interval size = interval_abs(x);
    return interval_times(size, size);
}

// The square root of x >= 0.
FORMULA interval interval_root(interval x) { return interval_of(root(DOWN, x.lo), root(UP, x.hi)); }

// Negative points are outside the domain and left out; with no other point the result is entire.
FORMULA interval interval_sqrt(interval x) {
    interval y = interval_root(interval_of(greater(x.lo, lit(0)), x.hi));
    return interval_choose(below(x.hi, lit(0)), interval_entire(), y);
}

// The midpoint is rounded up, so the lower end is the further from it. For an unbounded interval
// the midpoint is infinite or NaN.
FORMULA ball ball_around(interval x) {
    real mid = muladd(UP, x.lo, lit(0.5F), mul(UP, x.hi, lit(0.5F)));
    ball b = {mid, sub(UP, mid, x.lo)};
    return b;
}

FORMULA ball ball_from_interval(interval x) {
    ball b = ball_around(x);
    mask bounded = below(absolute(b.mid), lit(INFINITY));
    ball kept = {choose(bounded, b.mid, lit(0)), choose(bounded, b.rad, lit(INFINITY))};
    return kept;
}

// A midpoint or radius that is infinite or NaN gives the whole line: mid * 0 is 0 or else NaN.
FORMULA interval interval_from_ball(ball b) {
    interval x = interval_sub(interval_point(b.mid), interval_around_zero(b.rad + b.mid * lit(0)));
    return interval_of(greater(x.lo, lit(-INFINITY)), lesser(x.hi, lit(INFINITY)));
}

// The measures enclose the exact real value, so they are intervals too. An unbounded interval has a
// width and a radius of [LARGEST, inf].
FORMULA interval interval_width(interval x) {
    return interval_of(lesser(sub(DOWN, x.hi, x.lo), lit(LARGEST)), sub(UP, x.hi, x.lo));
}

FORMULA interval interval_half(real x) {
    return interval_scale(interval_point(lit(0.5F)), interval_point(x));
}

// As in IEEE 1788, the whole line's midpoint is 0 and a half-line's is its furthest finite number.
FORMULA interval interval_midpoint(interval x) {
    real unbounded = choose(below(lit(-INFINITY), x.lo), lit(LARGEST), lit(0)) -
                     choose(below(x.hi, lit(INFINITY)), lit(LARGEST), lit(0));
    return interval_choose(below(interval_magnitude(x), lit(INFINITY)),
                           interval_add(interval_half(x.lo), interval_half(x.hi)),
                           interval_point(unbounded));
}

// The upper end reaches both ends of x from any number in interval_midpoint(x).
FORMULA interval interval_radius(interval x) {
    interval radius = interval_sub(interval_half(x.hi), interval_half(x.lo));
    return interval_of(lesser(greater(radius.lo, lit(0)), lit(LARGEST)),
                       interval_magnitude(interval_sub(x, interval_midpoint(x))));
}

// The paper's uncertainty level: width over |midpoint|.
FORMULA interval interval_beta(interval x) {
    return interval_abs(interval_div(interval_width(x), interval_midpoint(x)));
}

// Everything that x may become through a relative and then an absolute error.
FORMULA interval interval_loosen(interval x, real relative, real offset) {
    interval factor = interval_add(interval_point(lit(1)), interval_around_zero(relative));
    return interval_add(interval_mul(factor, x), interval_around_zero(offset));
}

#endif
