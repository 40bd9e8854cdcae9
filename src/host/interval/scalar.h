// The primitives of formulas/interval.h on single numbers, straight from the C library.
#ifndef DINN_INTERVAL_SCALAR_H
#define DINN_INTERVAL_SCALAR_H

#include "formulas/precision.h"

#define FORMULA static inline

typedef scalar real;
typedef int mask;

#include "interval/undirected.h"

FORMULA real fused(real a, real b, real c) { return fma(a, b, c); }
FORMULA real square_root(real x) { return sqrt(x); }
FORMULA real previous(real x) { return nextafter(x, lit(0)); }

#include "interval/upward.h"

#endif
