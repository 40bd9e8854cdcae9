// What the C tests share: backends to run on, seeded hostile numbers, and checks that NaN fails.
#ifndef DINN_TESTS_SUPPORT_H
#define DINN_TESTS_SUPPORT_H

#include "backend/pool.h"
#include "interval/draw.h"
#include "require.h"

enum { SKIPPED = 77, MOST_BACKENDS = 8 };

// Each variant that runs here of the backend that DINN_TEST_BACKEND names, or of cpu; then the
// reference that matches it, and NULL. If none runs, the program ends as skipped; with
// DINN_TEST_REQUIRED, each must.
extern dinn_backend *backends[MOST_BACKENDS];
extern dinn_backend *reference;
// For a test's own arrays; emptied when the program ends.
extern arena test_memory;

int open_backends(void **state);
int close_backends(void **state);

#define FOR_EACH_BACKEND(b) for (dinn_backend **each = backends, *(b); ((b) = *each); each++)
#define FOR_EACH_PRECISION(p) for (dinn_precision(p) = DINN_FLOAT32; (p) <= DINN_FLOAT64; (p)++)
#define RUN_TESTS(...)                                                                             \
    const struct CMUnitTest tests[] = {__VA_ARGS__};                                               \
    return cmocka_run_group_tests(tests, open_backends, close_backends)

// The side of a product that is large enough for the backend's library and tiles. A real card needs
// far more than the shim.
size_t large_side(size_t on_shim, size_t on_opencl, size_t on_card);

#define NEW(type, count) ((type *)test_array(count, sizeof(type)))
void *test_array(size_t count, size_t size);

#define REQUIRE_OK(call) REQUIRE((call) == DINN_OK, "%s", dinn_last_error())

static inline bool contains(span outer, span inner) {
    return span_is_valid(outer) && outer.lower <= inner.lower && inner.upper <= outer.upper;
}

static inline bool holds(span outer, long double x) { return outer.lower <= x && x <= outer.upper; }

static inline double width_of(span x) { return x.upper - x.lower; }

// Puts this thread and OpenMP's in one of the ways that a caller may leave them. 0 is the default.
enum { CALLER_MODES = 5 };
void set_caller_mode(int mode);
bool is_in_caller_mode(int mode);

#endif
