// What every formula needs first, above all the constants of the precision that DINN_BITS chooses.
#ifndef DINN_FORMULAS_PRECISION_H
#define DINN_FORMULAS_PRECISION_H

// EITHER is for a result that no bound depends on, but that every device should agree on.
enum { DOWN = -1, UP = 1, EITHER = UP };

#if defined(__CUDACC__) || defined(DINN_OPENCL_C)
#define UNROLLED _Pragma("unroll")
#elif defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

#if DINN_BITS == 32
typedef float scalar;
#define FRACTION_BITS 23
#define EXPONENT_BIAS 127
#define ROUNDOFF 0x1p-24F
#define SMALLEST_NORMAL 0x1p-126F
#define LARGEST 0x1.fffffep127F
// Far below any gradient that matters, yet its square times a rate is still a normal number.
#define NEGLIGIBLE 0x1p-50F
// ln 2 - LN2_HEAD lies between the tails. The head is short, so its multiples are exact.
#define LN2_HEAD 0x1.62e4p-1F
#define LN2_TAIL_BELOW 0x1.7f7d1cp-20F
#define LN2_TAIL_ABOVE 0x1.7f7d1ep-20F
#define LOG2E_BELOW 0x1.715476p0F
#define LOG2E_ABOVE 0x1.715478p0F
// Beyond +-EXP_RANGE, exp is above every finite number or below every positive one.
#define EXP_RANGE 105
// EXP_TERMS! must be exact in this precision.
#define EXP_TERMS 10
#define LOG_TERMS 6
#elif DINN_BITS == 64
typedef double scalar;
#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#define ROUNDOFF 0x1p-53
#define SMALLEST_NORMAL 0x1p-1022
#define LARGEST 0x1.fffffffffffffp1023
#define NEGLIGIBLE 0x1p-400
#define LN2_HEAD 0x1.62e42feep-1
#define LN2_TAIL_BELOW 0x1.a39ef35793c76p-33
#define LN2_TAIL_ABOVE 0x1.a39ef35793c77p-33
#define LOG2E_BELOW 0x1.71547652b82fep0
#define LOG2E_ABOVE 0x1.71547652b82ffp0
#define EXP_RANGE 746
#define EXP_TERMS 17
#define LOG_TERMS 12
#else
#error "DINN_BITS must be 32 or 64"
#endif

#endif
