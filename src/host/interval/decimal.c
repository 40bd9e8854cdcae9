#include "interval/decimal.h"

#include <ctype.h>
#include <fenv.h>
#include <float.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A whole number of this many digits is exact in float64, and so is ten to that power.
enum { EXACT_DIGITS = 15 };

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

bool decimal_read(span *value, const char *text) {
    const char *at = text + (*text == '-' || *text == '+');
    uint64_t whole = 0, power = 1;
    size_t digits = 0;
    for (bool fraction = false;; at++) {
        if (isdigit((unsigned char)*at)) {
            whole = 10 * whole + (uint64_t)(*at - '0');
            power *= fraction ? 10 : 1;
            digits++;
        } else if (!fraction && (*at == '.' || *at == ',')) {
            fraction = true;
        } else {
            break;
        }
    }
    if (digits == 0 || (*at != '\0' && *at != 'e' && *at != 'E'))
        return false;
    if (*at != '\0' || digits > EXACT_DIGITS)
        return read_long_form(value, text);
    *value = span_point(*text == '-' ? -(double)whole : (double)whole);
    if (power > 1)
        *value = span_div(*value, span_point((double)power));
    return true;
}

void decimal_write(char text[DECIMAL_TEXT_SIZE], double value, int digits, int rounding) {
    int previous = fegetround();
    fesetround(rounding);
    snprintf(text, DECIMAL_TEXT_SIZE, "%.*g", digits, value == 0 ? 0 : value);
    fesetround(previous);
}
