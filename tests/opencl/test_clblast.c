// CLBlast with tunings that are wrong, and with an environment that changes under way. Before 1.6.3
// its register-tiled kernel (GEMMK = 1) mixes up MWG and NWG, which the tunings of some cards have
// unequal. A later CLBlast passes these tests by being right.
#include <stdlib.h>
#include <string.h>

#include "opencl/device.h"
#include "support.h"

enum { ROWS = 192, DEPTH = 64, COLUMNS = 96 };

static dinn_backend *open_opencl(void) {
    dinn_backend *backend;
    REQUIRE_OK(dinn_backend_open(&backend, &(dinn_backend_options){"opencl"}));
    return backend;
}

// Small whole numbers, so that the host knows the product.
static void require_right_product(dinn_backend *backend) {
    span *a = NEW(span, (size_t)ROWS * DEPTH), *b = NEW(span, (size_t)DEPTH * COLUMNS);
    span *result = NEW(span, (size_t)ROWS * COLUMNS);
    for (size_t i = 0; i < (size_t)ROWS * DEPTH; i++)
        a[i] = b[i % ((size_t)DEPTH * COLUMNS)] = span_point((double)draw_below(9));
    REQUIRE_OK(
        dinn_matmul(result, backend, DINN_PRODUCT_FAST, DINN_FLOAT32, ROWS, DEPTH, COLUMNS, a, b));
    for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++) {
        double sum = 0;
        for (size_t term = 0; term < DEPTH; term++)
            sum += a[i / COLUMNS * DEPTH + term].lower * b[term * COLUMNS + i % COLUMNS].lower;
        assert_true(holds(result[i], sum) && width_of(result[i]) < 0.1);
    }
}

static void build_options_that_appear_later_are_noticed(void **state) {
    dinn_backend *backend = open_opencl();
    require_right_product(backend);
    assert_string_equal(backend->info.variant, "clblast");
    setenv("CLBLAST_BUILD_OPTIONS", "-cl-fast-relaxed-math", 1);
    require_right_product(backend);
    unsetenv("CLBLAST_BUILD_OPTIONS");
    assert_string_equal(backend->info.variant, "ieee");
    assert_non_null(strstr(backend->note, "CLBLAST_BUILD_OPTIONS"));
    dinn_backend_close(backend);
}

// There CLBlast would use mad.
static void an_amd_card_keeps_float64_from_clblast(void **state) {
    setenv("DINN_LAYER_TYPE", "card", 1);
    setenv("DINN_LAYER_VENDOR", "Advanced Micro Devices, Inc.", 1);
    dinn_backend *backend;
    REQUIRE_OK(backend_open_untested(&backend, &(dinn_backend_options){"opencl", "clblast"}));
    assert_true(backend->probed[DINN_FLOAT32] && !backend->probed[DINN_FLOAT64]);
    dinn_backend_close(backend);
    unsetenv("DINN_LAYER_TYPE");
    unsetenv("DINN_LAYER_VENDOR");
}

static void tune_badly(const dinn_backend *backend) {
    const char *names[] = {"GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB",
                           "NDIMC", "NWG",  "SA",  "SB",  "STRM",  "STRN",  "VWM", "VWN"};
    const size_t values[] = {1, 4, 1, 1, 4, 4, 64, 4, 4, 16, 0, 0, 0, 0, 1, 1}, threshold = 80;
    // NOLINTNEXTLINE(readability-redundant-parentheses): typeof needs them
    typeof(CLBlastOverrideParameters) *override =
        dlsym(dlopen("libclblast.so.1", RTLD_NOW), "CLBlastOverrideParameters");
    cl_device_id id = opencl_of(backend)->id;
    assert_int_equal(override(id, "Xgemm", CLBlastPrecisionSingle, COUNT_OF(names), names, values),
                     0);
    assert_int_equal(override(id, "GemmRoutine", CLBlastPrecisionSingle, 1,
                              (const char *[]){"XGEMM_MIN_INDIRECT_SIZE"}, &threshold),
                     0);
}

static void a_wrong_tuning_gives_no_wrong_bound(void **state) {
    dinn_backend *backend = open_opencl();
    tune_badly(backend);
    require_right_product(backend);
    print_message("at a new shape: %s\n", backend->note);
    dinn_backend_close(backend);
    backend = open_opencl();
    print_message("on opening: %s\n", backend->note);
    require_right_product(backend);
    dinn_backend_close(backend);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(build_options_that_appear_later_are_noticed),
                                       TEST(an_amd_card_keeps_float64_from_clblast),
                                       TEST(a_wrong_tuning_gives_no_wrong_bound)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
