#include "process/openblas.h"

#include <cblas.h>
#include <lapack.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/library.h"

// On a busy machine its threads wait long for each other, so each must have much to do.
constexpr double OPERATIONS_PER_THREAD = 1.5e8;

#define FUNCTIONS(X)                                                                               \
    X(openblas_set_num_threads)                                                                    \
    X(openblas_get_num_threads)                                                                    \
    X(cblas_dgemm) X(cblas_dsyrk) X(cblas_dtrsm) X(dpotrf_) X(dpotri_) X(dpstrf_)

static struct openblas {
    FUNCTIONS(POINTER_TO)
} blas;
static thread_local int allowed_threads = 1;

// OpenBLAS gives a processor that is newer than itself the kernels of 2007, which are several times
// slower.
static const char *kernels_for_this_processor(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl"))
        return "SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return "Haswell";
#endif
    return nullptr;
}

// Its idle threads would otherwise spin for 2^26 cycles, beside OpenMP's at work. The user's own
// settings stand.
static void *open_library(void) {
    const char *settings[][2] = {{"OPENBLAS_CORETYPE", kernels_for_this_processor()},
                                 {"OPENBLAS_THREAD_TIMEOUT", "20"}};
    bool set[COUNT_OF(settings)];
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        set[i] = settings[i][1] && !getenv(settings[i][0]) &&
                 setenv(settings[i][0], settings[i][1], 0) == 0;
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (set[i])
            unsetenv(settings[i][0]);
    }
    return library;
}

dinn_status openblas_load(int threads) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    struct openblas *to = &blas;
    pthread_mutex_lock(&lock);
    void *library = loaded ? nullptr : open_library();
    bool ready = loaded = loaded || LOOK_UP_ALL(library, FUNCTIONS) == DINN_OK;
    allowed_threads = threads;
    pthread_mutex_unlock(&lock);
    return ready ? DINN_OK
                 : FAIL(DINN_FAILED, "a Gaussian process needs OpenBLAS: %s", dinn_last_error());
}

// Returns the count before, which is the whole process's, and so perhaps the caller's own.
static int take_threads(size_t m, size_t k, size_t n) {
    int before = blas.openblas_get_num_threads();
    blas.openblas_set_num_threads((int)fmax(
        1, fmin(allowed_threads, (double)m * (double)k * (double)n / OPERATIONS_PER_THREAD)));
    return before;
}

static void give_threads_back(const int *before) { blas.openblas_set_num_threads(*before); }

#define EXPECT_WORK(m, k, n)                                                                       \
    [[gnu::cleanup(give_threads_back), maybe_unused]] int before = take_threads(m, k, n)

// Each LAPACK_ macro expands to a call by the function's own name.
bool cholesky(double *a, size_t n) {
    lapack_int size = (lapack_int)n, fault;
    EXPECT_WORK(n, n, n / 3);
    blas.LAPACK_dpotrf("L", &size, a, &size, &fault);
    return fault == 0;
}

void cholesky_invert(double *l, size_t n) {
    lapack_int size = (lapack_int)n, fault;
    EXPECT_WORK(n, n, n / 3);
    blas.LAPACK_dpotri("L", &size, l, &size, &fault);
}

double cholesky_log_determinant(const double *l, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += 2 * log(l[i * (n + 1)]);
    return sum;
}

void mirror(double *a, size_t n) {
    for (size_t j = 0; j < n; j++) {
        for (size_t i = j + 1; i < n; i++)
            a[i * n + j] = a[j * n + i];
    }
}

dinn_status cholesky_pivots(size_t *order, double *a, size_t n) {
    SCRATCH(memory);
    lapack_int size = (lapack_int)n, rank, fault, *pivots;
    double *work, tolerance = -1; // its default
    TAKE(&memory, pivots, n);
    TAKE(&memory, work, 2 * n);
    EXPECT_WORK(n, n, n / 3);
    blas.LAPACK_dpstrf("L", &size, a, &size, pivots, &rank, &tolerance, work, &fault);
    for (size_t i = 0; i < n; i++)
        order[i] = (size_t)pivots[i] - 1;
    return DINN_OK;
}

void triangle_solve(double *b, const double *l, bool transposed, size_t n, size_t columns) {
    EXPECT_WORK(n, n, columns);
    blas.cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, transposed ? CblasTrans : CblasNoTrans,
                     CblasNonUnit, (int)n, (int)columns, 1, l, (int)n, b, (int)n);
}

void add_square(double *c, double kept, double factor, const double *a, size_t n, size_t k) {
    EXPECT_WORK(n, n, k);
    blas.cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, (int)n, (int)k, factor, a, (int)n,
                     kept, c, (int)n);
}

void add_product(double *c, double kept, double factor, const double *a, const double *b,
                 bool transposed, size_t stride, size_t m, size_t k, size_t n) {
    EXPECT_WORK(m, k, n);
    blas.cblas_dgemm(CblasColMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans, (int)m,
                     (int)n, (int)k, factor, a, (int)m, b, (int)stride, kept, c, (int)m);
}
