// Runs each OpenCL kernel under the audit, on the smallest ragged shapes that reach it, for a
// simulator such as Oclgrind. The argument is the precision's bits.
#include <string.h>

#include "gpu/gpu.h"
#include "opencl/device.h"
#include "support.h"
#include "validate/validate.h"

static dinn_precision precision;

static void every_kernel_runs_and_is_right(void **state) {
    static const size_t elements[AXES] = {2, 3, 5};
    static const size_t products[][4] = {{2, 3, 37, 2}, {1, 9, 29, 67}};
    dinn_backend *backend;
    audit a;
    REQUIRE_OK(backend_open_untested(&backend, &(dinn_backend_options){"opencl", "ieee"}));
    REQUIRE_OK(audit_open(&a, backend, 1 << 10));
    REQUIRE_OK(validate_elements_at(&a, precision, elements));
    REQUIRE_OK(validate_products_at(&a, precision, products[0]));
    REQUIRE_OK(validate_products_at(&a, precision, products[1]));
    // Oclgrind 21.10 widens a vector's true to 255, so with lanes it can judge only the accesses.
    REQUIRE(gpu_of(backend)->vector_bytes || !*a.found.first_failure, "%s", a.found.first_failure);
    // A large fast product goes through its factors here, and a processor has no tiles at all.
    for (kernel_id id = 0; id < KERNEL_COUNT; id++) {
        bool moves = id == KERNEL_convert || id == KERNEL_gather;
        bool unused = id == KERNEL_tiles_fast ||
                      (gpu_of(backend)->vector_bytes && strstr(kernel_names[id], "tiles"));
        REQUIRE(unused || opencl_of(backend)->kernels[moves ? DINN_FLOAT32 : precision][id],
                "%s did not run", kernel_names[id]);
    }
    audit_close(&a);
    dinn_backend_close(backend);
}

int main(int count, char **arguments) {
    precision = count > 1 && strcmp(arguments[1], "64") == 0 ? DINN_FLOAT64 : DINN_FLOAT32;
    const struct CMUnitTest tests[] = {TEST(every_kernel_runs_and_is_right)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
