// Conversions in whole numbers alone, which serve a device that flushes subnormals or has no
// float64. A number of either precision travels as the bits of a float64.
#ifndef DINN_GPU_BITS_H
#define DINN_GPU_BITS_H

#include "gpu/kernels/access.h"

enum {
    NEAREST = 0,
    WIDE_FRACTION = 52,
    WIDE_BIAS = 1023,
    WIDE_TOP = 2047, // the exponent field of infinity
    NARROW_FRACTION = 23,
    NARROW_TOP = 255,
    EXTRA_FRACTION = WIDE_FRACTION - NARROW_FRACTION,
    EXTRA_BIAS = WIDE_BIAS - 127,
};

#define BIT(n) ((uint64_t)1 << (n))

FORMULA int field_of(uint64_t bits) { return (int)(bits >> WIDE_FRACTION) & WIDE_TOP; }

FORMULA uint64_t digits_of(uint64_t bits) {
    return (bits & (BIT(WIDE_FRACTION) - 1)) | (field_of(bits) ? BIT(WIDE_FRACTION) : 0);
}

FORMULA uint64_t widened_bits(uint32_t bits) {
    int field = (int)(bits >> NARROW_FRACTION) & NARROW_TOP;
    uint64_t fraction = bits & (BIT(NARROW_FRACTION) - 1), sign = (uint64_t)(bits >> 31) << 63;
    if (field == 0 && fraction == 0)
        return sign;
    if (field == 0) {
        for (field = 1; fraction < BIT(NARROW_FRACTION); field--)
            fraction *= 2;
        fraction -= BIT(NARROW_FRACTION);
    }
    field = field == NARROW_TOP ? WIDE_TOP : field + EXTRA_BIAS;
    return sign | (uint64_t)field << WIDE_FRACTION | fraction << EXTRA_FRACTION;
}

// `side` is DOWN, NEAREST or UP. Rounding away carries into the exponent, as far as infinity.
FORMULA uint32_t narrowed_bits(int side, uint64_t bits) {
    uint32_t sign = (uint32_t)(bits >> 63) << 31,
             infinite = (uint32_t)NARROW_TOP << NARROW_FRACTION;
    uint64_t digits = digits_of(bits);
    int field = field_of(bits) - EXTRA_BIAS;
    bool away = side == (sign ? DOWN : UP);
    if (field_of(bits) == WIDE_TOP)
        return sign | infinite | (digits != BIT(WIDE_FRACTION) ? BIT(NARROW_FRACTION - 1) : 0);
    if (field >= NARROW_TOP)
        return sign | (away || side == NEAREST ? infinite : infinite - 1);
    int under = field >= 1 ? 0 : field > -30 ? 1 - field : 31, shift = EXTRA_FRACTION + under;
    uint64_t kept = digits >> shift, lost = digits & (BIT(shift) - 1);
    bool carry = side == NEAREST ? lost + kept % 2 > BIT(shift - 1) : away && lost != 0;
    return sign | ((under ? 0 : (uint32_t)(field - 1) << NARROW_FRACTION) + (uint32_t)kept + carry);
}

FORMULA uint64_t bits_at(const tensor *t, size_t at) {
    return t->precision == DINN_FLOAT32 ? widened_bits(((GLOBAL const uint32_t *)t->buffer)[at])
                                        : ((GLOBAL const uint64_t *)t->buffer)[at];
}

FORMULA void write_bits(const tensor *t, size_t at, int side, uint64_t bits) {
    if (t->precision == DINN_FLOAT32)
        ((GLOBAL uint32_t *)t->buffer)[at] = narrowed_bits(side, bits);
    else
        ((GLOBAL uint64_t *)t->buffer)[at] = bits;
}

// Element i of a row of whole numbers below 2^53, or -1 for any that is negative.
FORMULA int64_t index_at(const tensor *index, size_t i) {
    uint64_t bits = bits_at(index, position(index, place_of(0, 0, i)));
    int power = field_of(bits) - WIDE_BIAS;
    return power < 0 ? 0 : bits >> 63 ? -1 : (int64_t)(digits_of(bits) >> (WIDE_FRACTION - power));
}

#endif
