// Validation catches a card on which any one directed intrinsic rounds the other way. It needs the
// shim.
#include <string.h>

#include "shim/intrinsics.h"
#include "support.h"
#include "validate/validate.h"

#define BOTH_NAMES(name, type, ...) {#name "_rd", sizeof(type)}, {#name "_ru", sizeof(type)},

static dinn_finding totals_on_the_shim(dinn_precision precision) {
    dinn_backend *backend;
    audit a;
    REQUIRE_OK(backend_open_untested(&backend, &(dinn_backend_options){"cuda", "ieee"}));
    REQUIRE_OK(audit_open(&a, backend, 1 << 10));
    REQUIRE_OK(validate_elements(&a, precision, true));
    dinn_finding totals = {0};
    for (topic about = 0; about < TOPIC_COUNT; about++) {
        totals.containment_failures += a.found.rows[precision][about].containment_failures;
        totals.mismatches += a.found.rows[precision][about].mismatches;
    }
    audit_close(&a);
    dinn_backend_close(backend);
    return totals;
}

static void each_flipped_intrinsic_is_caught(void **state) {
    static const struct {
        const char *name;
        size_t bytes;
    } intrinsics[] = {DIRECTED_INTRINSICS(BOTH_NAMES)};
    FOR_EACH_PRECISION (precision) {
        dinn_finding found = totals_on_the_shim(precision);
        assert_int_equal(found.containment_failures + found.mismatches, 0);
    }
    for (size_t i = 0; i < COUNT_OF(intrinsics); i++) {
        setenv("DINN_SHIM_FLIP", intrinsics[i].name, 1);
        dinn_finding found = totals_on_the_shim(intrinsics[i].bytes == sizeof(double));
        REQUIRE(found.mismatches > 0, "%s was not caught", intrinsics[i].name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(each_flipped_intrinsic_is_caught)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
