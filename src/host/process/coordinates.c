#include "process/coordinates.h"

#include "process/process.h"

// With more features, a bandwidth for each would overfit.
enum { MOST_OWN_BANDWIDTHS = 50 };
// 1 / bandwidth = FLAT / sqrt(features) * sinh(x), and ratio = LEAST_RATIO * cosh(x)^2. A smaller
// ratio could not be factorised.
#define FLAT 0.02
#define LEAST_RATIO 1e-10
#define STIRRED 0.2
#define WORTH_STIRRING 0.005

dinn_status coordinates_open(coordinates *c, arena *memory, const process_settings *s,
                             size_t features, int threads) {
    bool own = s->bandwidth == BANDWIDTH_PER_FEATURE ||
               (s->bandwidth == BANDWIDTH_AUTOMATIC && features <= MOST_OWN_BANDWIDTHS);
    *c = (coordinates){s, features,
                       s->bandwidth == BANDWIDTH_GIVEN ? 0
                       : own                           ? features
                                                       : 1,
                       .threads = threads};
    c->count = c->bandwidths + (isnan(s->signal_variance) || isnan(s->noise_variance));
    if (s->bandwidth == BANDWIDTH_GIVEN && s->given_count != 1 && s->given_count != features)
        return BAD_INPUT("%s: %zu bandwidths, for %zu features", s->place, s->given_count,
                         features);
    TAKE(memory, c->sharpness, features);
    return DINN_OK;
}

void coordinates_start(double *at, const coordinates *c, double bandwidth, double ratio) {
    for (size_t i = 0; i < c->count; i++)
        at[i] =
            i < c->bandwidths ? asinh(1 / (FLAT * bandwidth)) : acosh(sqrt(ratio / LEAST_RATIO));
}

// Near 0 the likelihood is a parabola, with the curvature gradient / x.
bool coordinates_stir(double *at, const coordinates *c, const double *gradient) {
    bool moved = false;
    for (size_t i = 0; i < c->count; i++) {
        if (fabs(at[i]) < STIRRED / 4 &&
            gradient[i] / at[i] * STIRRED * STIRRED / 2 > WORTH_STIRRING) {
            at[i] = copysign(STIRRED, at[i]);
            moved = true;
        }
    }
    return moved;
}

double coordinates_bandwidth(const coordinates *c, const double *at, size_t feature) {
    if (c->bandwidths == 0)
        return c->settings->given[feature % c->settings->given_count];
    return span_clamp(sqrt((double)c->features) / (FLAT * fabs(sinh(at[feature % c->bandwidths]))),
                      (span){LEAST_BANDWIDTH, MOST_BANDWIDTH});
}

covariance coordinates_covariance(const coordinates *c, const double *at) {
    double signal = c->settings->signal_variance, noise = c->settings->noise_variance;
    double ratio =
        c->count > c->bandwidths ? LEAST_RATIO * pow(cosh(at[c->bandwidths]), 2) : noise / signal;
    for (size_t i = 0; i < c->features; i++)
        c->sharpness[i] = 1 / pow(coordinates_bandwidth(c, at, i), 2);
    return (covariance){{c->sharpness, c->threads}, ratio, isnan(signal) ? noise / ratio : signal};
}

// With only the noise's variance given, the signal's falls as the ratio rises.
void coordinates_gradient(double *gradient, const coordinates *c, const double *at,
                          const likelihood *l) {
    for (size_t i = 0; i < c->bandwidths; i++) {
        gradient[i] = 0;
        for (size_t feature = i; feature < c->features; feature += c->bandwidths)
            gradient[i] += l->slopes[feature] * FLAT * FLAT / (double)c->features * sinh(2 * at[i]);
    }
    if (c->count > c->bandwidths)
        gradient[c->bandwidths] =
            2 * tanh(at[c->bandwidths]) *
            (l->ratio_slope - (isnan(c->settings->noise_variance) ? 0 : l->signal_slope));
}
