#include "support.h"

#include <fenv.h>
#include <float.h>
#include <string.h>

#include "interval/fp_mode.h"

enum { TEST_THREADS = 3, FLUSHING_MODE = CALLER_MODES - 1 };

dinn_backend *backends[MOST_BACKENDS];
dinn_backend *reference;
arena test_memory;

static bool is_absent(const dinn_backend_options *options) {
    dinn_backend *backend;
    bool absent = backend_open_untested(&backend, options) != DINN_OK && backend && backend->absent;
    dinn_backend_close(backend);
    return absent;
}

// A variant is passed over only if it is absent, never for failing a test of its own.
int open_backends(void **state) {
    const char *chosen = getenv("DINN_TEST_BACKEND");
    dinn_backend_options options;
    size_t count = 0;
    for (size_t i = 0; dinn_backend_list(&options, i); i++) {
        if (strcmp(options.name, chosen ? chosen : "cpu") != 0 &&
            strcmp(options.name, "reference") != 0)
            continue;
        options.threads = TEST_THREADS;
        bool last = count > 0 && strcmp(options.name, "reference") == 0;
        if ((last ? backend_open_reference(&backends[count], backends[0])
                  : dinn_backend_open(&backends[count], &options)) == DINN_OK) {
            reference = backends[count++];
            continue;
        }
        print_message("%s (%s): %s\n", options.name, options.variant, dinn_last_error());
        if (getenv("DINN_TEST_REQUIRED") || !is_absent(&options))
            return -1;
    }
    if (count < 2)
        exit(SKIPPED);
    return 0;
}

int close_backends(void **state) {
    FOR_EACH_BACKEND (backend) {
        // Tests that passed after a backend gave way did not test what they were meant to.
        if (*backend->note) {
            print_error("%s\n", backend->note);
            exit(EXIT_FAILURE);
        }
        dinn_backend_close(backend);
    }
    arena_free(&test_memory);
    return 0;
}

size_t large_side(size_t on_shim, size_t on_opencl, size_t on_card) {
    if (backends[0]->ops == &opencl_backend)
        return on_opencl;
    return backends[0]->info.device && !strstr(backends[0]->info.device, "Shim") ? on_card
                                                                                 : on_shim;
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
