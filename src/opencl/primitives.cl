// The primitives of formulas/interval.h from arithmetic that rounds to nearest alone.
//
// Each finds on which side of its result the exact value lies, and steps one number that way if it
// must, so it gives just what directed rounding would. Only a subnormal result goes further, to 0
// or the smallest normal number, and a bound needs operands that are not subnormal. So it makes no
// difference whether the device flushes. They assume correctly rounded add, multiply and fma, as
// OpenCL requires.
#ifndef DINN_OPENCL_PRIMITIVES_CL
#define DINN_OPENCL_PRIMITIVES_CL

#include "formulas/precision.h"

#define NORMAL_ONLY
#define FORMULA static inline __attribute__((always_inline))

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#if LANES == 1
#define IN_LANES(name) name
#else
#define IN_LANES(name) JOIN(name, LANES)
#endif

#if DINN_BITS == 32
#define SCALAR float
#define WHOLE int
#else
#define SCALAR double
#define WHOLE long
#endif
#define WORD JOIN(u, WHOLE)

typedef IN_LANES(SCALAR) real;
typedef IN_LANES(WHOLE) whole;
typedef IN_LANES(WORD) word;
typedef whole mask;

#define bits_of IN_LANES(JOIN(as_, WORD))
#define signed_bits_of IN_LANES(JOIN(as_, WHOLE))
#define real_of IN_LANES(JOIN(as_, SCALAR))

#include "formulas/scalar_logic.h"

#define SIGN_BIT ((WORD)1 << (DINN_BITS - 1))
#define NORMAL_BITS ((WORD)1 << FRACTION_BITS)
#define ONE_BITS (EXPONENT_BIAS * NORMAL_BITS)
#define INFINITE_BITS ((2 * EXPONENT_BIAS + 1) * NORMAL_BITS)

FORMULA word pick(mask m, word a, word b) { return m ? a : b; }
FORMULA word sign_of(real x) { return bits_of(x) & SIGN_BIT; }
FORMULA word size_of(real x) { return bits_of(x) & ~SIGN_BIT; }
FORMULA mask is_subnormal(real x) { return size_of(x) - 1 < NORMAL_BITS - 1; }
FORMULA mask is_normal(real x) { return size_of(x) - NORMAL_BITS < INFINITE_BITS - NORMAL_BITS; }

// Whether that side of a number with this sign is away from zero.
FORMULA mask is_outer(int side, word sign) { return sign == (side == UP ? 0 : SIGN_BIT); }

FORMULA real normal_bound(int side, real x) {
    word size = pick(is_outer(side, sign_of(x)), NORMAL_BITS, 0);
    return choose(is_subnormal(x), real_of(sign_of(x) | size), x);
}

// A normal |x| is fraction_of(x) * 2^exponent_of(x), with the fraction in [1, 2).
FORMULA real fraction_of(real x) { return real_of((bits_of(x) & (NORMAL_BITS - 1)) | ONE_BITS); }
FORMULA whole exponent_of(real x) {
    return signed_bits_of(size_of(x) >> FRACTION_BITS) - EXPONENT_BIAS;
}

// The bound of +-exact * 2^exponent. `near` is a number next to the exact fraction, which is
// between 1/2 and 4, and `excess` has the sign of exact - near.
FORMULA real assembled(int side, word sign, real near, real excess, whole exponent) {
    mask outer = is_outer(side, sign);
    word size = bits_of(near);
    size = pick(outer, pick(excess > 0, size + 1, size), pick(excess < 0, size - 1, size));
    exponent += exponent_of(real_of(size));
    size = (size & (NORMAL_BITS - 1)) | bits_of(exponent + EXPONENT_BIAS) << FRACTION_BITS;
    size = pick(exponent <= -EXPONENT_BIAS, pick(outer, NORMAL_BITS, 0), size);
    size = pick(exponent > EXPONENT_BIAS, pick(outer, INFINITE_BITS, INFINITE_BITS - 1), size);
    return real_of(sign | size);
}

// Taking the larger operand from the sum is exact, so one comparison holds if the sum is short.
// Neither holds otherwise, since rounding and flushing never pass a normal number or zero.
FORMULA real add_up(real a, real b) {
    real sum = a + b;
    mask tiny = size_of(sum) < NORMAL_BITS;
    sum = choose(tiny, real_of(sign_of(sum)), sum);
    word next = pick(tiny, NORMAL_BITS, pick(sum > 0, bits_of(sum) + 1, bits_of(sum) - 1));
    return choose((sum - a < b) | (sum - b < a), real_of(next), sum);
}

FORMULA real add(int side, real a, real b) { return side == UP ? add_up(a, b) : -add_up(-a, -b); }
FORMULA real sub(int side, real a, real b) { return add(side, a, -b); }

// Among fractions nothing overflows or underflows, so a residual from fma has the right sign. With
// an operand that is 0, infinite or NaN, the device's own product is exact.
FORMULA real mul(int side, real a, real b) {
    real x = fraction_of(a), y = fraction_of(b), near = x * y;
    real bound = assembled(side, sign_of(a) ^ sign_of(b), near, fma(x, y, -near),
                           exponent_of(a) + exponent_of(b));
    return choose(is_normal(a) & is_normal(b), bound, a * b);
}

// OpenCL lets these err by 2.5 and 3 units in the last place. With up to a hundred, one step of
// Newton's method leaves far less than half a unit before it rounds, and so lands on a neighbour.
FORMULA real rough_reciprocal(real x) { return 1 / x; }
FORMULA real rough_root(real x) { return sqrt(x); }

FORMULA real divide(int side, real a, real b) {
    real x = fraction_of(a), y = fraction_of(b), reciprocal = rough_reciprocal(y);
    real guess = x * reciprocal, near = fma(fma(-guess, y, x), reciprocal, guess);
    real bound = assembled(side, sign_of(a) ^ sign_of(b), near, fma(-near, y, x),
                           exponent_of(a) - exponent_of(b));
    mask extreme = (size_of(b) == 0) | (size_of(b) == INFINITE_BITS); // and the other's reciprocal
    return choose(is_normal(a) & is_normal(b), bound,
                  a * choose(extreme, real_of(bits_of(b) ^ INFINITE_BITS), b));
}

FORMULA real root(int side, real x) {
    whole exponent = exponent_of(x);
    real y = choose((exponent & 1) != 0, 2 * fraction_of(x), fraction_of(x)), guess = rough_root(y);
    real near = fma(fma(-guess, guess, y), rough_reciprocal(2 * guess), guess);
    real bound = assembled(side, 0, near, fma(-near, near, y), exponent >> 1);
    return choose(x < 0, lit(NAN), choose(is_normal(x), bound, x));
}

// Rounds twice.
FORMULA real muladd(int side, real a, real b, real c) { return add(side, mul(side, a, b), c); }

FORMULA real fused(real a, real b, real c) { return fma(a, b, c); }
FORMULA real absolute(real x) { return real_of(size_of(x)); }
FORMULA real whole_below(real x) { return floor(x); }
FORMULA real binade(real x) { return IN_LANES(JOIN(convert_, SCALAR))(exponent_of(x)); }
FORMULA scalar scalar_of(size_t bits) { return JOIN(as_, SCALAR)((WORD)bits); }

FORMULA real power_of_two(real n) {
    return real_of(bits_of(IN_LANES(JOIN(convert_, WHOLE))(n) + EXPONENT_BIAS) << FRACTION_BITS);
}

#endif
