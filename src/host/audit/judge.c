#include "audit/judge.h"

#include "interval/format.h"

// Beyond the error of one long double operation or library function.
#define FINE_ERROR (8 * LDBL_EPSILON)
// Rounding both factors of a radius up to bfloat16, and inflating it for the tensor cores.
constexpr double WIDEST_RATIO = 1.025;

// NaN outside the domain, and for a map that is not listed.
static long double value_at(map_id id, long double a, long double b) {
    switch (id) {
    case MAP_ADD:
        return a + b;
    case MAP_SUB:
        return a - b;
    case MAP_MUL:
        return a * b;
    case MAP_DIV:
        return b == 0 ? NAN : a / b;
    case MAP_MIN:
        return fminl(a, b);
    case MAP_MAX:
        return fmaxl(a, b);
    case MAP_SQUARE:
        return a * a;
    case MAP_SQRT:
        return sqrtl(a);
    case MAP_ABS:
        return fabsl(a);
    case MAP_EXP:
        return expl(a);
    case MAP_LOG:
        return a == 0 ? NAN : logl(a);
    case MAP_TANH:
        return tanhl(a);
    case MAP_SIGMOID:
        return 1 / (1 + expl(-a));
    default:
        return NAN;
    }
}

bool map_has_oracle(map_id id) { return !isnan(value_at(id, 1, 1)); }

static long double magnitude(fine_span x) { return fmaxl(fabsl(x.lower), fabsl(x.upper)); }

// Ends that are attained: an unbounded interval holds the largest number.
static fine_span bounded(fine_span x, dinn_precision precision) {
    long double largest = number_formats[precision].largest;
    return (fine_span){fmaxl(x.lower, -largest), fminl(x.upper, largest)};
}

static long double corner(fine_span x, int which) { return which ? x.upper : x.lower; }

static bool holds(fine_span x, long double value, long double error) {
    return x.lower <= value + error && value - error <= x.upper;
}

static bool misses_a_corner(fine_span found, map_id id, fine_span a, fine_span b) {
    for (int i = 0; i < 4; i++) {
        long double value = value_at(id, corner(a, i / 2), corner(b, i % 2));
        if (!isnan(value) && !holds(found, value, isinf(value) ? 0 : FINE_ERROR * fabsl(value)))
            return true;
    }
    return false;
}

// `noise` is the width that another order or rounding of the same operations may add.
static double width_ratio(outcome o, long double noise) {
    fine_span found = planes_as_fine(o.found, o.form), wanted = planes_as_fine(o.wanted, o.form);
    long double allowed = wanted.upper - wanted.lower + noise;
    if (planes_are_same(o.found, o.wanted) || isinf(allowed))
        return 1;
    return (double)((found.upper - found.lower) / allowed);
}

verdict judge_same(outcome o) {
    return (verdict){!planes_are_valid(o.found, o.form), !planes_are_same(o.found, o.wanted)};
}

verdict judge_interval_map(outcome o, map_id id, const fine_span *in, span ends, bool unfused) {
    verdict v = judge_same(o);
    if (o.form == FORM_REAL)
        return v;
    number_format f = number_formats[o.precision];
    fine_span found = planes_as_fine(o.found, o.form);
    // The other maps are made of those with an oracle, by a formula that every backend shares.
    if (map_has_oracle(id))
        v.escapes |=
            misses_a_corner(found, id, bounded(in[0], o.precision), bounded(in[1], o.precision));
    else
        v.escapes |= !holds(found, ends.lower, 0) || !holds(found, ends.upper, 0);
    long double size = magnitude(planes_as_fine(o.wanted, o.form));
    long double noise = size > f.largest / 2 ? INFINITY : 16 * (f.roundoff * size + f.normal);
    v.width_ratio = width_ratio(o, unfused ? noise : 0);
    if (unfused)
        v.differs = !(v.width_ratio <= 1);
    return v;
}

// Real arithmetic that has overflowed on the reference too is the trainer's to report.
verdict judge_plain_map(outcome o, const fine_span *in, size_t inputs) {
    long double scale = 1 + fabs(o.wanted.lower);
    for (size_t i = 0; i < inputs; i++)
        scale += magnitude(in[i]);
    long double error = 64 * number_formats[o.precision].roundoff * scale;
    return (verdict){.differs =
                         isfinite(scale) && !(fabs(o.found.lower - o.wanted.lower) <= error)};
}

void exact_sum_add(exact_sum *sum, fine_span a, fine_span b, dinn_precision precision) {
    sum->operands += magnitude(a) + magnitude(b) + (isnan(a.lower + b.lower) ? INFINITY : 0);
    a = bounded(a, precision);
    b = bounded(b, precision);
    fine_span term = {INFINITY, -INFINITY};
    for (int i = 0; i < 4; i++) {
        long double value = corner(a, i / 2) * corner(b, i % 2);
        term.lower = value < term.lower ? value : term.lower;
        term.upper = value > term.upper ? value : term.upper;
    }
    sum->range = (fine_span){sum->range.lower + term.lower, sum->range.upper + term.upper};
    sum->size += magnitude(term);
    sum->terms++;
}

verdict judge_sum(outcome o, const exact_sum *sum) {
    number_format f = number_formats[o.precision];
    long double terms = (long double)sum->terms;
    long double noise =
        2 * (terms + 8) * f.roundoff * sum->size + 16 * f.normal * (terms + sum->operands);
    if (!(sum->size < f.largest / 8 && sum->operands < f.largest / 8))
        noise = INFINITY;
    if (o.form == FORM_REAL)
        return (verdict){.differs = isfinite(noise) &&
                                    !(fabsl(o.found.lower - sum->range.lower) <= noise)};
    fine_span found = planes_as_fine(o.found, o.form);
    long double error = (terms + 2) * LDBL_EPSILON * sum->size;
    double ratio = width_ratio(o, noise);
    return (verdict){!planes_are_valid(o.found, o.form) || !holds(found, sum->range.lower, error) ||
                         !holds(found, sum->range.upper, error),
                     !(ratio <= WIDEST_RATIO), ratio};
}
