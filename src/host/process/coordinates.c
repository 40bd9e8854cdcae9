#include "process/coordinates.h"

#include "base/util.h"
#include "process/openblas.h"
#include "process/process.h"

// With more features, a bandwidth for each would overfit.
enum { MOST_OWN_BANDWIDTHS = 50 };
// 1 / bandwidth = FLAT / sqrt(features) * sinh(x), and ratio = LEAST_RATIO * cosh(x)^2. A smaller
// ratio could not be factorised.
constexpr double FLAT = 0.02;
constexpr double LEAST_RATIO = 1e-10;
constexpr double STIRRED = 0.2;
// Added to the curvature, so that no step is without end.
constexpr double DAMPING = 0.01;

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
    TAKE(memory, c->chain, (c->count + 1) * (features + 2));
    return DINN_OK;
}

void coordinates_start(double *at, const coordinates *c, double bandwidth, double ratio) {
    for (size_t i = 0; i < c->count; i++)
        at[i] =
            i < c->bandwidths ? asinh(1 / (FLAT * bandwidth)) : acosh(sqrt(ratio / LEAST_RATIO));
}

// Near 0 the likelihood is a parabola, with the curvature gradient / x.
bool coordinates_stir(double *at, const coordinates *c, const double *gradient, double worth) {
    bool moved = false;
    for (size_t i = 0; i < c->count; i++) {
        if (fabs(at[i]) < STIRRED / 4 && gradient[i] / at[i] * STIRRED * STIRRED / 2 > worth) {
            at[i] = copysign(STIRRED, at[i]);
            moved = true;
        }
    }
    return moved;
}

bool coordinates_revive(double *at, const coordinates *c) {
    double sum = 0;
    size_t alive = 0;
    for (size_t i = 0; i < c->bandwidths; i++) {
        sum += fabs(at[i]) < STIRRED ? 0 : fabs(at[i]);
        alive += fabs(at[i]) >= STIRRED;
    }
    for (size_t i = 0; alive && i < c->bandwidths; i++)
        at[i] = fabs(at[i]) < STIRRED ? sum / (double)alive : at[i];
    return 0 < alive && alive < c->bandwidths;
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

// Row i of the chain has the derivatives, by coordinate i, of each sharpness, log(ratio) and
// log(signal). With only the noise's variance given, the signal's falls as the ratio rises.
static const double *find_chain(const coordinates *c, const double *at, size_t i) {
    double *row = c->chain + i * (c->features + 2);
    for (size_t feature = i; i < c->bandwidths && feature < c->features; feature += c->bandwidths)
        row[feature] = FLAT * FLAT / (double)c->features * sinh(2 * at[i]);
    if (i == c->bandwidths) {
        row[c->features] = 2 * tanh(at[i]);
        row[c->features + 1] = isnan(c->settings->noise_variance) ? 0 : -row[c->features];
    }
    return row;
}

void coordinates_gradient(double *gradient, const coordinates *c, const double *at,
                          const likelihood *l) {
    for (size_t i = 0; i < c->count; i++) {
        const double *row = find_chain(c, at, i);
        gradient[i] = dot_product(row, l->slopes, c->features) + row[c->features] * l->ratio_slope +
                      row[c->features + 1] * l->signal_slope;
    }
}

// A signal's variance that follows the others to its best value takes some of their curvature away.
// Near 0, where the chain vanishes, the parabola's own counts.
bool coordinates_inverse(double *inverse, const coordinates *c, const double *at,
                         const double *gradient, const likelihood *l) {
    size_t n = c->count, length = c->features + 2;
    const double *of_signal = l->information + (length - 1) * length;
    double *applied = c->chain + n * length;
    bool follows = isnan(c->settings->signal_variance) && isnan(c->settings->noise_variance) &&
                   of_signal[length - 1] > 0;
    for (size_t i = 0; i < n; i++) {
        const double *row = find_chain(c, at, i);
        double shared = follows ? dot_product(row, of_signal, length) / of_signal[length - 1] : 0;
        for (size_t k = 0; k < length; k++)
            applied[k] =
                dot_product(l->information + k * length, row, length) - shared * of_signal[k];
        for (size_t j = 0; j <= i; j++)
            inverse[j * n + i] = dot_product(applied, c->chain + j * length, length);
        inverse[i * (n + 1)] += fabs(2 * gradient[i] / sinh(2 * at[i])) + DAMPING;
    }
    if (!cholesky(inverse, n))
        return false;
    cholesky_invert(inverse, n);
    mirror(inverse, n);
    return isfinite(dot_product(inverse, inverse, n * n));
}
