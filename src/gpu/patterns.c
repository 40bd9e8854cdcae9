#include "gpu/patterns.h"

#include "interval/draw.h"

// Numbers just below short ones leave no slack when they are rounded up to bfloat16.
pattern pattern_of(size_t number, dinn_precision precision) {
    number_format f = number_formats[precision];
    double step = 2 * f.roundoff, third = narrowed(1.0 / 3, precision);
    double shy = 1 - step, lost = step * (shy - 0x1p-8), tiny = f.normal / 4;
    const pattern patterns[PATTERNS] = {
        {"the precision of the operands", {third, third}, {third, third}},
        {"the range of the operands", {0x1p60, 0x1p-60}, {third, third}},
        {"subnormal operands", {tiny, 0x1p100}, {tiny, 0x1p100}},
        {"subnormal operands", {0x1p100, tiny}, {0x1p100, tiny}},
        {"the rounding of sums", {shy, shy}, {lost, shy}},
        {"the rounding of sums", {shy, -shy}, {lost, -shy}},
        {"the rounding of sums", {shy, shy}, {step * 0x1p-8, shy}},
        {"the precision of sums", {shy, shy}, {4 * lost, shy}},
        {"the precision of sums", {shy, shy}, {32 * lost, shy}},
        {"the precision of sums", {shy, shy}, {256 * lost, shy}},
        {"overflow", {f.largest / 4, 8}, {third, 8}, true},
    };
    return patterns[number];
}
