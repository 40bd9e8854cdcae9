#include "support.h"

#include <fenv.h>
#include <float.h>
#include <string.h>

#include "interval/fp_mode.h"

enum { TEST_THREADS = 3, FLUSHING_MODE = CALLER_MODES - 1 };

dinn_backend *backends[MOST_BACKENDS];
dinn_backend *reference;
arena test_memory;

// A variant is passed over only if the processor lacks it, never for failing its self-test.
int open_backends(void **state) {
    dinn_backend_options options;
    for (size_t i = 0, count = 0; dinn_backend_list(&options, i); i++) {
        options.threads = TEST_THREADS;
        if (dinn_backend_open(&backends[count], &options) == DINN_OK) {
            reference = backends[count++];
            continue;
        }
        print_message("%s\n", dinn_last_error());
        if (!strstr(dinn_last_error(), "lacks the instructions"))
            return -1;
    }
    return 0;
}

int close_backends(void **state) {
    FOR_EACH_BACKEND (backend) {
        dinn_backend_close(backend);
    }
    arena_free(&test_memory);
    return 0;
}

void *test_array(size_t count, size_t size) {
    void *array = arena_take(&test_memory, count, size);
    REQUIRE(array, "out of memory");
    return array;
}

static const int roundings[CALLER_MODES] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO,
                                            FE_TONEAREST};

static void set_thread_mode(int mode) {
    fp_mode_set(mode == FLUSHING_MODE ? FP_NEAREST_FLUSHING : FP_NEAREST);
    fesetround(roundings[mode]);
}

// LLVM's OpenMP undoes what a parallel region did to the thread that started it.
void set_caller_mode(int mode) {
#pragma omp parallel num_threads(TEST_THREADS)
    set_thread_mode(mode);
    set_thread_mode(mode);
}

// Apart from the parallel region, inside which GCC 12 ignores `volatile`.
OPAQUE static bool thread_is_in_mode(int mode) {
    volatile double least = DBL_MIN, one = 1, half = least / 2, above = one + least;
    return fegetround() == roundings[mode] && (half == 0) == (mode == FLUSHING_MODE) &&
           (above > 1) == (roundings[mode] == FE_UPWARD);
}

bool is_in_caller_mode(int mode) {
    bool same = true;
#pragma omp parallel num_threads(TEST_THREADS) reduction(&& : same)
    same = thread_is_in_mode(mode);
    return same;
}
