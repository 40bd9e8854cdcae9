#include "interval/decimal.h"

#include <fenv.h>
#include <float.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// 64 bits hold a whole number of this many digits, and five to that power.
enum { MOST_DIGITS = 19, MOST_POWER = 27 };
// float64 holds a whole number of this many digits, and ten to that power.
enum { SHORT_DIGITS = 15 };

__extension__ typedef unsigned __int128 wide;

// glibc's strtod and printf round in the current direction, as C's Annex F asks.
static bool read_long_form(span *value, const char *text) {
    char *copy = strdup(text);
    if (!copy)
        return false;
    char *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    char *end;
    int previous = fegetround();
    fesetround(FE_DOWNWARD);
    value->lower = strtod(copy, &end);
    fesetround(FE_UPWARD);
    value->upper = strtod(copy, &end);
    fesetround(previous);
    // glibc 2.36 can lose a subnormal result's last bits before it rounds.
    double size = fmax(-value->lower, value->upper);
    if (0 < size && size <= DBL_MIN)
        *value = (span){value->lower - DBL_TRUE_MIN, value->upper + DBL_TRUE_MIN};
    bool whole = *end == '\0';
    free(copy);
    return whole;
}

#define FIVE_TO_THE_7 78125ULL
#define SEVEN_POWERS(first)                                                                        \
    (first), 5 * (first), 25 * (first), 125 * (first), 625 * (first), 3125 * (first),              \
        15625 * (first)
static const uint64_t powers_of_five[MOST_POWER + 1] = {
    SEVEN_POWERS(1ULL), SEVEN_POWERS(FIVE_TO_THE_7), SEVEN_POWERS(FIVE_TO_THE_7 *FIVE_TO_THE_7),
    SEVEN_POWERS(FIVE_TO_THE_7 * FIVE_TO_THE_7 * FIVE_TO_THE_7)};

// A number's neighbours, from the bits of the one nearer 0. Nothing branches on the sign, which
// a processor cannot foresee.
static span neighbours(bool negative, uint64_t nearer, bool inexact) {
    nearer |= (uint64_t)negative << 63;
    uint64_t lower = nearer + (inexact & negative), upper = nearer + (inexact & !negative);
    span value;
    memcpy(&value.lower, &lower, sizeof lower);
    memcpy(&value.upper, &upper, sizeof upper);
    return value;
}

// Most numbers have few digits, and then both operands are exact in float64. In any rounding mode
// the quotient is a neighbour, and the remainder, which is rounded only once, tells which.
static span enclose_short(bool negative, uint64_t whole, int places) {
    double dividend = (double)(int64_t)whole,
           divisor = (double)(int64_t)(powers_of_five[places] << places);
    double quotient = dividend / divisor, remainder = fma(-quotient, divisor, dividend);
    uint64_t bits;
    memcpy(&bits, &quotient, sizeof bits);
    return neighbours(negative, bits - (remainder < 0), remainder != 0);
}

// Around whole * 10^power, which is not 0, by arithmetic on whole numbers alone.
static span enclose_scaled(bool negative, uint64_t whole, int power) {
    // The number is (bits + a fraction, which is 0 unless `inexact`) * 2^exponent.
    uint64_t five = powers_of_five[abs(power)], bits;
    int lead = __builtin_clzll(whole), five_lead = __builtin_clzll(five), exponent = power - lead;
    bool inexact;
    whole <<= lead;
    five <<= five_lead;
    if (power >= 0) {
        wide product = (wide)whole * five;
        bits = (uint64_t)(product >> 64);
        inexact = (uint64_t)product != 0;
        exponent += 64 - five_lead;
    } else {
        wide dividend = (wide)whole << 63;
        bits = (uint64_t)(dividend / five);
        inexact = (wide)bits * five != dividend;
        exponent += five_lead - 63;
    }
    // Both operands had their top bit set, so `bits` has 63 or 64, of which float64 keeps 53.
    int spare = 64 - DBL_MANT_DIG - __builtin_clzll(bits);
    inexact |= bits << (64 - spare) != 0;
    // The leading bit of the significand adds 1 to the exponent's field, which is biased by 1023.
    uint64_t below = ((uint64_t)(exponent + spare + 52 + 1022) << 52) + (bits >> spare);
    return neighbours(negative, below, inexact);
}

// Appends a run of digits to `whole`, which may wrap around.
static const char *read_digits(uint64_t *whole, const char *at) {
    for (; '0' <= *at && *at <= '9'; at++)
        *whole = 10 * *whole + (uint64_t)(*at - '0');
    return at;
}

bool decimal_scan(span *value, const char **whole_end, const char *text) {
    const char *start = text + (*text == '-') + (*text == '+');
    uint64_t whole = 0, exponent = 0;
    const char *mark = read_digits(&whole, start),
               *fraction = mark + (*mark == '.' || *mark == ',');
    const char *end = read_digits(&whole, fraction);
    ptrdiff_t power = fraction - end, digits = mark - start - power;
    if (digits == 0 || (*end != '\0' && *end != 'e' && *end != 'E'))
        return false;
    *whole_end = mark;
    if (!*end && digits <= SHORT_DIGITS) {
        *value = enclose_short(*text == '-', whole, (int)-power);
        return true;
    }
    for (const char *at = start;
         digits > MOST_DIGITS && (*at == '0' || (at == mark && at < fraction)); at++)
        digits -= *at == '0';
    if (*end) {
        const char *first = end + 1 + (end[1] == '-' || end[1] == '+'),
                   *last = read_digits(&exponent, first);
        if (*last || last == first)
            return false;
        if (last - first > 4)
            return read_long_form(value, text);
        power += end[1] == '-' ? -(ptrdiff_t)exponent : (ptrdiff_t)exponent;
    }
    if (digits > MOST_DIGITS || power < -MOST_POWER || power > MOST_POWER)
        return read_long_form(value, text);
    *value = whole ? enclose_scaled(*text == '-', whole, (int)power)
                   : span_point(*text == '-' ? -0.0 : 0);
    return true;
}

// Rounds a normal |value| * 10^places, by whole numbers alone. False if they cannot hold it.
static bool scale_to_whole(uint64_t *whole, double value, int places, int rounding) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int shift = 1075 - (int)(bits << 1 >> 53) - places;
    if (places < 0 || places > MOST_POWER || shift < 1 || shift > 120)
        return false;
    wide product = (wide)(bits << 12 >> 12 | 1ULL << 52) * powers_of_five[places];
    wide half = (wide)1 << (shift - 1), rest = product & (2 * half - 1);
    *whole = (uint64_t)(product >> shift);
    if (rounding == FE_TONEAREST)
        *whole += rest + *whole % 2 > half;
    else
        *whole += rest != 0 && (rounding == FE_UPWARD) == (value > 0);
    return true;
}

// What %g gives where it has no exponent. A change of mode and printf take ten times as long.
static bool write_short_form(char *text, double value, int digits, int rounding) {
    if (!(1e-4 < fabs(value) && fabs(value) < 1e15))
        return false;
    // 1233 / 4096 is just below log10(2), so this power of ten is the number's or the one before.
    int power = (ilogb(value) + 4096) * 1233 / 4096 - 1233, places = digits - 1 - power;
    uint64_t whole, limit = powers_of_five[digits] << digits;
    for (;; places--) {
        if (!scale_to_whole(&whole, value, places, rounding))
            return false;
        if (whole < limit)
            break;
    }
    for (; places > 0 && whole % 10 == 0; places--)
        whole /= 10;
    char backward[DECIMAL_TEXT_SIZE], *at = backward;
    for (int place = 0; whole > 0 || place <= places; place++, whole /= 10) {
        if (place == places && place > 0)
            *at++ = '.';
        *at++ = (char)('0' + whole % 10);
    }
    if (value < 0)
        *text++ = '-';
    while (at > backward)
        *text++ = *--at;
    *text = '\0';
    return true;
}

void decimal_write(char text[DECIMAL_TEXT_SIZE], double value, int digits, int rounding) {
    if (write_short_form(text, value, digits, rounding))
        return;
    int previous = fegetround();
    fesetround(rounding);
    snprintf(text, DECIMAL_TEXT_SIZE, "%.*g", digits, value == 0 ? 0 : value);
    fesetround(previous);
}
