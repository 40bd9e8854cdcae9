// The primitives of formulas/interval.h that never round, for a scalar `real` of any precision.
#ifndef DINN_INTERVAL_UNDIRECTED_H
#define DINN_INTERVAL_UNDIRECTED_H

#include <tgmath.h>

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

#endif
