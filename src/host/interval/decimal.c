#include "interval/decimal.h"

#include <fenv.h>
#include <float.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// 64 bits hold a whole number of this many digits, and five to that power.
enum { MOST_DIGITS = 19, MOST_POWER = 27 };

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

static uint64_t power_of_five(int n) {
    uint64_t power = 1;
    for (uint64_t square = 5; n; n >>= 1, square *= square)
        power *= n & 1 ? square : 1;
    return power;
}

// The float64 numbers on either side of whole * 10^power, which is positive. All of it is in whole
// numbers, so no rounding mode matters.
static span enclose_scaled(uint64_t whole, int power) {
    // The number is (bits + a fraction, which is 0 unless `inexact`) * 2^exponent.
    uint64_t five = power_of_five(abs(power)), bits;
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
    inexact = inexact || bits << (64 - spare) != 0;
    // The leading bit of the significand adds 1 to the exponent's field, which is biased by 1023.
    uint64_t below = ((uint64_t)(exponent + spare + 52 + 1022) << 52) + (bits >> spare);
    uint64_t ends[2] = {below, below + inexact};
    span value;
    memcpy(&value, ends, sizeof value);
    return value;
}

// Appends a run of digits to `whole`, which may wrap around.
static const char *read_digits(uint64_t *whole, const char *at) {
    for (; '0' <= *at && *at <= '9'; at++)
        *whole = 10 * *whole + (uint64_t)(*at - '0');
    return at;
}

bool decimal_read(span *value, const char *text) {
    const char *start = text + (*text == '-' || *text == '+');
    uint64_t whole = 0, exponent = 0;
    const char *mark = read_digits(&whole, start),
               *fraction = mark + (*mark == '.' || *mark == ',');
    const char *end = read_digits(&whole, fraction);
    ptrdiff_t power = fraction - end, digits = mark - start - power;
    if (digits == 0 || (*end != '\0' && *end != 'e' && *end != 'E'))
        return false;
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
    span size = whole ? enclose_scaled(whole, (int)power) : span_point(0);
    *value = *text == '-' ? span_negated(size) : size;
    return true;
}

void decimal_write(char text[DECIMAL_TEXT_SIZE], double value, int digits, int rounding) {
    int previous = fegetround();
    fesetround(rounding);
    snprintf(text, DECIMAL_TEXT_SIZE, "%.*g", digits, value == 0 ? 0 : value);
    fesetround(previous);
}
