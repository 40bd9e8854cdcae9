#include <string.h>

#include "recipe/sections.h"

bool name_list_has(name_list list, const char *name) {
    for (size_t i = 0; i < list.count; i++) {
        if (strcmp(list.items[i].text, name) == 0)
            return true;
    }
    return false;
}

recipe_name read_name(entry e) { return (recipe_name){entry_text(e, nullptr), entry_place(e)}; }

static dinn_status read_names(name_list *names, entry list) {
    names->count = entry_count(list);
    TAKE(list.doc->memory, names->items, names->count);
    for (size_t i = 0; i < names->count; i++)
        names->items[i] = read_name(entry_item(list, i));
    return list.doc->status;
}

dinn_status read_columns(name_list *names, entry list) {
    if (list.node && entry_count(list) == 0)
        entry_fail(list, "the list is empty");
    return read_names(names, list);
}

static size_t read_header_line(entry e) {
    const char *text = entry_text(e, "auto");
    if (strcmp(text, "auto") == 0 || strcmp(text, "none") == 0)
        return *text == 'a' ? 0 : NO_HEADER;
    if (!*text || text[strspn(text, "0123456789")])
        entry_fail(e, "expected auto, none or the header's line, not '%s'", text);
    return entry_whole(e, 1, 1000000, 0);
}

static split_settings read_split(entry e, split_kind otherwise, bool windowed) {
    entry_allow_keys(e, NAMES("by", "every", "offset", "rows"));
    split_settings split;
    split.by = entry_choice(entry_key(e, "by"), NAMES("random", "row", "week", "none", "last"),
                            !e.node && otherwise == SPLIT_NONE      ? SPLIT_NONE
                            : windowed || entry_key(e, "rows").node ? SPLIT_LAST
                                                                    : SPLIT_RANDOM);
    split.rows = entry_whole(entry_key(e, "rows"), 1, SIZE_MAX / 2, 0);
    if (split.rows && split.by != SPLIT_LAST)
        entry_fail(entry_key(e, "rows"), "only a split by last has a number of rows");
    if (windowed && split.by <= SPLIT_ROW)
        entry_fail(e, "windows overlap, so they are split by last, week or none");
    split.every = entry_whole(entry_key(e, "every"), 2, 1000000, 5);
    split.offset = entry_whole(entry_key(e, "offset"), 0, split.every - 1, 0);
    return split;
}

static window_settings read_window(entry e) {
    entry_allow_keys(e, NAMES("length", "horizon", "stride", "time"));
    if (e.node && !entry_key(e, "length").node)
        entry_fail(e, "give its `length`");
    return (window_settings){entry_whole(entry_key(e, "length"), 1, MOST_COLUMNS, 0),
                             entry_whole(entry_key(e, "horizon"), 0, MOST_COLUMNS, 1),
                             entry_whole(entry_key(e, "stride"), 1, 1000000, 1),
                             read_name(entry_key(e, "time"))};
}

dinn_status read_data_section(data_settings *data, entry e, split_kind default_split) {
    entry_allow_keys(e, NAMES("file", "features", "targets", "missing", "date", "date_order",
                              "uncertainty", "interval_columns", "split", "separator", "decimal",
                              "ignore", "categorical", "group", "target_kind", "header", "limits",
                              "window"));
    data->file = entry_file(entry_key(e, "file"));
    data->separator = "\0,;\t "[entry_choice(
        entry_key(e, "separator"), NAMES("auto", "comma", "semicolon", "tab", "blank"), 0)];
    data->header_line = read_header_line(entry_key(e, "header"));
    data->decimal =
        "\0.,"[entry_choice(entry_key(e, "decimal"), NAMES("auto", "point", "comma"), 0)];
    data->date = read_name(entry_key(e, "date"));
    data->date_order = entry_choice(entry_key(e, "date_order"), date_order_names, DATES_UNKNOWN);
    data->interval_columns =
        entry_choice(entry_key(e, "interval_columns"), NAMES("false", "true"), 1);
    data->window = read_window(entry_key(e, "window"));
    data->split = read_split(entry_key(e, "split"), default_split, data->window.length > 0);
    data->group = read_name(entry_key(e, "group"));
    data->target_kind =
        entry_choice(entry_key(e, "target_kind"), NAMES("auto", "errors", "ranges"), 0);
    TRY(read_names(&data->ignore, entry_key(e, "ignore")));
    TRY(read_names(&data->categorical, entry_key(e, "categorical")));
    TRY(read_columns(&data->features, entry_key(e, "features")));
    TRY(read_columns(&data->targets, entry_key(e, "targets")));
    TRY(read_names(&data->missing, entry_key(e, "missing")));
    return read_uncertainty(data, e);
}
