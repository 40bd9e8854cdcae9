// Decimal text in and out, rounded outward. The thread must be in the C locale.
#ifndef DINN_INTERVAL_DECIMAL_H
#define DINN_INTERVAL_DECIMAL_H

#include "interval/span.h"

enum { DECIMAL_TEXT_SIZE = 32 };

// The narrowest float64 interval (if subnormal, a step wider) around a number such as -1.5e3, whose
// decimal mark is a point or a comma. False unless the whole text is one such number.
// `whole_end` gets the end of the digits before any mark or exponent.
bool decimal_scan(span *value, const char **whole_end, const char *text);
static inline bool decimal_read(span *value, const char *text) {
    const char *unused;
    return decimal_scan(value, &unused, text);
}

// As printf's %g, with from 1 to 17 digits. `rounding` is FE_DOWNWARD, FE_UPWARD or FE_TONEAREST.
void decimal_write(char text[DECIMAL_TEXT_SIZE], double value, int digits, int rounding);

#endif
