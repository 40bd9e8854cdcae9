#include "oracle.h"

enum { FUNCTION_BITS = 200 };

double oracle_round(const mpfr_t x, dinn_precision precision, mpfr_rnd_t side) {
    return precision == DINN_FLOAT32 ? mpfr_get_flt(x, side) : mpfr_get_d(x, side);
}

static mpfr_rnd_t opposite(mpfr_rnd_t side) { return side == MPFR_RNDU ? MPFR_RNDD : MPFR_RNDU; }

static int sigmoid(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t side) {
    mpfr_neg(y, x, MPFR_RNDN);
    mpfr_exp(y, y, opposite(side));
    mpfr_add_ui(y, y, 1, opposite(side));
    return mpfr_ui_div(y, 1, y, side);
}

static int midpoint(mpfr_ptr y, mpfr_srcptr lower, mpfr_srcptr upper, mpfr_rnd_t side) {
    mpfr_add(y, upper, lower, side);
    return mpfr_div_2ui(y, y, 1, side);
}

static int width(mpfr_ptr y, mpfr_srcptr lower, mpfr_srcptr upper, mpfr_rnd_t side) {
    return mpfr_sub(y, upper, lower, side);
}

static int radius(mpfr_ptr y, mpfr_srcptr lower, mpfr_srcptr upper, mpfr_rnd_t side) {
    width(y, lower, upper, side);
    return mpfr_div_2ui(y, y, 1, side);
}

static int beta(mpfr_ptr y, mpfr_srcptr lower, mpfr_srcptr upper, mpfr_rnd_t side) {
    MPFR_DECL_INIT(middle, EXACT_BITS);
    midpoint(middle, lower, upper, side);
    mpfr_abs(middle, middle, side);
    width(y, lower, upper, side);
    return mpfr_div(y, y, middle, side);
}

static int (*const binary[DINN_BETA + 1])(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t) = {
    [DINN_ADD] = mpfr_add,      [DINN_SUB] = mpfr_sub,  [DINN_MUL] = mpfr_mul,
    [DINN_DIV] = mpfr_div,      [DINN_MIN] = mpfr_min,  [DINN_MAX] = mpfr_max,
    [DINN_MIDPOINT] = midpoint, [DINN_RADIUS] = radius, [DINN_WIDTH] = width,
    [DINN_BETA] = beta};

static int (*const unary[DINN_BETA + 1])(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = {
    [DINN_SQUARE] = mpfr_sqr, [DINN_SQRT] = mpfr_sqrt, [DINN_ABS] = mpfr_abs,
    [DINN_EXP] = mpfr_exp,    [DINN_LOG] = mpfr_log,   [DINN_TANH] = mpfr_tanh,
    [DINN_SIGMOID] = sigmoid};

static double value_at(dinn_operation operation, dinn_precision precision, double a, double b,
                       mpfr_rnd_t side) {
    MPFR_DECL_INIT(x, 53);
    MPFR_DECL_INIT(y, 53);
    MPFR_DECL_INIT(result, FUNCTION_BITS);
    mpfr_set_d(x, a, side);
    mpfr_set_d(y, b, side);
    if (unary[operation])
        unary[operation](result, x, side);
    else
        binary[operation](result, x, y, side);
    return oracle_round(result, precision, side);
}

// The points where an operation can be extreme: the ends, and zero from each side that x reaches.
static size_t candidates(double points[4], span x) {
    size_t count = 0;
    points[count++] = x.lower == 0 ? 0.0 : x.lower;
    points[count++] = x.upper == 0 && x.lower < 0 ? -0.0 : x.upper + 0.0;
    if (x.lower < 0 && 0 < x.upper) {
        points[count++] = 0.0;
        points[count++] = -0.0;
    }
    return count;
}

// fmin and fmax pass over NaN, which is what points outside the domain give.
bool oracle_apply(span *range, dinn_operation operation, dinn_precision precision, span a, span b) {
    double first[4] = {a.lower}, second[4] = {a.upper};
    bool measure = operation >= DINN_MIDPOINT;
    if (measure ? isinf(a.lower) || isinf(a.upper) : operation == DINN_DIV && !b.lower && !b.upper)
        return false;
    if (operation == DINN_MUL && ((!a.lower && !a.upper) || (!b.lower && !b.upper)))
        a = b = span_point(0);
    size_t firsts = measure ? 1 : candidates(first, a);
    size_t seconds = measure || unary[operation] ? 1 : candidates(second, b);
    *range = (span){NAN, NAN};
    for (size_t i = 0; i < firsts * seconds; i++) {
        double x = first[i / seconds], y = second[i % seconds];
        *range = span_hull(*range, (span){value_at(operation, precision, x, y, MPFR_RNDD),
                                          value_at(operation, precision, x, y, MPFR_RNDU)});
    }
    return span_is_valid(*range);
}

span oracle_dot(dinn_precision precision, size_t count, const span *a, const span *b,
                size_t stride) {
    MPFR_DECL_INIT(lower, EXACT_BITS);
    MPFR_DECL_INIT(upper, EXACT_BITS);
    MPFR_DECL_INIT(corner, 106);
    MPFR_DECL_INIT(least, 106);
    MPFR_DECL_INIT(most, 106);
    mpfr_set_zero(lower, 1);
    mpfr_set_zero(upper, 1);
    for (size_t i = 0; i < count; i++) {
        mpfr_set_inf(least, 1);
        mpfr_set_inf(most, -1);
        for (int c = 0; c < 4; c++) {
            mpfr_set_d(corner, c & 1 ? a[i].lower : a[i].upper, MPFR_RNDN);
            mpfr_mul_d(corner, corner, c & 2 ? b[i * stride].lower : b[i * stride].upper,
                       MPFR_RNDN);
            mpfr_min(least, least, corner, MPFR_RNDN);
            mpfr_max(most, most, corner, MPFR_RNDN);
        }
        mpfr_add(lower, lower, least, MPFR_RNDD);
        mpfr_add(upper, upper, most, MPFR_RNDU);
    }
    return (span){oracle_round(lower, precision, MPFR_RNDD),
                  oracle_round(upper, precision, MPFR_RNDU)};
}
