// The constants of formulas/precision.h. This file is compiled once for each precision.
#include "oracle.h"

#include "formulas/precision.h"

static void ln2_and_its_inverse_are_enclosed(void **state) {
    MPFR_DECL_INIT(x, 300);
    mpfr_const_log2(x, MPFR_RNDN);
    mpfr_ui_div(x, 1, x, MPFR_RNDN);
    assert_true(mpfr_cmp_d(x, LOG2E_BELOW) > 0 && mpfr_cmp_d(x, LOG2E_ABOVE) < 0);
    mpfr_const_log2(x, MPFR_RNDN);
    mpfr_sub_d(x, x, LN2_HEAD, MPFR_RNDN);
    assert_true(mpfr_cmp_d(x, LN2_TAIL_BELOW) > 0 && mpfr_cmp_d(x, LN2_TAIL_ABOVE) < 0);
    mpfr_free_cache();
}

static void what_the_proofs_call_exact_is_exact(void **state) {
    MPFR_DECL_INIT(x, FRACTION_BITS + 1);
    assert_int_equal(mpfr_fac_ui(x, EXP_TERMS, MPFR_RNDN), 0);
    for (long n = 1; n < 2L * EXP_RANGE; n++) {
        mpfr_set_d(x, LN2_HEAD, MPFR_RNDN);
        assert_int_equal(mpfr_mul_si(x, x, n, MPFR_RNDN), 0);
    }
}

static void exp_is_clamped_beyond_the_range_of_the_precision(void **state) {
    number_format f = number_formats[DINN_BITS == 64];
    assert_true(EXP_RANGE > log(f.largest) && -EXP_RANGE < log(f.least));
    assert_true(ROUNDOFF == f.roundoff && SMALLEST_NORMAL == f.normal && LARGEST == f.largest);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(ln2_and_its_inverse_are_enclosed),
                                       TEST(what_the_proofs_call_exact_is_exact),
                                       TEST(exp_is_clamped_beyond_the_range_of_the_precision)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
