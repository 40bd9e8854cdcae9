// Seeded numbers for tests. They come out the same on every machine.
#ifndef DINN_TESTS_DRAW_H
#define DINN_TESTS_DRAW_H

#include "interval/span.h"

typedef struct {
    double roundoff, least, normal, largest;
    int least_exponent, largest_exponent;
} test_format;

extern const test_format test_formats[2];

size_t draw_below(size_t count);
double draw_between(double low, double high);
// The nearest number of the precision.
double narrowed(double x, dinn_precision precision);

// Finite: ordinary, subnormal, huge, whole, or next to a point where a formula changes branch.
double draw_hostile(dinn_precision precision);
// A point, a narrow interval or a wide one, now and then unbounded.
span draw_hostile_interval(dinn_precision precision);

#endif
