// The pieces of `tight` and `settle` that need no network, where no other width hides a lost term.
#include "bounds/search.h"
#include "interval/draw.h"
#include "support.h"
#include "train/settle/normal_equations.h"

enum { CASES = 300, POINTS = 200, INPUTS = 2, ROWS = 4 };

static bool is_in(const span *box, const double *x) {
    bool inside = true;
    for (size_t i = 0; i < INPUTS; i++)
        inside = inside && box[i].lower <= x[i] && x[i] <= box[i].upper;
    return inside;
}

static void a_cut_still_bounds_what_it_drops(void **state) {
    arena memory = {0};
    search s;
    double influence[INPUTS] = {1, 1};
    size_t dropped = 0;
    assert_int_equal(search_open(&s, &memory, INPUTS, influence, 2), DINN_OK);
    for (int i = 0; i < CASES; i++) {
        double slopes[INPUTS] = {draw_between(-1, 1), draw_between(-1, 1)}, uppers[2];
        span box[INPUTS] = {{0, 1}, {0, 1}}, halves[2 * INPUTS];
        search_restart(&s);
        search_add(&s, (piece){3, 0, slopes, box});
        int count = search_cut(halves, uppers, &s, draw_between(-1, 2));
        for (int point = 0; point < POINTS; point++) {
            double x[INPUTS] = {draw_between(0, 1), draw_between(0, 1)}, bound = search_upper(&s);
            bool kept = false;
            for (int half = 0; half < count; half++) {
                if (is_in(&halves[(size_t)half * INPUTS], x)) {
                    bound = fmax(bound, uppers[half]);
                    kept = true;
                }
            }
            dropped += !kept;
            assert_true(slopes[0] * x[0] + slopes[1] * x[1] <= bound);
        }
    }
    assert_in_range(dropped, 1, CASES * POINTS - 1);
    arena_free(&memory);
}

// A quantity of one row: its centre, and the coefficient of the row's one symbol.
typedef struct {
    double centre, coefficient;
} line;

static span enclosed_correction(const line *p, const line *errors, double lambda) {
    double vector = 1, eigenvalue = 0;
    directions along = {1, 1, &vector, &eigenvalue};
    equations e = {&along, ROWS, 1};
    solution s = {0};
    for (size_t row = 0; row < ROWS; row++) {
        span slope = span_point(p[row].coefficient);
        equations_add_moments(&e, &(row_form){span_point(p[row].centre), &slope});
        eigenvalue += p[row].centre * p[row].centre / ROWS;
    }
    equations_choose(&e, 1, lambda);
    assert_true(e.contraction < 1);
    for (int pass = 0; pass < 2; pass++) {
        if (pass)
            solution_guess(&s, &e);
        for (size_t row = 0; row < ROWS; row++) {
            span slope = span_point(p[row].coefficient), own = span_point(errors[row].coefficient);
            solution_add_row(&s, &e, 1, &(row_form){span_point(p[row].centre), &slope},
                             (row_form){span_point(errors[row].centre), &own});
        }
    }
    span z;
    solution_enclose(&z, &s, &e);
    return z;
}

static void the_correction_is_enclosed_sharply_at_every_corner(void **state) {
    for (int i = 0; i < CASES; i++) {
        line p[ROWS], errors[ROWS];
        for (size_t row = 0; row < ROWS; row++) {
            p[row] = (line){draw_between(0.5, 2), draw_between(-1e-3, 1e-3)};
            errors[row] = (line){draw_between(-3, 3), draw_between(-1e-3, 1e-3)};
        }
        double lambda = draw_between(0, 1), least = INFINITY, most = -INFINITY;
        for (unsigned corner = 0; corner < 1U << ROWS; corner++) {
            double moment = lambda, pull = 0;
            for (size_t row = 0; row < ROWS; row++) {
                double symbol = corner >> row & 1U ? 1 : -1;
                double along = p[row].centre + symbol * p[row].coefficient;
                moment += along * along / ROWS;
                pull -= along * (errors[row].centre + symbol * errors[row].coefficient) / ROWS;
            }
            least = fmin(least, pull / moment);
            most = fmax(most, pull / moment);
        }
        span z = enclosed_correction(p, errors, lambda);
        assert_true(z.lower <= least && most <= z.upper);
        assert_true(span_width(z) < 1.05 * (most - least));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_still_bounds_what_it_drops),
        cmocka_unit_test(the_correction_is_enclosed_sharply_at_every_corner),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
