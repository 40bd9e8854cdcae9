// The verified solve of `settle`. With f the model's output, p the last hidden layer along the
// directions P, and y the target, the correction z minimises
//     mean of (f + z.p - y)^2  +  lambda * |P z|^2,
// so G z = -mean of p * (f - y), with G = mean of p p^T + lambda * P^T P.
#ifndef DINN_TRAIN_NORMAL_EQUATIONS_H
#define DINN_TRAIN_NORMAL_EQUATIONS_H

#include "train/settle/directions.h"

// A quantity over a row's box: `centre` plus each coefficient times a symbol from -1 to 1.
typedef struct {
    span centre, *coefficients;
} row_form;

typedef struct {
    const directions *p;
    size_t rows, inputs;
    span moments[MOST_DIRECTIONS][MOST_DIRECTIONS]; // the sums of p p^T
    // Once chosen:
    size_t k;
    double lambda, contraction, share;
    double scale[MOST_DIRECTIONS];                    // makes G's diagonal about 1
    span remainder[MOST_DIRECTIONS][MOST_DIRECTIONS]; // I - G, scaled on both sides
} equations;

// One target's solution. Zeroed, it is ready for the first pass.
typedef struct {
    double guess[MOST_DIRECTIONS];
    span residual[MOST_DIRECTIONS]; // the sums of p * (f + guess.p - y)
} solution;

// `p` has a form for each direction.
void equations_add_moments(equations *e, const row_form *p);
// Sets k and lambda, and what follows from them.
void equations_choose(equations *e, size_t k, double lambda);
// `error` is the form of f - y, and is overwritten.
void solution_add_row(solution *s, const equations *e, size_t k, const row_form *p, row_form error);
// After a first pass, guesses z from its residual and clears that for a second.
void solution_guess(solution *s, const equations *e);
// After the second, encloses z for all data. The contraction must be below 1.
void solution_enclose(span *z, const solution *s, const equations *e);

#endif
