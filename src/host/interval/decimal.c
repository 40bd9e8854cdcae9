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
    SEVEN_POWERS(FIVE_TO_THE_7 *FIVE_TO_THE_7 *FIVE_TO_THE_7)};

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

void decimal_write(char text[DECIMAL_TEXT_SIZE], double value, int digits, int rounding) {
    int previous = fegetround();
    fesetround(rounding);
    snprintf(text, DECIMAL_TEXT_SIZE, "%.*g", digits, value == 0 ? 0 : value);
    fesetround(previous);
}
