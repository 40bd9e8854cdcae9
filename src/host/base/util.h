// Small helpers with no better home.
#ifndef DINN_BASE_UTIL_H
#define DINN_BASE_UTIL_H

#include <stddef.h>
#include <string.h>
#include <time.h>

enum { CACHE_LINE = 64 };

static inline size_t size_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t size_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }
static inline size_t round_up(size_t a, size_t b) { return divide_up(a, b) * b; }

// The length of equal pieces of at most `most`.
static inline size_t piece_length(size_t total, size_t most) {
    return total <= most ? total : divide_up(total, divide_up(total, most));
}

static inline bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// `count` if it is not there.
static inline size_t name_index(const char *const *names, size_t count, const char *text) {
    size_t i = 0;
    while (i < count && strcmp(names[i], text) != 0)
        i++;
    return i;
}

static inline int compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static inline double dot_product(const double *a, const double *b, size_t length) {
    double sums[4] = {0}; // so that an addition need not wait for the last
    size_t i = 0;
    for (; i + 4 <= length; i += 4) {
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; j++)
            sums[j] += a[i + j] * b[i + j];
    }
    for (; i < length; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
