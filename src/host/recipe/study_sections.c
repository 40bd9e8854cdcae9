// The sections `cv` and `search`.
#include "base/util.h"
#include "recipe/sections.h"

enum { MOST_FOLDS = 1000, MOST_TRIALS = 100000 };

const char *const fold_names[] = {"auto", "random", "week", "group", "time", "order", nullptr};
const char *const score_names[] = {"auto", "mse", "upper_mse", "interval_score", nullptr};
static const char *const range_names[] = {"uniform", "log", "whole", "choice", nullptr};

fold_settings read_cv_section(entry e) {
    entry_allow_keys(e, NAMES("by", "folds"));
    return (fold_settings){entry_choice(entry_key(e, "by"), fold_names, FOLDS_AUTOMATIC),
                           entry_whole(entry_key(e, "folds"), 2, MOST_FOLDS, 0)};
}

static dinn_status read_choices(search_range *range, entry list) {
    range->choice_count = entry_count(list);
    if (range->choice_count == 0)
        entry_fail(list, "the list is empty");
    TAKE(list.doc->memory, range->choices, range->choice_count);
    for (size_t i = 0; i < range->choice_count; i++)
        TRY(entry_yaml(&range->choices[i], entry_item(list, i)));
    return list.doc->status;
}

static double read_end(entry e, range_kind kind) {
    return kind == RANGE_WHOLE ? (double)entry_whole(e, 0, 1000000000, 0)
                               : entry_number(e, kind == RANGE_LOG ? 1e-300 : -1e300, 1e300, 1);
}

static dinn_status read_range(search_range *range, entry e) {
    if (!starts_with(range->key, "model.") && !starts_with(range->key, "stages."))
        entry_fail(e, "a search changes only keys such as model.hidden and stages.0.rate");
    if (starts_with(range->key, "model.from"))
        entry_fail(e, "a search cannot change the model that it starts from");
    if (entry_key_count(e) != 1)
        entry_fail(
            e,
            "expected {uniform: [A, B]}, {log: [A, B]}, {whole: [A, B]} or {choice: [A, B, ...]}");
    entry_allow_keys(e, range_names);
    TRY(e.doc->status);
    while (range->kind < RANGE_CHOICE && !entry_key(e, range_names[range->kind]).node)
        range->kind++;
    entry values = entry_key(e, range_names[range->kind]);
    if (range->kind == RANGE_CHOICE)
        return read_choices(range, values);
    if (entry_count(values) == 2) {
        range->least = read_end(entry_item(values, 0), range->kind);
        range->most = read_end(entry_item(values, 1), range->kind);
    }
    if (!(range->least < range->most))
        entry_fail(values, "expected two numbers, with the lower first");
    return e.doc->status;
}

dinn_status read_search_section(search_settings *search, entry e) {
    entry ranges = entry_key(e, "ranges");
    entry_allow_keys(e, NAMES("trials", "score", "ranges"));
    search->trials = entry_whole(entry_key(e, "trials"), 1, MOST_TRIALS, 20);
    search->score = entry_choice(entry_key(e, "score"), score_names, SCORE_AUTOMATIC);
    search->range_count = entry_key_count(ranges);
    const char **keys;
    TAKE(e.doc->memory, keys, search->range_count + 1);
    TAKE(e.doc->memory, search->ranges, search->range_count);
    for (size_t i = 0; i < search->range_count; i++)
        search->ranges[i].key = keys[i] = entry_key_name(ranges, i);
    entry_allow_keys(ranges, keys);
    for (size_t i = 0; i < search->range_count; i++)
        TRY(read_range(&search->ranges[i], entry_key(ranges, keys[i])));
    return e.doc->status;
}
