// The primitives of formulas/interval.h on single numbers, straight from the C library.
#ifndef DINN_INTERVAL_SCALAR_H
#define DINN_INTERVAL_SCALAR_H

#include <tgmath.h>

#include "formulas/precision.h"

#define FORMULA static inline

typedef scalar real;
typedef int mask;

FORMULA real lit(scalar c) { return c; }
FORMULA mask below(real a, real b) { return a < b; }
FORMULA mask at_most(real a, real b) { return a <= b; }
FORMULA real choose(mask m, real a, real b) { return m ? a : b; }
FORMULA real lesser(real a, real b) { return a < b ? a : b; }
FORMULA real greater(real a, real b) { return a > b ? a : b; }
FORMULA real absolute(real x) { return fabs(x); }
FORMULA real whole_below(real x) { return floor(x); }
FORMULA real power_of_two(real n) { return scalbln(lit(1), lrint(n)); }
FORMULA real binade(real x) { return logb(x); }
FORMULA real fused(real a, real b, real c) { return fma(a, b, c); }
FORMULA real square_root(real x) { return sqrt(x); }
FORMULA real previous(real x) { return nextafter(x, lit(0)); }

#include "interval/upward.h"

#endif
