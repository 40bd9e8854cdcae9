// The undecorated cases of the ITF1788 test vectors, for the operations that dinn has.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "support.h"

#define FOLDER DINN_TEST_DATA "/itf1788/"

static const struct {
    const char *name;
    dinn_operation operation;
} operations[] = {
    {"add", DINN_ADD},      {"sub", DINN_SUB},         {"mul", DINN_MUL},    {"div", DINN_DIV},
    {"min", DINN_MIN},      {"max", DINN_MAX},         {"sqr", DINN_SQUARE}, {"sqrt", DINN_SQRT},
    {"abs", DINN_ABS},      {"exp", DINN_EXP},         {"log", DINN_LOG},    {"tanh", DINN_TANH},
    {"mid", DINN_MIDPOINT}, {"midRad", DINN_MIDPOINT}, {"rad", DINN_RADIUS}, {"wid", DINN_WIDTH}};

static size_t checked, with_empty_operand;

// Reads an interval or a single number. The empty set has NaN ends.
static span read_value(char **at) {
    *at += strspn(*at, " \t=");
    if (**at != '[')
        return span_point(strtod(*at, at));
    char *inside = *at + 1 + strspn(*at + 1, " ");
    *at = strchr(inside, ']') + 1;
    if (strncmp(inside, "empty", 5) == 0)
        return (span){NAN, NAN};
    if (strncmp(inside, "entire", 6) == 0)
        return (span){-INFINITY, INFINITY};
    return (span){strtod(inside, nullptr), strtod(strchr(inside, ',') + 1, nullptr)};
}

// The vectors are for float64. A float32 result holds them too, but a measure's operand changes.
static void check_result(const char *line, dinn_operation operation, span a, span b, span wanted) {
    FOR_EACH_BACKEND (backend) {
        FOR_EACH_PRECISION (precision) {
            span result;
            if (operation >= DINN_MIDPOINT && precision == DINN_FLOAT32)
                continue;
            REQUIRE_OK(dinn_apply(&result, backend, operation, precision, 1, &a, &b));
            REQUIRE(isnan(wanted.lower) ? span_is_valid(result) : contains(result, wanted),
                    "%s, precision %d: %s gave [%a, %a]", backend->info.variant, precision, line,
                    result.lower, result.upper);
        }
    }
}

static void check_line(char *line) {
    char *at = line + strspn(line, " \t");
    size_t length = strcspn(at, " \t"), i = 0;
    while (i < COUNT_OF(operations) &&
           (strlen(operations[i].name) != length || strncmp(at, operations[i].name, length) != 0))
        i++;
    if (i == COUNT_OF(operations) || strstr(line, "]_") || strstr(line, "[nai]"))
        return;
    at += length;
    span a = read_value(&at), b = operations[i].operation < DINN_SQUARE ? read_value(&at) : a;
    span wanted = read_value(&at);
    if (isnan(a.lower) || isnan(b.lower)) {
        REQUIRE(isnan(wanted.lower), "%s: an empty operand with a result", line);
        with_empty_operand++;
        return;
    }
    check_result(line, operations[i].operation, a, b, wanted);
    if (strcmp(operations[i].name, "midRad") == 0)
        check_result(line, DINN_RADIUS, a, b, read_value(&at));
    checked++;
}

static void every_case_is_contained(void **state) {
    const char *files[] = {FOLDER "fi_lib.itl", FOLDER "libieeep1788_elem.itl",
                           FOLDER "libieeep1788_num.itl"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *text;
        size_t size;
        REQUIRE_OK(file_read_text(&text, &size, &test_memory, files[i]));
        while (text)
            check_line(strsep(&text, "\n"));
    }
    print_message("%zu cases contained; %zu more have an empty operand and so an empty result\n",
                  checked, with_empty_operand);
    assert_true(checked > 800);
}

int main(void) {
    if (access(FOLDER, R_OK) != 0) {
        puts("skipped: " FOLDER " is not there");
        return SKIPPED;
    }
    RUN_TESTS(TEST(every_case_is_contained));
}
