// The primitives of formulas/interval.h on a CUDA device, where each instruction has its direction.
#ifndef DINN_CUDA_PRIMITIVES_CUH
#define DINN_CUDA_PRIMITIVES_CUH

#include <math.h>

#include "formulas/precision.h"

#define FORMULA static __device__ __forceinline__

typedef scalar real;
typedef int mask;

#include "formulas/scalar_logic.h"

#if DINN_BITS == 32
#define BY_PRECISION(narrow, wide) narrow
#else
#define BY_PRECISION(narrow, wide) wide
#endif

typedef BY_PRECISION(unsigned, unsigned long long) word;

#define DIRECTED(narrow, wide, ...)                                                                \
    (side == UP ? BY_PRECISION(narrow##_ru, wide##_ru)(__VA_ARGS__)                                \
                : BY_PRECISION(narrow##_rd, wide##_rd)(__VA_ARGS__))

FORMULA real add(int side, real a, real b) { return DIRECTED(__fadd, __dadd, a, b); }
FORMULA real sub(int side, real a, real b) { return DIRECTED(__fsub, __dsub, a, b); }
FORMULA real mul(int side, real a, real b) { return DIRECTED(__fmul, __dmul, a, b); }
FORMULA real divide(int side, real a, real b) { return DIRECTED(__fdiv, __ddiv, a, b); }
FORMULA real root(int side, real x) { return DIRECTED(__fsqrt, __dsqrt, x); }
FORMULA real muladd(int side, real a, real b, real c) { return DIRECTED(__fmaf, __fma, a, b, c); }

// To nearest.
FORMULA real fused(real a, real b, real c) { return BY_PRECISION(fmaf, fma)(a, b, c); }

FORMULA real absolute(real x) { return BY_PRECISION(fabsf, fabs)(x); }
FORMULA real whole_below(real x) { return BY_PRECISION(floorf, floor)(x); }

FORMULA word bits_of(real x) {
    return (word)BY_PRECISION(__float_as_uint, __double_as_longlong)(x);
}

FORMULA scalar scalar_of(size_t bits) {
    return BY_PRECISION(__uint_as_float((word)bits), __longlong_as_double((long long)bits));
}

FORMULA real power_of_two(real n) {
    return scalar_of((word)((int)n + EXPONENT_BIAS) << FRACTION_BITS);
}

FORMULA real binade(real x) {
    return (real)((int)(bits_of(absolute(x)) >> FRACTION_BITS) - EXPONENT_BIAS);
}

#endif
