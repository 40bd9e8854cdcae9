#include "data/row_set.h"

#include "base/errand.h"
#include "base/util.h"

enum {
    STRETCH_WORDS = 64,
    PAGE_BYTES = 4 << 20,
    PAGE_MULTIPLE = 512, // the rows that the device takes at a time
    SIFTED_BYTES = 512 << 10,
};

static size_t ones(uint64_t word) { return (size_t)__builtin_popcountll(word); }

dinn_status row_set_of(row_set *set, arena *memory, const row_store *store,
                       const uint64_t *members) {
    size_t words = marks_words(store->rows), count = 0, *before;
    TAKE(memory, before, divide_up(words, STRETCH_WORDS));
    for (size_t w = 0; w < words; w++) {
        if (w % STRETCH_WORDS == 0)
            before[w / STRETCH_WORDS] = count;
        count += ones(members[w]);
    }
    *set = (row_set){store, count, count == store->rows ? nullptr : members, before};
    return DINN_OK;
}

dinn_status row_set_over(row_set *set, arena *memory, examples rows, size_t inputs,
                         size_t outputs) {
    row_store *store;
    TAKE(memory, store, 1);
    *store = (row_store){rows.rows,
                         {inputs * sizeof(span), outputs * sizeof(span)},
                         {{.bytes = (char *)rows.features}, {.bytes = (char *)rows.targets}}};
    *set = row_set_all(store);
    return DINN_OK;
}

// The first row of the store from `row` on that is in the set, or is not; or `end`.
static size_t next_row(row_set set, size_t row, size_t end, bool member) {
    if (!set.members)
        return member ? row : end;
    for (; row < end; row = (row / 64 + 1) * 64) {
        uint64_t word = (member ? set.members[row / 64] : ~set.members[row / 64]) >> row % 64;
        if (word)
            return size_min(row + (size_t)__builtin_ctzll(word), end);
    }
    return end;
}

size_t row_set_locate(row_set set, size_t index) {
    if (!set.members)
        return index;
    size_t low = 0, high = divide_up(marks_words(set.store->rows), STRETCH_WORDS);
    while (low + 1 < high) {
        size_t middle = (low + high) / 2;
        *(set.before[middle] <= index ? &low : &high) = middle;
    }
    size_t w = low * STRETCH_WORDS;
    for (index -= set.before[low]; ones(set.members[w]) <= index; w++)
        index -= ones(set.members[w]);
    uint64_t word = set.members[w];
    for (; index > 0; index--)
        word &= word - 1;
    return 64 * w + (size_t)__builtin_ctzll(word);
}

dinn_status row_set_pick(row_set *set, arena *memory, row_set from, const uint64_t *marks,
                         bool wanted) {
    row_marks members;
    TAKE(memory, members, marks_words(from.store->rows));
    for (size_t i = 0, row = 0; i < from.count; i++, row++) {
        row = next_row(from, row, from.store->rows, true);
        if (marks_have(marks, i) == wanted)
            marks_set(members, row);
    }
    return row_set_of(set, memory, from.store, members);
}

dinn_status row_set_mark(row_marks *marks, arena *memory, row_set from, row_set other) {
    TAKE(memory, *marks, marks_words(from.count));
    for (size_t i = 0, row = 0; i < from.count && other.count; i++, row++) {
        row = next_row(from, row, from.store->rows, true);
        if (!other.members || marks_have(other.members, row))
            marks_set(*marks, i);
    }
    return DINN_OK;
}

dinn_status row_set_without(row_set *set, arena *memory, row_set from, row_set other) {
    SCRATCH(scratch);
    row_marks marks;
    *set = from;
    if (other.count == 0)
        return DINN_OK;
    TRY(row_set_mark(&marks, &scratch, from, other));
    return row_set_pick(set, memory, from, marks, false);
}

dinn_status row_set_thin(row_set *set, arena *memory, row_set from, size_t most) {
    row_marks members;
    TAKE(memory, members, marks_words(from.store->rows));
    for (size_t i = 0; i < from.count; i += divide_up(from.count, most))
        marks_set(members, row_set_locate(from, i));
    return row_set_of(set, memory, from.store, members);
}

bool row_set_has_labels(row_set set) { return row_store_bytes(set.store, WITH_LABELS) > 0; }

static unsigned parts_of(examples e) {
    unsigned parts = 0;
    for (int p = 0; p < PART_COUNT; p++)
        parts |= e.parts[p] ? 1U << p : 0;
    return parts;
}

dinn_status row_set_read(examples into, row_set set, size_t first) {
    const row_store *store = set.store;
    if (into.rows == 0 || !parts_of(into))
        return DINN_OK;
    size_t row = row_set_locate(set, first), end = row_set_locate(set, first + into.rows - 1) + 1,
           done = 0;
    if (!set.members || end - row == into.rows)
        return row_store_read(into, store, row);
    SCRATCH(memory);
    examples read;
    TRY(examples_take(&read, &memory, store, parts_of(into),
                      size_min(end - row, row_store_rows_in(store, parts_of(into), SIFTED_BYTES))));
    while (row < end) {
        size_t start = row, stop = size_min(start + read.rows, end);
        // No more is read than reaches the last member.
        while (!marks_have(set.members, stop - 1))
            stop--;
        TRY(row_store_read(examples_slice(read, store, 0, stop - start), store, start));
        while (row < stop) {
            size_t count = next_row(set, row, stop, false) - row;
            examples_copy(examples_slice(into, store, done, count),
                          examples_slice(read, store, row - start, count), store);
            done += count;
            row = next_row(set, row + count, end, true);
        }
    }
    return DINN_OK;
}

dinn_status row_set_sample(examples *out, arena *memory, row_set set, size_t most) {
    SCRATCH(scratch);
    TRY(row_set_thin(&set, &scratch, set, most));
    TRY(examples_take(out, memory, set.store, WITH_VALUES, set.count));
    return row_set_read(*out, set, 0);
}

size_t row_set_page_rows(row_set set, unsigned parts) {
    return size_min(PAGE_ROWS,
                    round_up(row_store_rows_in(set.store, parts, PAGE_BYTES), PAGE_MULTIPLE));
}

typedef struct {
    row_set set;
    examples page;
    size_t first;
} page_order;

static dinn_status fetch(void *context) {
    const page_order *order = context;
    return row_set_read(order->page, order->set, order->first);
}

// A page that comes from disk is read while the one before it is visited.
dinn_status row_set_visit_range(row_set set, row_range range, unsigned parts, page_visitor *visit,
                                void *context) {
    size_t most = size_min(range.count, row_set_page_rows(set, parts)),
           end = range.first + range.count;
    bool ahead = most < range.count && !row_store_is_in_memory(set.store);
    page_order next = {set, .first = range.first};
    examples page;
    errand *reading;
    SCRATCH(memory);
    TRY(examples_take(&next.page, &memory, set.store, parts, most));
    page = next.page;
    if (ahead)
        TRY(examples_take(&page, &memory, set.store, parts, most));
    TRY(errand_open(&reading, &memory, fetch, &next));
    while (next.first < end) {
        size_t first = next.first;
        TRY(ahead && first > range.first ? errand_wait(reading) : fetch(&next));
        examples spare = page;
        page = next.page;
        next = (page_order){set, spare, first + page.rows};
        next.page.rows = size_min(most, end - next.first);
        if (ahead && next.first < end)
            errand_start(reading);
        TRY(visit(context, page, first));
    }
    return DINN_OK;
}
