// Box propagation in double, with a bound on its own rounding that is worked out beforehand. So it
// holds in any rounding mode, with or without fused operations, but not under -ffast-math or with
// subnormal numbers flushed to zero.
#include <float.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) ||           \
    DBL_MANT_DIG != 53
#error "these bounds need IEEE 754 doubles, and no -ffast-math"
#endif

// This fails under -fsingle-precision-constant.
typedef char constants_must_be_double[sizeof(1.0) == sizeof(double) ? 1 : -1];

typedef struct {
    double lower, upper;
} range;

// x goes to (x + before) * times + after.
typedef struct {
    range before, times, after;
} scaling;

enum { is_identity, is_relu, is_leaky_relu, is_tanh, is_sigmoid };

typedef struct {
    long inputs, outputs;
    const weight *midpoints, *radii; // each output's weights and then its bias; `radii` may be null
    int activation;
    double leak;
    double sum_error, sum_floor; // of a sum: per unit of its terms' sizes, and for underflow
    double relative_error, absolute_error; // of the activation
} layer;

static double size(double x) { return x < 0 ? -x : x; }
static double larger(double a, double b) { return a < b ? b : a; }
static double smaller(double a, double b) { return a < b ? a : b; }

// Allows for these errors in someone else's arithmetic, and for a few roundings of our own.
static range loosened(range x, double relative, double absolute) {
    range wider;
    relative += 16 * DBL_EPSILON;
    absolute = absolute * (1 + 16 * DBL_EPSILON) + DBL_MIN;
    wider.lower = x.lower - (size(x.lower) * relative + absolute);
    wider.upper = x.upper + (size(x.upper) * relative + absolute);
    return wider;
}

// False for NaN too.
static int is_safe(range x) {
    return -LARGEST <= x.lower && x.lower <= x.upper && x.upper <= LARGEST;
}

static int shift(range *x, range by) {
    x->lower += by.lower;
    x->upper += by.upper;
    *x = loosened(*x, ROUNDOFF, SMALLEST);
    return is_safe(*x);
}

static int rescale(range *x, const scaling *s) {
    if (!is_safe(*x) || !shift(x, s->before))
        return 0;
    double a = x->lower * s->times.lower, b = x->lower * s->times.upper;
    double c = x->upper * s->times.lower, d = x->upper * s->times.upper;
    x->lower = smaller(smaller(a, b), smaller(c, d));
    x->upper = larger(larger(a, b), larger(c, d));
    *x = loosened(*x, ROUNDOFF, SMALLEST);
    return is_safe(*x) && shift(x, s->after);
}

// Within 2^-41. The series of exp(|x| / 64) errs by under 64 roundings and the squarings make that
// 2^-40 of the result, of which the quotient passes on a quarter. Beyond 40, it is constant to
// within 2^-57.
static double sigmoid(double x) {
    double t = smaller(size(x), 40) / 64, e = 1;
    for (int i = 18; i > 0; i--)
        e = 1 + e * t / i;
    for (int i = 0; i < 6; i++)
        e *= e;
    return (x < 0 ? 1 : e) / (1 + e);
}

static double activate(const layer *l, double z) {
    return l->activation == is_tanh                ? 2 * sigmoid(2 * z) - 1
           : l->activation == is_sigmoid           ? sigmoid(z)
           : l->activation == is_identity || z > 0 ? z
                                                   : l->leak * z;
}

// In `x` the lower ends become midpoints, and the upper ones radii.
static int propagate(range *y, range *x, const layer *l) {
    for (long i = 0; i < l->inputs; i++) {
        double middle = x[i].lower / 2 + x[i].upper / 2;
        x[i].upper = larger(x[i].upper - middle, middle - x[i].lower);
        x[i].lower = middle;
    }
    for (long o = 0; o < l->outputs; o++) {
        const weight *w = l->midpoints + o * (l->inputs + 1),
                     *r = l->radii ? l->radii + o * (l->inputs + 1) : 0;
        double sum = w[l->inputs], sizes = size(sum), radius = r ? r[l->inputs] : 0;
        for (long i = 0; i < l->inputs; i++) {
            sum += w[i] * x[i].lower;
            sizes += size(w[i] * x[i].lower);
            radius += size(w[i]) * x[i].upper;
        }
        for (long i = 0; r && i < l->inputs; i++)
            radius += r[i] * (size(x[i].lower) + x[i].upper);
        if (!(sizes + radius <= LARGEST))
            return 0;
        radius += l->sum_error * (sizes + radius) + l->sum_floor;
        y[o].lower = activate(l, sum - radius);
        y[o].upper = activate(l, sum + radius);
        y[o] = loosened(y[o], l->relative_error,
                        l->absolute_error + (l->activation >= is_tanh ? 0x1p-39 : 0));
    }
    return 1;
}

static int bound(double *lower, double *upper, const double *input_lower, const double *input_upper,
                 const scaling *scalings, const layer *layers, int count) {
    range units[2][WIDEST], *y = units[count % 2];
    int safe = 1;
    for (long i = 0; safe && i < layers->inputs; i++) {
        range x = {input_lower[i], input_upper[i]};
        units[0][i] = loosened(x, ROUNDOFF, SMALLEST);
        safe = is_safe(x) && rescale(&units[0][i], scalings++);
    }
    for (int i = 0; safe && i < count; i++)
        safe = propagate(units[1 - i % 2], units[i % 2], &layers[i]);
    for (long o = 0; safe && o < layers[count - 1].outputs; o++)
        safe = rescale(&y[o], scalings++);
    for (long o = 0; o < layers[count - 1].outputs; o++) {
        lower[o] = safe ? y[o].lower : -DBL_MAX;
        upper[o] = safe ? y[o].upper : DBL_MAX;
    }
    return safe;
}
