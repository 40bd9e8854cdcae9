#include "train/rows.h"

#include <string.h>

#include "base/random.h"
#include "base/util.h"
#include "data/units.h"
#include "train/band/conformal.h"
#include "train/fingerprints.h"

// With no held-out rows, about this many training rows are watched.
enum { WATCHED_TRAINING_ROWS = 4096 };
enum { SAMPLE_BYTES = 16 << 20, LEAST_SAMPLE_ROWS = 10000 };
// Beyond this many rows, more hardly steady a band.
enum { ENOUGH_CALIBRATION_ROWS = 5000, MOST_DRAWS = 32 };

size_t run_sample_rows(const training_run *run) {
    size_t fitting = row_store_rows_in(run->training.store, WITH_VALUES, SAMPLE_BYTES);
    return size_min(size_max(fitting, LEAST_SAMPLE_ROWS), run->training.count);
}

dinn_status run_sample(examples *rows, arena *memory, const training_run *run) {
    return row_set_sample(rows, memory, run->training, run_sample_rows(run));
}

// A band's rate is a multiple of 1 / (rows + 1), so some counts of rows meet the one asked for
// best.
static size_t wanted_rows(const stage_settings *stage, size_t rows, bool grouped) {
    size_t period = least_calibration(stage->coverage) + 1;
    double share = !isnan(stage->share) ? stage->share : grouped ? 0.15 : 0.1;
    size_t wanted = (size_t)(share * (double)rows);
    if (isnan(stage->share) && !grouped)
        wanted = size_min(wanted, size_max(ENOUGH_CALIBRATION_ROWS, 10 * period));
    return size_max((wanted + 1 + period / 2) / period, 1) * period - 1;
}

// Takes one unit at random from each of `count` equal stretches, so that a table in some order is
// sampled evenly. Returns the number of rows taken.
static size_t draw_units(row_marks taken, const unit_list *units, size_t count, uint64_t stream) {
    size_t total = 0;
    memset(taken, 0, marks_words(units->count) * sizeof *taken);
    for (size_t i = 0; i < count; i++) {
        size_t first = i * units->count / count, length = (i + 1) * units->count / count - first;
        size_t unit = first + random_bits(stream, i) % length;
        marks_set(taken, unit);
        total += unit_rows(units, unit);
    }
    return total;
}

// Takes whole units among the candidates. It takes none unless it can leave half of the training
// rows.
static dinn_status take_units(training_run *run, arena *memory, row_set candidates) {
    const stage_settings *stage = &run->recipe->stages[run->recipe->stage_count - 1];
    uint64_t stream = random_bits(run->recipe->seed, RANDOM_CALIBRATION);
    size_t available = run->training.count,
           wanted = wanted_rows(stage, available, row_set_has_labels(candidates));
    SCRATCH(scratch);
    unit_list units;
    row_marks taken;
    TRY(units_find(&units, &scratch, candidates, 0));
    TAKE(&scratch, taken, marks_words(units.count));
    for (uint64_t draw = 0; draw < MOST_DRAWS; draw++) {
        size_t count = size_min(
                   size_max((wanted * units.count + candidates.count / 2) / candidates.count, 1),
                   units.count),
               rows = 0;
        for (; rows < least_calibration(stage->coverage) && count <= units.count; count++)
            rows = draw_units(taken, &units, count, stream + draw);
        if (rows >= least_calibration(stage->coverage) && 2 * rows <= available)
            return units_pick(&run->calibration, memory, &units, taken);
    }
    return DINN_OK;
}

typedef struct {
    const dinn_model *earlier;
    familiarity least;
    unit_list units;
    row_marks seen;
} seen_search;

static dinn_status mark_seen_units(void *context, examples page, size_t first) {
    seen_search *s = context;
    for (size_t row = 0; row < page.rows; row++) {
        if (fingerprints_judge(s->earlier, page, row) >= s->least)
            marks_set(s->seen, unit_of(&s->units, page, first, row));
    }
    return DINN_OK;
}

// The rows that are so familiar to an earlier model, and the rest of their groups. One that does
// not know its rows has seen all of the very data that it was trained on.
static dinn_status find_seen_rows(row_set *seen, arena *memory, const dinn_model *earlier,
                                  const dinn_data *data, familiarity least) {
    bool same = earlier && model_trained_on(earlier, data->digest);
    *seen = same ? data->rows : (row_set){&data->store};
    if (!earlier || earlier->record.fingerprint_count == 0)
        return DINN_OK;
    SCRATCH(scratch);
    seen_search s = {earlier, least};
    TRY(units_find(&s.units, &scratch, data->rows, 0));
    TAKE(&scratch, s.seen, marks_words(s.units.count));
    TRY(row_set_visit(data->rows, WITH_VALUES | WITH_LABELS, mark_seen_units, &s));
    return units_pick(seen, memory, &s.units, s.seen);
}

static dinn_status set_calibration_aside(training_run *run, arena *memory, const dinn_data *data,
                                         const dinn_model *earlier) {
    SCRATCH(scratch);
    row_set seen, candidates;
    recipe_name from = run->recipe->model.from;
    TRY(find_seen_rows(&seen, &scratch, earlier, data, ROW_PERHAPS_SEEN));
    TRY(row_set_without(&candidates, &scratch, run->training, seen));
    if (candidates.count == 0 && earlier && fingerprints_are_partial(earlier))
        return BAD_INPUT(
            "%s: %s was trained on too many rows to know them all, and may have seen these or "
            "others of their "
            "groups, so none can calibrate it; if they are new, delete its /fingerprints",
            from.place, from.text);
    if (candidates.count == 0)
        return BAD_INPUT(
            "%s: %s was trained on all these rows%s, so none can calibrate it; give other data, or "
            "train again with a calibrate stage",
            from.place, from.text,
            row_set_has_labels(candidates) ? " or on others of their groups" : "");
    TRY(take_units(run, memory, candidates));
    return row_set_without(&run->training, memory, run->training, run->calibration);
}

dinn_status count_seen_rows(size_t *count, const dinn_model *earlier, const dinn_data *data,
                            row_set rows) {
    SCRATCH(scratch);
    row_set seen, fresh;
    TRY(find_seen_rows(&seen, &scratch, earlier, data, ROW_SEEN));
    TRY(row_set_without(&fresh, &scratch, rows, seen));
    *count = rows.count - fresh.count;
    return DINN_OK;
}

static dinn_status check_held_out_is_new(training_run *run, const dinn_data *data,
                                         const dinn_model *earlier) {
    size_t seen;
    TRY(count_seen_rows(&seen, earlier, data, run->watched));
    run->held_out_was_seen = seen > 0;
    if (run->held_out_was_seen)
        run_remark(run, 0,
                   "starts from a model that was trained on %s%zu of the %zu held-out rows or on "
                   "their groups, so their scores flatter it",
                   fingerprints_are_partial(earlier) ? "at least " : "", seen, run->watched.count);
    return DINN_OK;
}

static dinn_status hold_out(training_run *run, arena *memory, const dinn_data *data) {
    SCRATCH(scratch);
    row_marks held_out;
    run->training = data->rows;
    if (run->recipe->data.split.by == SPLIT_NONE)
        return DINN_OK;
    TRY(data_split(&held_out, &scratch, data, run->recipe->data.split, run->recipe->seed));
    TRY(row_set_pick(&run->training, memory, data->rows, held_out, false));
    TRY(row_set_pick(&run->watched, memory, data->rows, held_out, true));
    run->held_out = true;
    if (run->training.count && run->watched.count)
        return DINN_OK;
    return BAD_INPUT(
        "%s: data.split holds out %s %zu usable rows; change it, or set data.split.by=none",
        data->path, run->watched.count ? "all" : "none of the", data->rows.count);
}

dinn_status choose_rows(training_run *run, arena *memory, const dinn_data *data,
                        const dinn_model *earlier) {
    const dinn_recipe *recipe = run->recipe;
    run->calibration = (row_set){&data->store};
    TRY(hold_out(run, memory, data));
    if (run->held_out && earlier)
        TRY(check_held_out_is_new(run, data, earlier));
    if (recipe->stages[recipe->stage_count - 1].kind == STAGE_CALIBRATE)
        TRY(set_calibration_aside(run, memory, data, earlier));
    return run->held_out
               ? DINN_OK
               : row_set_thin(&run->watched, memory, run->training, WATCHED_TRAINING_ROWS);
}
