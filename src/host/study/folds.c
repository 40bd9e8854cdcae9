#include "study/folds.h"

#include "base/random.h"
#include "base/util.h"

enum { DEFAULT_FOLDS = 5, NO_BLOCK = UINT16_MAX };

static bool runs_forward(const fold_plan *plan) {
    return plan->by == FOLDS_TIME || plan->by == FOLDS_ORDER;
}

static bool is_undated(const fold_plan *plan, size_t unit) {
    return plan->units.part == PART_WEEKS && plan->units.groups[unit].key == UINT64_MAX;
}

// Rows with no date would be the last unit.
static size_t dated_units(const fold_plan *plan) {
    return plan->units.count - is_undated(plan, plan->units.count - 1);
}

static dinn_status find_units(fold_plan *plan, arena *memory, const dinn_data *data,
                              uint64_t stream) {
    const size_t *bytes = data->store.bytes;
    if (data->has_windows && plan->by == FOLDS_WEEK)
        return BAD_INPUT("%s: windows run across weeks; take folds by group, or by order",
                         data->path);
    if (data->has_windows && !data->has_blocks && plan->by == FOLDS_TIME)
        return BAD_INPUT("%s: windows are folded by whole groups, which may share their times; "
                         "take folds by group",
                         data->path);
    int part = plan->by == FOLDS_GROUP || data->has_windows ? PART_GROUPS
               : plan->by == FOLDS_WEEK || (plan->by == FOLDS_TIME && bytes[PART_WEEKS])
                   ? PART_WEEKS
                   : PART_COUNT;
    if (part != PART_COUNT && !bytes[part])
        return BAD_INPUT("%s: folds by %s need a column of %s", data->path, fold_names[plan->by],
                         part == PART_GROUPS ? "labels; name it with --group or data.group"
                                             : "dates; name it in data.date");
    if (plan->by == FOLDS_TIME && part == PART_COUNT)
        plan->by = FOLDS_ORDER;
    return units_find_by(&plan->units, memory, data->rows, part,
                         part == PART_GROUPS && !runs_forward(plan) ? stream : 0);
}

// Week w is in fold w mod k, as in data.split. If gaps would leave a fold empty, the weeks that
// have rows take turns.
static dinn_status deal_weeks(fold_plan *plan) {
    SCRATCH(memory);
    bool *used;
    size_t filled = 0, weeks = dated_units(plan);
    TAKE(&memory, used, plan->count);
    for (size_t unit = 0; unit < weeks; unit++) {
        plan->blocks[unit] = (uint16_t)(plan->units.groups[unit].key % plan->count);
        filled += !used[plan->blocks[unit]];
        used[plan->blocks[unit]] = true;
    }
    for (size_t unit = 0; filled < plan->count && unit < weeks; unit++)
        plan->blocks[unit] = (uint16_t)(unit % plan->count);
    return DINN_OK;
}

// Groups come shuffled already. Single rows are shuffled a page at a time.
static dinn_status deal_at_random(fold_plan *plan, uint64_t stream) {
    SCRATCH(memory);
    size_t *order, count = plan->units.count;
    TAKE(&memory, order, size_min(count, PAGE_ROWS));
    for (size_t first = 0; first < count; first += PAGE_ROWS) {
        size_t length = size_min(count - first, PAGE_ROWS);
        random_permutation(order, length, stream + first);
        for (size_t i = 0; i < length; i++)
            plan->blocks[first + i] = (uint16_t)((first + order[i]) % plan->count);
    }
    return DINN_OK;
}

static dinn_status deal(fold_plan *plan, arena *memory, uint64_t stream) {
    size_t units = dated_units(plan);
    TAKE(memory, plan->blocks, plan->units.count);
    if (units < plan->units.count) {
        plan->blocks[units] = NO_BLOCK;
        plan->undated = unit_rows(&plan->units, units);
    }
    if (!runs_forward(plan))
        return plan->by == FOLDS_WEEK ? deal_weeks(plan) : deal_at_random(plan, stream);
    for (size_t unit = 0; unit < units; unit++)
        plan->blocks[unit] = (uint16_t)(unit * (plan->count + 1) / units);
    return DINN_OK;
}

dinn_status folds_plan(fold_plan *plan, arena *memory, const dinn_data *data,
                       fold_settings settings, uint64_t seed) {
    static const char *const unit_names[] = {
        [PART_GROUPS] = "groups", [PART_WEEKS] = "weeks", [PART_COUNT] = "usable rows"};
    const size_t *bytes = data->store.bytes;
    uint64_t stream = random_bits(seed, RANDOM_CV);
    *plan = (fold_plan){settings.by != FOLDS_AUTOMATIC ? settings.by
                        : bytes[PART_GROUPS]           ? FOLDS_GROUP
                        : bytes[PART_WEEKS]            ? FOLDS_WEEK
                                                       : FOLDS_RANDOM};
    TRY(find_units(plan, memory, data, stream));
    size_t units = dated_units(plan), most = units - (units && runs_forward(plan));
    plan->count = settings.folds ? settings.folds : size_max(size_min(most, DEFAULT_FOLDS), 2);
    if (plan->count <= most)
        return deal(plan, memory, stream);
    return BAD_INPUT(
        "%s: %zu folds need %zu %s, and there %s %zu%s%s", data->path, plan->count,
        plan->count + runs_forward(plan), unit_names[plan->units.part], units == 1 ? "is" : "are",
        units, most >= 2 ? "; ask for fewer" : "",
        !plan->units.groups
            ? ""
            : "; --by order takes the rows in the file's order, and --by random in none");
}

dinn_status folds_rows(row_set *training, row_set *tested, arena *memory, const fold_plan *plan,
                       size_t fold) {
    SCRATCH(scratch);
    size_t own = fold + runs_forward(plan);
    row_marks trains, tests;
    TAKE(&scratch, trains, marks_words(plan->units.count));
    TAKE(&scratch, tests, marks_words(plan->units.count));
    for (size_t unit = 0; unit < plan->units.count; unit++) {
        size_t block = plan->blocks[unit];
        if (block == own)
            marks_set(tests, unit);
        else if (block < (runs_forward(plan) ? own : NO_BLOCK))
            marks_set(trains, unit);
    }
    TRY(units_pick(training, memory, &plan->units, trains));
    return units_pick(tested, memory, &plan->units, tests);
}
