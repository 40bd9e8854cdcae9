#include "interval/draw.h"

#include "base/random.h"

static thread_local uint64_t position;

void draw_restart(void) { position = 0; }

size_t draw_below(size_t count) { return random_bits(1788, position++) % count; }

double draw_between(double low, double high) {
    return low + (high - low) * random_uniform(1788, position++);
}

static int draw_exponent(int low, int high) {
    return low + (int)draw_below((size_t)high - (size_t)low + 1);
}

static double draw_size(number_format f) {
    double fraction = draw_between(0.5, 1);
    double nudge = 1 + 2 * f.roundoff * draw_exponent(-3, 3);
    switch (draw_below(10)) {
    case 0:
        return ldexp(fraction, draw_exponent(f.least_exponent, f.least_exponent + 60));
    case 1:
        return ldexp(fraction, draw_exponent(f.largest_exponent - 3, f.largest_exponent));
    case 2:
        return ldexp(fraction, draw_exponent(f.least_exponent, f.largest_exponent));
    case 3:
        return (double)draw_below(4);
    case 4:
        return (double[]){f.least, f.normal, f.largest, 0.75, 1, 1.5, 20}[draw_below(7)] * nudge;
    case 5:
        return M_LN2 * draw_exponent(1, 4 - f.least_exponent) * nudge;
    default:
        return ldexp(fraction, draw_exponent(-12, 5));
    }
}

double draw_hostile(dinn_precision precision) {
    double size = narrowed(draw_size(number_formats[precision]), precision);
    return draw_below(2) ? size : -size;
}

span draw_hostile_interval(dinn_precision precision) {
    double a = draw_hostile(precision), b = draw_hostile(precision);
    size_t kind = draw_below(24);
    if (kind < 6)
        b = a;
    else if (kind < 12)
        b = narrowed(a * (1 + ldexp(1, -draw_exponent(3, 24))), precision);
    span x = {a < b ? a : b, a < b ? b : a};
    x.lower = kind == 21 || kind == 23 ? -INFINITY : x.lower;
    x.upper = kind == 22 || kind == 23 ? INFINITY : x.upper;
    return x;
}
