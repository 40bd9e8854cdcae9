// OpenBLAS, with its LAPACK. It is loaded at its first use, so that no other command pays for its
// start or needs it installed.
#ifndef DINN_PROCESS_OPENBLAS_H
#define DINN_PROCESS_OPENBLAS_H

#include "base/error.h"

// This thread's calls may then use so many threads.
dinn_status openblas_load(int threads);

// Matrices are column-major, with no gaps. Of a symmetric or triangular one, only the lower half
// counts.

// Replaces a with L, where a = L * L^T. False unless it is positive definite.
bool cholesky(double *a, size_t n);
// From L to the inverse of L * L^T.
void cholesky_invert(double *l, size_t n);
double cholesky_log_determinant(const double *l, size_t n);
// Copies the lower half to the upper.
void mirror(double *a, size_t n);
// The rows of a, which it overwrites, in the order that a pivoted factorisation takes them.
dinn_status cholesky_pivots(size_t *order, double *a, size_t n);
// b (n x columns) <- L^-1 * b, or L^-T * b.
void triangle_solve(double *b, const double *l, bool transposed, size_t n, size_t columns);
// c (n x n) <- kept * c + factor * a * a^T, for a of n x k.
void add_square(double *c, double kept, double factor, const double *a, size_t n, size_t k);
// c (m x n) <- kept * c + factor * a * b, for a of m x k. With `transposed`, b is stored as n x k.
// Its columns are `stride` apart.
void add_product(double *c, double kept, double factor, const double *a, const double *b,
                 bool transposed, size_t stride, size_t m, size_t k, size_t n);

#endif
