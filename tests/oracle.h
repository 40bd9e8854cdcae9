// Exact answers, from MPFR.
#ifndef DINN_TESTS_ORACLE_H
#define DINN_TESTS_ORACLE_H

#include "support.h"

#include <stdio.h>

#include <mpfr.h>

// Enough for the exact sum of any float64 products.
enum { EXACT_BITS = 4400 };

// The number of the precision on that side of x.
double oracle_round(const mpfr_t x, dinn_precision precision, mpfr_rnd_t side);

// The narrowest interval of the precision around the operation's range. False if it has no range,
// or the operation is a measure and `a` is unbounded.
bool oracle_apply(span *range, dinn_operation operation, dinn_precision precision, span a, span b);

// The same for the sum of a[i] * b[i * stride], over `count` bounded terms.
span oracle_dot(dinn_precision precision, size_t count, const span *a, const span *b,
                size_t stride);

#endif
