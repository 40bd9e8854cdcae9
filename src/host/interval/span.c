#include "interval/span.h"

#include "base/util.h"

#define DINN_BITS 64
#include "interval/fp_mode.h"
#include "interval/scalar.h"

#include "formulas/elementary.h"

typedef interval operation(interval a, interval b);

// Volatile operands and results pin the arithmetic between the two changes of mode.
static inline span outward(operation *compute, span a, span b) {
    volatile double in[4] = {a.lower, a.upper, b.lower, b.upper};
    fp_state state = fp_mode_set(FP_UPWARD);
    interval x = compute(interval_of(in[0], in[1]), interval_of(in[2], in[3]));
    volatile double out[2] = {x.lo, x.hi};
    fp_mode_restore(state);
    return (span){out[0], out[1]};
}

static interval square_first(interval x, interval unused) { return interval_square(x); }

static interval exp_of_first(interval x, interval unused) { return interval_exp(x); }

static interval loosen_by(interval x, interval errors) {
    return interval_loosen(x, errors.lo, errors.hi);
}

span span_add(span a, span b) { return outward(interval_add, a, b); }
span span_sub(span a, span b) { return outward(interval_sub, a, b); }
span span_mul(span a, span b) { return outward(interval_mul, a, b); }
span span_div(span a, span b) { return outward(interval_div, a, b); }
span span_square(span x) { return outward(square_first, x, x); }

span span_exp(span x) { return outward(exp_of_first, x, x); }

span span_loosen(span x, double relative, double offset) {
    return outward(loosen_by, x, (span){relative, offset});
}

OPAQUE static void loosen_each(span *x, size_t count, size_t stride, double relative,
                               double offset) {
    for (size_t i = 0; i < count; i++, x += stride) {
        interval given = interval_of(x->lower, x->upper);
        interval wider = relative == 0 ? interval_add(given, interval_around_zero(offset))
                                       : interval_loosen(given, relative, offset);
        if (!isnan(x->lower))
            *x = (span){wider.lo, wider.hi};
    }
}

void span_loosen_all(span *x, size_t count, size_t stride, double relative, double offset) {
    fp_state state = fp_mode_set(FP_UPWARD);
    loosen_each(x, count, stride, relative, offset);
    fp_mode_restore(state);
}

OPAQUE static void reach_each(span *x, size_t count, const double *middles) {
    for (size_t i = 0; i < count; i++) {
        double reach = interval_magnitude(
            interval_sub(interval_of(x[i].lower, x[i].upper), interval_point(middles[i])));
        x[i] = span_point(isfinite(reach) ? reach : 0);
    }
}

// The middles are those of the caller's rounding mode.
void span_take_radii(span *x, size_t count) {
    enum { RUN = 256 };
    double middles[RUN];
    for (size_t first = 0; first < count; first += RUN) {
        size_t length = size_min(RUN, count - first);
        for (size_t i = 0; i < length; i++)
            middles[i] = span_middle(x[first + i]);
        fp_state state = fp_mode_set(FP_UPWARD);
        reach_each(x + first, length, middles);
        fp_mode_restore(state);
    }
}
