// Decimal text in and out, and a recipe's uncertainty rules, against MPFR.
#include <fenv.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "interval/decimal.h"
#include "oracle.h"
#include "recipe/recipe.h"

static span exactly(const char *text) {
    MPFR_DECL_INIT(x, EXACT_BITS);
    assert_int_equal(mpfr_set_str(x, text, 10, MPFR_RNDN), 0);
    return (span){mpfr_get_d(x, MPFR_RNDD), mpfr_get_d(x, MPFR_RNDU)};
}

static void draw_decimal(char text[64]) {
    size_t length = 0, digits = 1 + draw_below(26), mark = draw_below(digits + 2);
    const char *alphabets[] = {"0123456789", "0123456789", "0000000001", "9999999990",
                               "0000000255"};
    const char *alphabet = alphabets[draw_below(COUNT_OF(alphabets))];
    if (draw_below(2))
        text[length++] = '-';
    for (size_t i = 0; i < digits; i++) {
        if (i == mark)
            text[length++] = '.';
        text[length++] = alphabet[draw_below(10)];
    }
    text[length] = '\0';
    if (draw_below(2))
        snprintf(text + length, 16, "e%d",
                 draw_below(2) ? (int)draw_below(700) - 360 : (int)draw_below(80) - 40);
}

static void reading_gives_the_narrowest_enclosure(void **state) {
    for (int trial = 0; trial < 200000; trial++) {
        char text[64];
        draw_decimal(text);
        span value, wanted = exactly(text), near = span_near(strtod(text, nullptr));
        char *point = strchr(text, '.');
        if (point && trial % 2)
            *point = ',';
        REQUIRE(decimal_read(&value, text) && contains(value, wanted) &&
                    contains(fabs(wanted.lower) < DBL_MIN ? span_loosen(wanted, 0, DBL_TRUE_MIN)
                                                          : wanted,
                             value),
                "%s gave [%a, %a]", text, value.lower, value.upper);
        REQUIRE(near.upper == 0 || contains(near, wanted), "span_near misses %s", text);
    }
    mpfr_free_cache();
}

static void long_subnormal_texts_are_enclosed(void **state) {
    MPFR_DECL_INIT(x, 64);
    char text[900];
    for (int sign = -1; sign <= 1; sign += 2) {
        span value;
        mpfr_set_ui_2exp(x, 1, -1076, MPFR_RNDN);
        mpfr_add_d(x, x, 0x1p-1023, MPFR_RNDN);
        mpfr_mul_si(x, x, sign, MPFR_RNDN);
        mpfr_snprintf(text, sizeof text, "%.800Re", x);
        assert_true(decimal_read(&value, text) && contains(value, exactly(text)));
    }
    mpfr_free_cache();
}

static void what_is_not_a_decimal_number_is_refused(void **state) {
    const char *texts[] = {"",    "-",   ".",     "1e",    "1e+", "e5", "0x10",
                           "inf", "nan", "1.2.3", "1,2.3", "1 2", "5%"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        span value;
        REQUIRE(!decimal_read(&value, texts[i]), "'%s' was read", texts[i]);
    }
}

static void writing_rounds_outward(void **state) {
    for (int trial = 0; trial < 5000; trial++) {
        char below[DECIMAL_TEXT_SIZE], above[DECIMAL_TEXT_SIZE];
        double x = draw_hostile(DINN_FLOAT64);
        int digits = trial % 2 ? 9 : 17;
        decimal_write(below, x, digits, FE_DOWNWARD);
        decimal_write(above, x, digits, FE_UPWARD);
        REQUIRE(exactly(below).upper <= x && x <= exactly(above).lower, "%a as %s, %s", x, below,
                above);
        assert_true(fabs(x) > 1e308 ||
                    strtod(above, nullptr) - strtod(below, nullptr) <= 2e-8 * fabs(x));
    }
    mpfr_free_cache();
}

// Also just at ties, at powers of ten, and where rounding carries into another digit.
static void writing_gives_what_printf_does(void **state) {
    static const int modes[] = {FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
    for (int trial = 0; trial < 300000; trial++) {
        char found[DECIMAL_TEXT_SIZE], wanted[DECIMAL_TEXT_SIZE];
        int digits = 1 + (int)draw_below(17), mode = modes[draw_below(3)];
        double power = pow(10, (double)draw_below(24) - 6);
        double x = (double[]){power * draw_between(1, 10),
                              power,
                              nextafter(power, 0),
                              nextafter(power, INFINITY),
                              power * (1 - pow(10, -draw_between(1, 16))),
                              ldexp((double)draw_below(4096) + 1, -(int)draw_below(14))}[trial % 6];
        x = draw_below(2) ? x : -x;
        decimal_write(found, x, digits, mode);
        fesetround(mode);
        snprintf(wanted, sizeof wanted, "%.*g", digits, x);
        fesetround(FE_TONEAREST);
        REQUIRE(strcmp(found, wanted) == 0, "%a as %s, and not %s", x, found, wanted);
    }
}

static void tolerances_are_rounded_up(void **state) {
    const char *setting =
        "data.uncertainty=[{tolerance: 0.3}, {tolerance: 3%}, {beta: 0.6}, {beta: 6%}]";
    dinn_recipe *recipe;
    REQUIRE_OK(dinn_recipe_read(&recipe, nullptr, &setting, 1));
    const uncertainty_rule *rules = recipe->data.rules;
    assert_true(rules[0].above.offset == exactly("0.3").upper && rules[0].above.relative == 0);
    assert_true(rules[1].above.relative == exactly("0.03").upper && rules[1].above.offset == 0);
    assert_true(rules[2].above.relative == exactly("0.3").upper);
    assert_true(rules[3].above.relative == exactly("0.03").upper);
    dinn_recipe_free(recipe);
    mpfr_free_cache();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(reading_gives_the_narrowest_enclosure),   TEST(long_subnormal_texts_are_enclosed),
        TEST(what_is_not_a_decimal_number_is_refused), TEST(writing_rounds_outward),
        TEST(writing_gives_what_printf_does),          TEST(tolerances_are_rounded_up)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
