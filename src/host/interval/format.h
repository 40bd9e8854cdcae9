// The floating-point formats.
#ifndef DINN_INTERVAL_FORMAT_H
#define DINN_INTERVAL_FORMAT_H

#include <float.h>

#include "dinn.h"

// One rounding to nearest changes x by at most roundoff * |x| + normal, unless |x| > largest.
typedef struct {
    double roundoff, least, normal, largest; // `least` and `normal` are the least of their kinds
    int least_exponent, largest_exponent;
} number_format;

static const number_format number_formats[] = {
    [DINN_FLOAT32] = {FLT_EPSILON / 2, FLT_TRUE_MIN, FLT_MIN, FLT_MAX, -149, 128},
    [DINN_FLOAT64] = {DBL_EPSILON / 2, DBL_TRUE_MIN, DBL_MIN, DBL_MAX, -1074, 1024}};

// The nearest number of the precision.
double narrowed(double x, dinn_precision precision);

#endif
