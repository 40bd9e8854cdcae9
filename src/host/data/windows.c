#include "data/windows.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

// Windows overlap, so with no groups of its own a series is cut into blocks, which are set aside
// whole. These are their sizes, in windows with their horizons.
enum { LEAST_BLOCK = 4, MOST_BLOCK = 20, WANTED_BLOCKS = 40 };
// A step this many times the usual one, or that much shorter, is a break.
constexpr double GAP = 1.5;

static const char latest[] = "[t]";

typedef struct {
    const dinn_data *series;
    window_settings window;
    split_settings split;
    size_t ahead; // the horizon, if targets are read
    bool cuts;    // at splits and blocks, as is needed with targets
    size_t block, boundary;
    double step;
    uint32_t *unbroken; // by row: how many rows end in it with no break between them
    double time, group; // of the row before
    bool held_out;
} windower;

static double group_at(const windower *w, examples page, size_t at, size_t row) {
    return page.groups ? page.groups[at]
                       : (double)(row < w->boundary ? row / w->block : w->boundary / w->block + 1);
}

static dinn_status find_breaks(void *context, examples page, size_t first) {
    windower *w = context;
    split_settings split = w->split;
    for (size_t at = 0, row = first; at < page.rows; at++, row++) {
        double time = page.times ? page.times[at] : 0,
               group = page.groups || w->cuts ? group_at(w, page, at, row) : 0;
        bool by_week = split.by == SPLIT_WEEK && page.weeks && page.weeks[at] >= 0 &&
                       split_holds_out(split, (size_t)page.weeks[at]);
        bool held_out = w->cuts && (by_week || row >= w->boundary);
        bool goes_on = row > 0 && group == w->group && held_out == w->held_out &&
                       GAP * (time - w->time) >= w->step && time - w->time <= GAP * w->step;
        w->unbroken[row] = goes_on ? (uint32_t)size_min(w->unbroken[row - 1] + 1, INT32_MAX) : 1;
        w->time = time;
        w->group = group;
        w->held_out = held_out;
    }
    return DINN_OK;
}

// The median of the first page's steps forward.
static dinn_status find_step(windower *w) {
    SCRATCH(memory);
    examples page;
    size_t count = 0, ties = 0;
    TRY(examples_take(&page, &memory, &w->series->store, 1 << PART_TIMES,
                      size_min(w->series->store.rows, PAGE_ROWS)));
    TRY(row_store_read(page, &w->series->store, 0));
    for (size_t row = 1; page.times && row < page.rows; row++) {
        double step = page.times[row] - page.times[row - 1];
        ties += step == 0;
        if (step > 0)
            page.times[count++] = step;
    }
    if (ties > 0 && ties >= count)
        return BAD_INPUT("%s: most rows have the time of the row before; name the time of day in "
                         "data.window.time, and sort several series by their data.group",
                         w->series->path);
    if (count > 0) {
        qsort(page.times, count, sizeof *page.times, compare_doubles);
        w->step = page.times[(count - 1) / 2];
    }
    return DINN_OK;
}

static bool is_whole(const windower *w, size_t row) {
    window_settings window = w->window;
    return row + w->ahead < w->series->store.rows &&
           w->unbroken[row + w->ahead] >= window.length + w->ahead &&
           (!w->cuts || (row + 1 - window.length) % window.stride == 0);
}

// `at` is the place in `from` of the window's last row.
static void fill_window(examples into, size_t i, const windower *w, examples from, size_t at,
                        size_t row) {
    size_t length = w->window.length, channels = w->series->features.count,
           targets = w->series->targets.count;
    bool whole = is_whole(w, row);
    for (size_t c = 0; into.features && c < channels; c++) {
        span *steps = into.features + (i * channels + c) * length;
        for (size_t t = 0; t < length; t++)
            steps[t] = whole ? from.features[(at + 1 + t - length) * channels + c] : MISSING_SPAN;
    }
    for (size_t t = 0; into.targets && t < targets; t++)
        into.targets[i * targets + t] =
            whole ? from.targets[(at + w->ahead) * targets + t] : MISSING_SPAN;
    if (into.groups)
        into.groups[i] = group_at(w, from, at, row);
    if (into.weeks)
        into.weeks[i] = from.weeks[at];
    for (size_t t = 0; into.assumed && t < (whole ? length : 1); t++) {
        if (t == 0 || isnan(into.assumed[i]))
            into.assumed[i] = (from.assumed[at - t] + 1) * (double)length - 1 - (double)t;
    }
}

static dinn_status read_windows(examples into, void *source, size_t first) {
    const windower *w = source;
    const row_store *store = &w->series->store;
    size_t start = first - size_min(first, w->window.length - 1),
           end = size_min(first + into.rows + w->ahead, store->rows);
    SCRATCH(memory);
    examples from;
    TRY(examples_take(&from, &memory, store, WITH_EVERYTHING, end - start));
    TRY(row_store_read(from, store, start));
    for (size_t i = 0; i < into.rows; i++)
        fill_window(into, i, w, from, first + i - start, first + i);
    return DINN_OK;
}

// A window that is not whole lacks its very first feature, and is named for that.
static dinn_status name_features(dinn_data *data, const column_set *channels, size_t length) {
    column_set *set = &data->features;
    set->count = channels->count * length;
    if (set->count > MOST_COLUMNS)
        return BAD_INPUT("data.window: %zu steps of %zu features make more than %d inputs", length,
                         channels->count, MOST_COLUMNS);
    TAKE(&data->memory, set->names, set->count);
    TAKE(&data->memory, set->lacks, set->count);
    for (size_t i = 0; i < set->count; i++) {
        const char *name = channels->names[i / length];
        size_t back = length - 1 - i % length;
        KEEP(set->names[i], back ? arena_print(&data->memory, "%s[t-%zu]", name, back)
                                 : arena_print(&data->memory, "%s%s", name, latest));
        KEEP(set->lacks[i], i % length ? set->lacks[i - 1]
                                       : arena_print(&data->memory, "%s in their window",
                                                     channels->lacks[i / length]));
    }
    set->lacks[0] = "whole window";
    data->shape = (grid){channels->count, 1, length};
    return DINN_OK;
}

dinn_status window_channels(name_list *channels, arena *memory, name_list features, size_t length) {
    channels->count = features.count / length;
    TAKE(memory, channels->items, channels->count);
    for (size_t c = 0; c < channels->count; c++) {
        recipe_name name = features.items[(c + 1) * length - 1];
        size_t kept = strlen(name.text) - size_min(strlen(name.text), strlen(latest));
        if (strcmp(name.text + kept, latest) != 0)
            return BAD_INPUT("data.window: the model's features are not windows of length %zu",
                             length);
        KEEP(name.text, arena_print(memory, "%.*s", (int)kept, name.text));
        channels->items[c] = name;
    }
    return DINN_OK;
}

static dinn_status describe(dinn_data *data, const windower *w) {
    const dinn_data *series = w->series;
    window_settings window = w->window;
    data->summary = series->summary;
    data->targets = series->targets;
    data->has_windows = true;
    data->has_blocks = !series->store.bytes[PART_GROUPS];
    data->time_step = w->step;
    data->has_classes = series->has_classes;
    data->paired_targets = series->paired_targets;
    data->date_order = series->date_order;
    data->knows_monday = series->knows_monday;
    data->monday = series->monday;
    TRY(name_features(data, &series->features, window.length));
    TRY(DATA_NOTE(data,
                  "  each row ends a window of %zu, and has the target of the row %zu further on",
                  window.length, window.horizon));
    return series->store.bytes[PART_TIMES]
               ? DATA_NOTE(data,
                           "  the usual step in time is %.10g, and no window has one outside %.10g "
                           "to %.10g",
                           w->step, w->step / GAP, GAP * w->step)
               : DATA_NOTE(data, "  rows are taken as evenly spaced; to find gaps, name a column "
                                 "in data.date or data.window.time");
}

dinn_status data_from_series(intake *in, const dinn_data *series) {
    dinn_data *data = in->data;
    const data_settings *settings = in->request->settings;
    size_t rows = series->store.rows, extent = settings->window.length + settings->window.horizon;
    bool cuts = in->request->with_targets;
    windower *w;
    TAKE(&data->memory, w, 1);
    *w = (windower){
        series,
        settings->window,
        settings->split,
        cuts ? settings->window.horizon : 0,
        cuts,
        size_min(size_max(rows / WANTED_BLOCKS, LEAST_BLOCK * extent), MOST_BLOCK * extent),
        settings->split.by == SPLIT_LAST ? split_boundary(settings->split, rows) : rows};
    TAKE(&data->memory, w->unbroken, rows);
    w->step = series->store.bytes[PART_TIMES] ? settings->window.step : 0;
    if (!(w->step > 0))
        TRY(find_step(w));
    TRY(row_set_visit(row_set_all(&series->store), WITH_LABELS | 1 << PART_TIMES, find_breaks, w));
    TRY(describe(data, w));
    data->store.bytes[PART_GROUPS] = cuts ? sizeof(double) : 0;
    data->store.bytes[PART_WEEKS] = series->store.bytes[PART_WEEKS];
    data->store.bytes[PART_ASSUMED] = series->store.bytes[PART_ASSUMED];
    TRY(intake_begin(in));
    data->store.rows = rows;
    data->store.read = read_windows;
    data->store.source = w;
    while (in->rows < rows) {
        examples page =
            examples_slice(in->page, &data->store, 0, size_min(in->page.rows, rows - in->rows));
        if (in->request->with_targets) // otherwise every row is kept unseen
            TRY(read_windows(page, w, in->rows));
        TRY(intake_add(in, page.rows));
    }
    return DINN_OK;
}
