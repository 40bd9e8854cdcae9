// Prints the seconds that one float32 multiply-add takes when all the cores do nothing else.
// It is compiled for the machine at hand.
#include <omp.h>
#include <stdio.h>

enum { ROUNDS = 20000000, SUMS = 12 };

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

int main(void) {
    double start = omp_get_wtime(), total = 0;
#pragma omp parallel reduction(+ : total)
    total += multiply_and_add();
    size_t lanes = sizeof(vector) / sizeof(float);
    printf("%g\n",
           (omp_get_wtime() - start) / ROUNDS / SUMS / (double)lanes / omp_get_max_threads());
    return !(total > 0);
}
