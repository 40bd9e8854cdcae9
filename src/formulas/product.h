// The scalar parts of the fast matrix product. docs/guarantees.md has the proof.
//
// Over a block of n terms a device computes, rounding to nearest and in any order,
//     mid = sum of a.mid * b.mid        rad = sum of a.first * b.first + a.second * b.second
// from the factors below, and fast_enclosure turns the pair into an interval.
#ifndef DINN_FORMULAS_PRODUCT_H
#define DINN_FORMULAS_PRODUCT_H

#include "formulas/catalogue.h"
#include "formulas/interval.h"

typedef struct {
    real gamma;   // the midpoint's rounding error over the sum of |a.mid * b.mid|
    real inflate; // undoes the radius's own rounding
    real floor;   // covers results that underflow or are flushed, in both sums
    real lift;    // covers a subnormal operand that is read as zero
} fast_terms;

typedef struct {
    real mid, first, second;
} fast_factors;

// The relative error of n roundings of size e.
// It is n * e / (1 - n * e), where both operands are exact.
FORMULA real rounding_growth(int n, scalar e) {
    real total = lit((scalar)n * e);
    return divide(UP, total, lit(1) - total);
}

FORMULA real fast_floor(int n) { return lit((scalar)(8 * n) * SMALLEST_NORMAL); }

// `radius_roundoff` is the relative error of one operation of the unit that sums the radius.
FORMULA fast_terms fast_terms_for(int n, scalar radius_roundoff, int flushes_operands) {
    fast_terms terms;
    terms.gamma = rounding_growth(n, ROUNDOFF);
    terms.inflate = add(UP, lit(1), rounding_growth(2 * n, radius_roundoff));
    terms.floor = fast_floor(n);
    terms.lift = lit(flushes_operands ? SMALLEST_NORMAL : 0);
    return terms;
}

FORMULA fast_factors fast_left(ball a, fast_terms terms) {
    fast_factors f = {a.mid, absolute(a.mid), add(UP, a.rad, terms.lift)};
    return f;
}

FORMULA fast_factors fast_right(ball b, fast_terms terms) {
    real size = absolute(b.mid);
    real rad = add(UP, b.rad, terms.lift);
    fast_factors f = {b.mid, muladd(UP, terms.gamma, size, rad), add(UP, size, rad)};
    return f;
}

// Overflow in either sum leaves it infinite or NaN, which gives the whole line.
FORMULA interval fast_enclosure(real mid, real rad, fast_terms terms) {
    ball sum = {mid, muladd(UP, rad, terms.inflate, terms.floor)};
    return interval_from_ball(sum);
}

#endif
