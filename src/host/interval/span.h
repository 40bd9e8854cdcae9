// Single float64 intervals for host code. Safe to call in any floating-point mode.
#ifndef DINN_INTERVAL_SPAN_H
#define DINN_INTERVAL_SPAN_H

#include <math.h>

#include "dinn.h"

typedef dinn_interval span;

// fmin and fmax, which compilers would call.
static inline double least_of(double a, double b) { return isnan(b) ? a : a < b ? a : b; }
static inline double most_of(double a, double b) { return isnan(b) ? a : a > b ? a : b; }

static inline span span_point(double x) { return (span){x, x}; }

static inline span span_hull(span a, span b) {
    return (span){least_of(a.lower, b.lower), most_of(a.upper, b.upper)};
}

// Of two enclosures of one thing.
static inline span span_meet(span a, span b) {
    return (span){most_of(a.lower, b.lower), least_of(a.upper, b.upper)};
}

static inline double span_clamp(double x, span to) {
    return least_of(most_of(x, to.lower), to.upper);
}

static inline span span_negated(span x) { return (span){-x.upper, -x.lower}; }

static inline double span_magnitude(span x) { return most_of(-x.lower, x.upper); }

// Approximate.
static inline double span_width(span x) { return x.upper - x.lower; }

// Whether it is no wider than a decimal number that has been read.
static inline bool span_is_reading(span x) {
    return span_width(x) <= 0x1p-50 * span_magnitude(x) && isfinite(x.upper - x.lower);
}

// Contains the decimal number that `x` is the nearest float64 to.
static inline span span_near(double x) {
    return x == 0 ? span_point(0) : (span){nextafter(x, -INFINITY), nextafter(x, INFINITY)};
}

static inline bool span_is_valid(span x) {
    return x.lower <= x.upper && x.lower < INFINITY && x.upper > -INFINITY;
}

// Approximate, and 0 for an unbounded interval.
static inline double span_middle(span x) {
    double middle = x.lower + (x.upper / 2 - x.lower / 2);
    return isfinite(middle) ? middle : 0;
}

span span_add(span a, span b);
span span_sub(span a, span b);
span span_mul(span a, span b);
span span_div(span a, span b);
// The furthest that a point of x is from `centre`, rounded up.
static inline double span_reach(span x, double centre) {
    return span_magnitude(span_sub(x, span_point(centre)));
}
span span_square(span x);
span span_exp(span x);
// Replaces each by its reach from its middle, or by 0 if that is infinite.
void span_take_radii(span *x, size_t count);
// Everything within relative * |x| + offset of a point x of the interval.
span span_loosen(span x, double relative, double offset);
// The same in place, for intervals that are `stride` apart. NaN stays as it is.
void span_loosen_all(span *x, size_t count, size_t stride, double relative, double offset);

#endif
