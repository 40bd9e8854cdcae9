// Sets of rows, the order of an epoch, and the band's factor, each beside the plain way to get it.
#include <stdlib.h>

#include "base/util.h"
#include "data/units.h"
#include "support.h"
#include "train/band/conformal.h"
#include "train/feed.h"

// A row's feature is its number.
static row_store *numbered_rows(size_t rows, size_t groups, size_t most_in_memory) {
    row_store *store = arena_take(&test_memory, 1, sizeof *store);
    examples all;
    *store = (row_store){.bytes = {sizeof(span), sizeof(span), groups ? sizeof(double) : 0}};
    REQUIRE_OK(examples_take(&all, &test_memory, store, WITH_EVERYTHING, rows));
    for (size_t row = 0; row < rows; row++) {
        all.features[row] = span_point((double)row);
        if (groups)
            all.groups[row] = (double)(row % groups);
    }
    for (size_t first = 0; first < rows; first += 1000)
        REQUIRE_OK(row_store_add(store,
                                 examples_slice(all, store, first, size_min(1000, rows - first)),
                                 most_in_memory));
    assert_true(row_store_is_in_memory(store) == (most_in_memory == HELD_BYTES));
    return store;
}

// Keeps one row in so many, and leaves their numbers in `numbers`.
static row_set draw_subset(size_t *numbers, row_set from, size_t one_in) {
    row_marks marks = arena_take(&test_memory, marks_words(from.count), sizeof *marks);
    size_t count = 0;
    for (size_t i = 0; i < from.count; i++) {
        if (draw_below(one_in) == 0) {
            marks_set(marks, i);
            numbers[count++] = numbers[i];
        }
    }
    REQUIRE_OK(row_set_pick(&from, &test_memory, from, marks, true));
    assert_int_equal(from.count, count);
    return from;
}

static size_t *count_up(size_t count) {
    size_t *numbers = arena_take(&test_memory, count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = i;
    return numbers;
}

typedef struct {
    const size_t *numbers;
    size_t next;
} expectation;

static dinn_status check_page(void *context, examples page, size_t first) {
    expectation *e = context;
    assert_int_equal(first, e->next);
    for (size_t row = 0; row < page.rows; row++)
        assert_int_equal((size_t)page.features[row].lower, e->numbers[e->next++]);
    return DINN_OK;
}

static void subsets_of_subsets_read_their_own_rows(void **state) {
    static const size_t sizes[] = {64, 4096, 4097, 300000}, sparseness[] = {1, 2, 3, 1000};
    for (size_t trial = 0; trial < 2 * COUNT_OF(sizes); trial++) {
        size_t rows = sizes[trial / 2], *numbers = count_up(rows);
        row_store *store = numbered_rows(rows, 0, trial % 2 ? 100 : HELD_BYTES);
        row_set set = row_set_all(store), rest;
        for (size_t i = 0; i < COUNT_OF(sparseness); i++) {
            row_set subset = draw_subset(numbers, set, sparseness[i]);
            REQUIRE_OK(row_set_without(&rest, &test_memory, set, subset));
            assert_int_equal(rest.count + subset.count, set.count);
            set = subset;
            expectation e = {numbers, draw_below(set.count / 8 + 1)};
            REQUIRE_OK(row_set_visit_range(set, (row_range){e.next, set.count - e.next},
                                           WITH_VALUES, check_page, &e));
            assert_int_equal(e.next, set.count);
        }
        row_store_clear(store);
    }
}

static void folds_share_out_whole_groups(void **state) {
    enum { ROWS = 70000, FOLDS = 5 };
    static const size_t group_counts[] = {0, 3, 3000};
    for (size_t i = 0; i < COUNT_OF(group_counts); i++) {
        size_t groups = group_counts[i], *fold_of = arena_take(&test_memory, ROWS, sizeof *fold_of);
        row_store *store = numbered_rows(ROWS, groups, HELD_BYTES);
        for (size_t fold = 0; fold < FOLDS; fold++) {
            row_set set;
            examples rows;
            REQUIRE_OK(units_fold(&set, &test_memory, row_set_all(store), fold, FOLDS, 7));
            REQUIRE_OK(row_set_sample(&rows, &test_memory, set, ROWS));
            assert_in_range(rows.rows, ROWS / FOLDS - 100, ROWS / FOLDS + 100);
            for (size_t row = 0; row < rows.rows; row++) {
                assert_int_equal(fold_of[(size_t)rows.features[row].lower], 0);
                fold_of[(size_t)rows.features[row].lower] = fold + 1;
            }
        }
        for (size_t row = 0; row < ROWS; row++)
            assert_true(fold_of[row] && (groups < FOLDS || fold_of[row] == fold_of[row % groups]));
        row_store_clear(store);
    }
}

static void an_epoch_meets_each_row_once_wherever_it_is_kept(void **state) {
    enum { ROWS = 600001, BATCH_ROWS = 100 };
    row_store *stores[] = {numbered_rows(ROWS, 0, HELD_BYTES), numbered_rows(ROWS, 0, 100)};
    size_t *met = arena_take(&test_memory, ROWS, sizeof *met);
    feed held, streamed;
    arena memory = {0};
    REQUIRE_OK(feed_open(&held, &memory, row_set_all(stores[0]), BATCH_ROWS, 5));
    REQUIRE_OK(feed_open(&streamed, &memory, row_set_all(stores[1]), BATCH_ROWS, 5));
    assert_true(streamed.streams && !held.streams && divide_up(ROWS, held.window_rows) == 3);
    for (size_t i = 0; i < 6; i++) {
        window_id w = {i / 3, i % 3};
        examples rows;
        size_t by_tenth[10] = {0};
        REQUIRE_OK(feed_fetch(&rows, &streamed, w));
        const size_t *places = feed_order(&streamed, w), *numbers = feed_order(&held, w);
        for (size_t at = 0; at < rows.rows; at++) {
            assert_int_equal((size_t)rows.features[places[at]].lower, numbers[at]);
            assert_int_equal(met[numbers[at]]++, w.epoch);
            by_tenth[numbers[at] * 10 / ROWS] += at < 10 * (size_t)BATCH_ROWS;
        }
        for (size_t tenth = 0; tenth < 10; tenth++) // a few batches draw on all of the data
            assert_in_range(by_tenth[tenth], 20, 250);
        feed_read_after(&streamed, w);
    }
    for (size_t row = 0; row < ROWS; row++)
        assert_int_equal(met[row], 2);
    arena_free(&memory);
    row_store_clear(stores[0]);
    row_store_clear(stores[1]);
}

static void the_factor_is_the_conformal_order_statistic(void **state) {
    for (int trial = 0; trial < 300; trial++) {
        size_t rows = 9 + draw_below(200), rank = divide_up(9 * (rows + 1), 10);
        double *sorted = arena_take(&test_memory, rows, sizeof *sorted), factor;
        row_store needs = needs_store(1);
        examples page;
        REQUIRE_OK(examples_take(&page, &test_memory, &needs, WITH_EVERYTHING, rows));
        for (size_t row = 0; row < rows; row++) {
            sorted[row] = trial % 3 == 0   ? (double)draw_below(20) - 5
                          : trial % 3 == 1 ? draw_hostile(DINN_FLOAT64)
                                           : draw_between(0, 1);
            sorted[row] = draw_below(15) ? sorted[row] : INFINITY;
            needs_in(page)[row] = (need){sorted[row], 1};
        }
        qsort(sorted, rows, sizeof *sorted, compare_doubles);
        REQUIRE_OK(row_store_add(&needs, page, HELD_BYTES));
        REQUIRE_OK(conformal_factor(&factor, &needs, 0, (double)rows, 0.9));
        REQUIRE(factor == sorted[rank - 1], "%a, not %a", factor, sorted[rank - 1]);
        row_store_clear(&needs);
    }
}

int main(void) {
    RUN_TESTS(TEST(subsets_of_subsets_read_their_own_rows), TEST(folds_share_out_whole_groups),
              TEST(an_epoch_meets_each_row_once_wherever_it_is_kept),
              TEST(the_factor_is_the_conformal_order_statistic));
}
