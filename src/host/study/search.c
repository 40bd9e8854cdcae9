// A randomised search. A trial's settings depend on the seed and its number alone, and its result
// is a file of its own. So any number of processes can share the trials, and stop and start, with
// no lock.
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/random.h"
#include "base/util.h"
#include "study/folds.h"
#include "study/study.h"

typedef struct {
    const study *s;
    const dinn_search_options *where;
    search_score score;
    json_t *trials; // those that have a result, in order
} searcher;

static const char *draw_value(arena *memory, const search_range *r, uint64_t stream) {
    double u = random_uniform(stream, 0);
    if (r->kind == RANGE_CHOICE)
        return r->choices[random_bits(stream, 0) % r->choice_count];
    if (r->kind == RANGE_WHOLE)
        return arena_print(memory, "%.0f",
                           fmin(floor(r->least + u * (r->most - r->least + 1)), r->most));
    double x = r->kind == RANGE_LOG ? pow(r->least, 1 - u) * pow(r->most, u)
                                    : (1 - u) * r->least + u * r->most;
    // About a thousand values to the range, and none outside it.
    int digits = 3 + (int)fmax(0, ceil(log10(fabs(x) / (r->most - r->least))));
    const char *text = arena_print(memory, "%.*g", digits, x);
    double rounded = text ? strtod(text, nullptr) : x;
    return r->least <= rounded && rounded <= r->most ? text : arena_print(memory, "%.17g", x);
}

// There is room for two more settings.
static dinn_status draw_settings(const char ***settings, arena *memory, const dinn_recipe *recipe,
                                 size_t number) {
    uint64_t stream = random_bits(random_bits(recipe->seed, RANDOM_SEARCH), number);
    TAKE(memory, *settings, recipe->search.range_count + 2);
    for (size_t i = 0; i < recipe->search.range_count; i++) {
        const search_range *r = &recipe->search.ranges[i];
        const char *value;
        KEEP(value, draw_value(memory, r, hash_bytes(stream, r->key, strlen(r->key))));
        KEEP((*settings)[i], arena_print(memory, "%s=%s", r->key, value));
    }
    return DINN_OK;
}

static dinn_status derive(dinn_recipe **recipe, arena *memory, const dinn_recipe *from,
                          const char *const *settings, size_t count) {
    TRY(recipe_derive(recipe, from, settings, count));
    return recipe_free_with(memory, *recipe);
}

// A mistake in the ranges refuses every trial, and should leave no results behind.
static dinn_status check_ranges(const dinn_recipe *recipe) {
    dinn_status status = DINN_BAD_INPUT;
    if (recipe->search.range_count == 0)
        return BAD_INPUT(
            "the recipe has no search.ranges, such as {stages.0.rate: {log: [1e-4, 1e-2]}}");
    for (size_t number = size_max(recipe->search.trials, 20);
         number > 0 && status == DINN_BAD_INPUT; number--) {
        SCRATCH(memory);
        const char **settings;
        dinn_recipe *derived;
        TRY(draw_settings(&settings, &memory, recipe, number));
        status = derive(&derived, &memory, recipe, settings, recipe->search.range_count);
    }
    return status == DINN_OK ? status : FAIL(status, "search.ranges: %s", dinn_last_error());
}

// All that a trial's result depends on, but for the backend and where the data's file is.
static dinn_status find_origin(const char **origin, arena *memory, const study *s,
                               const char **settings) {
    dinn_recipe *base;
    TRY(derive(&base, memory, s->recipe, (const char *[]){"data.file="}, 1));
    uint64_t hash =
        random_bits(random_bits(s->data->digest, s->data->group_digest), s->options.method);
    hash = hash_bytes(hash, base->text, strlen(base->text));
    for (size_t i = 0; i < s->recipe->search.range_count; i++)
        hash = hash_bytes(hash, settings[i], strlen(settings[i]));
    KEEP(*origin, arena_print(memory, "%016" PRIx64, hash));
    return DINN_OK;
}

static dinn_status run_trial(json_t **result, arena *memory, const study *s,
                             const char **settings) {
    static const char *const endings[] = {[DINN_OK] = "done",
                                          [DINN_FAILED] = "failed",
                                          [DINN_BAD_INPUT] = "refused",
                                          [DINN_BLEW_UP] = "blew up"};
    size_t count = s->recipe->search.range_count;
    dinn_recipe *recipe = nullptr;
    dinn_status status = derive(&recipe, memory, s->recipe, settings, count);
    study quiet = {s->backend, recipe, s->data, s->options};
    quiet.options.remark = nullptr;
    if (status == DINN_OK)
        status = cross_validate(result, &quiet, true);
    if (status == DINN_STOPPED)
        return status;
    if (!*result)
        KEEP(*result, json_pack("{ss si ss*}", "kind", "cv", "format_version", RESULT_VERSION,
                                "outcome", dinn_last_error()));
    json_object_set_new(*result, "ending", json_string(endings[status]));
    json_object_set_new(*result, "settings", names_json(settings, count));
    return DINN_OK;
}

static double score_of(const json_t *result, search_score score) {
    const json_t *scores = json_object_get(result, "scores");
    return score == SCORE_UPPER_MSE ? ITEM(json_object_get(scores, "interval_mse"), 1)
           : score == SCORE_INTERVAL
               ? MEMBER(scores, "interval_score")
               : MEMBER(scores, json_object_get(scores, "mean_mse") ? "mean_mse" : "midpoint_mse");
}

static void tell(const searcher *r, const json_t *result, size_t number, double seconds) {
    if (strcmp(member_text(result, "ending"), "done") == 0)
        study_remark(r->s, "trial %zu/%zu: %s %.4g (%.1f s)", number, r->s->recipe->search.trials,
                     score_names[r->score], score_of(result, r->score), seconds);
    else
        study_remark(r->s, "trial %zu/%zu %s: %s", number, r->s->recipe->search.trials,
                     member_text(result, "ending"), member_text(result, "outcome"));
}

static bool was_trained(const json_t *result) {
    return strcmp(member_text(result, "ending"), "done") == 0 ||
           strcmp(member_text(result, "ending"), "blew up") == 0;
}

// Leaves *result NULL if the trial has none, and is not to be run. One that could not be trained,
// as for want of memory, is tried again.
static dinn_status take_trial(json_t **result, const searcher *r, size_t number, bool runs) {
    SCRATCH(memory);
    const char **settings, *path, *origin;
    KEEP(path, arena_print(&memory, "%s/trial-%zu.json", r->where->folder, number));
    TRY(draw_settings(&settings, &memory, r->s->recipe, number));
    TRY(find_origin(&origin, &memory, r->s, settings));
    if (access(path, F_OK) == 0 && result_load(result, path, "cv") != DINN_OK)
        return BAD_INPUT("%s; delete it to run that trial again", dinn_last_error());
    if (*result && strcmp(member_text(*result, "origin"), origin) != 0)
        return BAD_INPUT("%s is of another search: the recipe, its ranges or the data have "
                         "changed; name another --out, or delete that folder",
                         path);
    if (!runs || was_trained(*result))
        return DINN_OK;
    double start = seconds_now();
    json_decref(*result);
    *result = nullptr;
    TRY(run_trial(result, &memory, r->s, settings));
    json_object_set_new(*result, "origin", json_string(origin));
    tell(r, *result, number, seconds_now() - start);
    return result_save(*result, path);
}

// With `runs`, runs this part's trials. Otherwise lists those of every part.
static dinn_status visit_trials(const searcher *r, bool runs) {
    size_t parts = size_max(r->where->parts, 1);
    for (size_t number = 1; number <= r->s->recipe->search.trials; number++) {
        json_auto_t *result = nullptr;
        TRY(take_trial(&result, r, number, runs && number % parts == r->where->part % parts));
        if (result && !runs)
            json_array_append_new(r->trials,
                                  json_pack("{sI ss so sO* ss}", "trial", (json_int_t)number,
                                            "ending", member_text(result, "ending"), "score",
                                            number_json(score_of(result, r->score)), "settings",
                                            json_object_get(result, "settings"), "outcome",
                                            member_text(result, "outcome")));
    }
    return DINN_OK;
}

// A file beside the new recipe goes by its name, and any other by its whole path. Standard input
// has neither.
static dinn_status add_file(const char **settings, size_t *count, arena *memory, const char *key,
                            const char *file, const char *recipe) {
    char whole[PATH_MAX], folder[PATH_MAX], *copy;
    struct stat about;
    KEEP(copy, arena_print(memory, "%s", recipe));
    if (!file)
        return DINN_OK;
    if (strcmp(file, "/dev/stdin") == 0 || !realpath(file, whole) || stat(whole, &about) != 0 ||
        !S_ISREG(about.st_mode)) {
        KEEP(settings[(*count)++], arena_print(memory, "%s=", key));
        return DINN_OK;
    }
    size_t length = realpath(dirname(copy), folder) ? strlen(folder) : 0;
    bool beside = length && starts_with(whole, folder) && whole[length] == '/';
    json_auto_t *name = json_string(whole + (beside ? length + 1 : 0));
    char *quoted = json_dumps(name, JSON_ENCODE_ANY); // JSON is YAML
    if (!quoted)
        return BAD_INPUT("%s: a recipe cannot hold its name, which is not UTF-8", file);
    TRY(arena_defer(memory, free, quoted));
    KEEP(settings[(*count)++], arena_print(memory, "%s=%s", key, quoted));
    return DINN_OK;
}

static dinn_status write_best(const searcher *r, const json_t *best) {
    SCRATCH(memory);
    const study *s = r->s;
    size_t count = s->recipe->search.range_count, number = (size_t)MEMBER(best, "trial");
    const char **settings, *out = r->where->out;
    dinn_recipe *recipe;
    output o;
    TRY(draw_settings(&settings, &memory, s->recipe, number));
    TRY(add_file(settings, &count, &memory, "data.file", s->data->path, out));
    TRY(add_file(settings, &count, &memory, "model.from", s->recipe->model.from.text, out));
    TRY(derive(&recipe, &memory, s->recipe, settings, count));
    TRY(output_open(&o, out, false));
    fprintf(o.file, "# Trial %zu, the best of %zu by cross-validation: %s %.4g\n%s", number,
            s->recipe->search.trials, score_names[r->score], MEMBER(best, "score"), recipe->text);
    return output_close(&o, DINN_OK);
}

static dinn_status conclude(json_t *result, const searcher *r) {
    json_t *best = nullptr, *trial;
    size_t index, blown = 0, left = r->s->recipe->search.trials - json_array_size(r->trials);
    json_array_foreach (r->trials, index, trial) {
        best = MEMBER(trial, "score") < (best ? MEMBER(best, "score") : INFINITY) ? trial : best;
        blown += strcmp(member_text(trial, "ending"), "blew up") == 0;
    }
    json_object_set_new(result, "trials_left", json_integer((json_int_t)left));
    if (best)
        json_object_set(result, "best", best);
    if (left)
        return DINN_OK;
    if (best)
        return write_best(r, best);
    const char *outcome = member_text(json_array_get(r->trials, 0), "outcome");
    return FAIL(blown ? DINN_BLEW_UP : DINN_BAD_INPUT,
                "no trial has a score by %s, so there is no recipe; trial 1: %s",
                score_names[r->score],
                *outcome ? outcome : "it has no band, or is unbounded; see search.score");
}

static search_score choose_score(const dinn_recipe *recipe) {
    if (recipe->search.score != SCORE_AUTOMATIC)
        return recipe->search.score;
    return recipe->stages[recipe->stage_count - 1].kind == STAGE_CALIBRATE ? SCORE_INTERVAL
           : recipe->model.kind == MODEL_NETWORK                           ? SCORE_UPPER_MSE
                                                                           : SCORE_MSE;
}

dinn_status search_recipes(json_t **result, const study *s, const dinn_search_options *where) {
    SCRATCH(memory);
    fold_plan plan;
    json_auto_t *trials = json_array();
    searcher r = {s, where, choose_score(s->recipe), trials};
    TRY(check_ranges(s->recipe));
    TRY(folds_plan(&plan, &memory, s->data, s->recipe->cv, s->recipe->seed));

    TRY(folder_make(where->folder));
    TRY(visit_trials(&r, false)); // so that another search's files are found before any work
    study_remark(s, "%zu trials, of which %zu are in %s; %zu folds by %s", s->recipe->search.trials,
                 json_array_size(trials), where->folder, plan.count, fold_names[plan.by]);
    json_array_clear(trials);
    TRY(visit_trials(&r, true));
    TRY(visit_trials(&r, false));
    json_auto_t *found =
        json_pack("{ss ss sO}", "kind", "search", "score", score_names[r.score], "trials", trials);
    dinn_status status = found ? conclude(found, &r) : OUT_OF_MEMORY();
    if (status == DINN_OK || status == DINN_BLEW_UP)
        *result = json_incref(found);
    return status;
}
