#include "interval/format.h"

#include <math.h>

double narrowed(double x, dinn_precision precision) {
    double largest = number_formats[precision].largest;
    x = fmax(-largest, fmin(largest, x));
    return precision == DINN_FLOAT32 ? (float)x : x;
}
