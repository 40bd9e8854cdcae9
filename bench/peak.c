// Prints the seconds that one float32 multiply-add takes when all the cores do nothing else.
// It is compiled for the machine at hand.
#include <math.h>
#include <omp.h>
#include <stdio.h>

enum { TRIES = 10, ROUNDS = 10000000, SUMS = 12 };

#ifdef __AVX512F__
typedef float vector __attribute__((vector_size(64)));
#elif defined(__AVX__)
typedef float vector __attribute__((vector_size(32)));
#else
typedef float vector __attribute__((vector_size(16)));
#endif

static volatile float half = 0.5F;

static float multiply_and_add(void) {
    vector sums[SUMS], factor = (vector){0} + half, total = {0};
    for (int s = 0; s < SUMS; s++)
        sums[s] = factor * half;
    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 12
        for (int s = 0; s < SUMS; s++)
            sums[s] = sums[s] * factor + factor;
    }
    for (int s = 0; s < SUMS; s++)
        total += sums[s];
    return total[0];
}

// The best of several tries, as the threads may start on one core.
int main(void) {
    double least = INFINITY, total = 0;
    for (int i = 0; i < TRIES; i++) {
        double start = omp_get_wtime();
#pragma omp parallel reduction(+ : total)
        total += multiply_and_add();
        least = fmin(least, omp_get_wtime() - start);
    }
    size_t lanes = sizeof(vector) / sizeof(float);
    printf("%g\n", least / ROUNDS / SUMS / (double)lanes / omp_get_max_threads());
    return !(total > 0);
}
