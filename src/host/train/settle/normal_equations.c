#include "train/settle/normal_equations.h"

enum { REFINEMENTS = 30 };

static span either_sign(span x) { return (span){-span_magnitude(x), span_magnitude(x)}; }

static span spread_of(const equations *e, row_form x) {
    span sum = {0, 0};
    for (size_t i = 0; i < e->inputs; i++)
        sum = span_add(sum, either_sign(x.coefficients[i]));
    return sum;
}

// A symbol's terms are collected before their size is taken, so that they can cancel.
static span form_product(const equations *e, row_form a, row_form b) {
    span sum = span_add(span_mul(a.centre, b.centre), span_mul(spread_of(e, a), spread_of(e, b)));
    for (size_t i = 0; i < e->inputs; i++)
        sum = span_add(sum, either_sign(span_add(span_mul(a.centre, b.coefficients[i]),
                                                 span_mul(b.centre, a.coefficients[i]))));
    return sum;
}

void equations_add_moments(equations *e, const row_form *p) {
    span ranges[MOST_DIRECTIONS];
    for (size_t i = 0; i < e->p->count; i++) {
        ranges[i] = span_add(p[i].centre, spread_of(e, p[i]));
        for (size_t j = 0; j <= i; j++)
            e->moments[j][i] = e->moments[i][j] = span_add(
                e->moments[i][j], i == j ? span_square(ranges[i]) : span_mul(ranges[i], ranges[j]));
    }
}

// An element of lambda * P^T P.
static span ridge(const equations *e, size_t i, size_t j) {
    const directions *p = e->p;
    span sum = {0, 0};
    for (size_t at = 0; at < p->length; at++)
        sum = span_add(sum, span_mul(span_point(p->vectors[i * p->length + at]),
                                     span_point(p->vectors[j * p->length + at])));
    return span_mul(span_point(e->lambda), sum);
}

static span mean(const equations *e, span sum) {
    return span_div(sum, span_point((double)e->rows));
}

void equations_choose(equations *e, size_t k, double lambda) {
    e->k = k;
    e->lambda = lambda;
    e->contraction = 0;
    e->share = 1;
    for (size_t i = 0; i < k; i++) {
        e->scale[i] = 1 / sqrt(e->p->eigenvalues[i] + lambda);
        e->share = fmin(e->share, e->p->eigenvalues[i] / (e->p->eigenvalues[i] + lambda));
    }
    for (size_t i = 0; i < k; i++) {
        span sum = {0, 0};
        for (size_t j = 0; j < k; j++) {
            span g = span_add(mean(e, e->moments[i][j]), ridge(e, i, j));
            g = span_mul(span_mul(span_point(e->scale[i]), g), span_point(e->scale[j]));
            e->remainder[i][j] = span_sub(span_point(i == j), g);
            sum = span_add(sum, either_sign(e->remainder[i][j]));
        }
        e->contraction = fmax(e->contraction, sum.upper);
    }
}

void solution_add_row(solution *s, const equations *e, size_t k, const row_form *p,
                      row_form error) {
    for (size_t j = 0; j < k; j++) {
        span z = span_point(s->guess[j]);
        error.centre = span_add(error.centre, span_mul(z, p[j].centre));
        for (size_t i = 0; i < e->inputs; i++)
            error.coefficients[i] =
                span_add(error.coefficients[i], span_mul(z, p[j].coefficients[i]));
    }
    for (size_t j = 0; j < k; j++)
        s->residual[j] = span_add(s->residual[j], form_product(e, p[j], error));
}

// G is nearly diagonal.
void solution_guess(solution *s, const equations *e) {
    for (size_t j = 0; j < e->k; j++) {
        s->guess[j] = -span_middle(mean(e, s->residual[j])) * e->scale[j] * e->scale[j];
        s->residual[j] = span_point(0);
    }
}

// Scaled, the step d from the guess to z obeys d = r + (I - G) d, where -r is the gradient at the
// guess. With |I - G| < 1 in the maximum norm, G is regular and |d| <= |r| / (1 - |I - G|); and a
// box that holds d is mapped to one that holds it.
void solution_enclose(span *z, const solution *s, const equations *e) {
    span r[MOST_DIRECTIONS], d[MOST_DIRECTIONS], largest = {0, 0};
    for (size_t i = 0; i < e->k; i++) {
        span gradient = mean(e, s->residual[i]);
        for (size_t j = 0; j < e->k; j++)
            gradient = span_add(gradient, span_mul(ridge(e, i, j), span_point(s->guess[j])));
        r[i] = span_mul(span_point(-e->scale[i]), gradient);
        largest = span_hull(largest, either_sign(r[i]));
    }
    for (size_t i = 0; i < e->k; i++)
        d[i] = span_div(largest, span_sub(span_point(1), span_point(e->contraction)));
    for (int round = 0; round < REFINEMENTS; round++) {
        for (size_t i = 0; i < e->k; i++) {
            span next = r[i];
            for (size_t j = 0; j < e->k; j++)
                next = span_add(next, span_mul(e->remainder[i][j], d[j]));
            d[i] = span_meet(d[i], next);
        }
    }
    for (size_t i = 0; i < e->k; i++)
        z[i] = span_add(span_point(s->guess[i]), span_mul(span_point(e->scale[i]), d[i]));
}
