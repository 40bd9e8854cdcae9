// Directed operations with AVX-512, whose instructions carry their own rounding direction. They
// still obey flush-to-zero, so they too are run in FP_UPWARD mode. vector.h includes this.
#ifndef DINN_CPU_EMBEDDED_ROUNDING_H
#define DINN_CPU_EMBEDDED_ROUNDING_H

#define DIRECTED(name, ...)                                                                        \
    (side == UP ? X86(name##_round)(__VA_ARGS__, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC)        \
                : X86(name##_round)(__VA_ARGS__, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC))

FORMULA real add(int side, real a, real b) { return DIRECTED(add, a, b); }
FORMULA real sub(int side, real a, real b) { return DIRECTED(sub, a, b); }
FORMULA real mul(int side, real a, real b) { return DIRECTED(mul, a, b); }
FORMULA real divide(int side, real a, real b) { return DIRECTED(div, a, b); }
FORMULA real muladd(int side, real a, real b, real c) { return DIRECTED(fmadd, a, b, c); }
FORMULA real root(int side, real x) { return DIRECTED(sqrt, x); }

#endif
