// Directed operations on a processor that is in FP_UPWARD mode, for scalars and vectors alike.
// Rounding down is rounding the negated result up. In any other mode these are ordinary operations.
//
// The includer defines `real` and its comparisons, `fused` (a * b + c), `square_root` and
// `previous` (the next number below a positive one).
#ifndef DINN_INTERVAL_UPWARD_H
#define DINN_INTERVAL_UPWARD_H

// Hides a value from the optimiser, which would otherwise cancel the negations below, or fold a
// caller's negation into a fused multiply-add.
FORMULA real hidden(real x) {
#ifdef __x86_64__
    __asm__("" : "+v"(x));
#else
    __asm__("" : "+w"(x));
#endif
    return x;
}

// x for UP, and -x for DOWN.
FORMULA real facing(int side, real x) { return side == UP ? x : hidden(-x); }

#ifdef NORMAL_ONLY // see backend/forms.h
FORMULA mask is_subnormal(real x) { return x != 0 && absolute(x) < SMALLEST_NORMAL; }

FORMULA real normal_bound(int side, real x) {
    return is_subnormal(x) ? copysign((x > 0) == (side == UP) ? SMALLEST_NORMAL : lit(0), x) : x;
}
#else
FORMULA real normal_bound(int side, real x) { return x; }
#endif

// The result of an operation on operands that face that side.
FORMULA real turned_back(int side, real x) {
    return normal_bound(side, side == UP ? hidden(x) : -hidden(x));
}

FORMULA real add(int side, real a, real b) {
    return turned_back(side, side == UP ? a + b : hidden(-a) - b);
}

FORMULA real sub(int side, real a, real b) { return turned_back(side, side == UP ? a - b : b - a); }

FORMULA real mul(int side, real a, real b) { return turned_back(side, facing(side, a) * b); }

FORMULA real divide(int side, real a, real b) { return turned_back(side, facing(side, a) / b); }

FORMULA real muladd(int side, real a, real b, real c) {
#ifdef NORMAL_ONLY
    return add(side, mul(side, a, b), c);
#else
    return turned_back(side, fused(facing(side, a), b, facing(side, c)));
#endif
}

// The root rounded up is exact just when its square, rounded up, is x again.
FORMULA real root(int side, real x) {
    real above = square_root(x);
    return side == UP ? above : choose(below(x, above * above), previous(above), above);
}

#endif
