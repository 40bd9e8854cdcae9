#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "report/report.h"
#include "store/h5.h"
#include "store/store.h"
#include "study/portrait.h"

typedef enum { FILE_DATA, FILE_MODEL, FILE_RESULT } file_kind;

// A pipe cannot be read twice, and is taken for data.
static dinn_status tell_kind(file_kind *kind, const char *path) {
    struct stat about;
    *kind = FILE_DATA;
    if (strcmp(path, "-") == 0)
        return DINN_OK;
    if (stat(path, &about) != 0)
        return BAD_INPUT("%s: %s", path, strerror(errno));
    if (h5_is_hdf5(path)) {
        h5_file file = h5_open_foreign(path, nullptr);
        *kind = h5_has(&file, "/features") || h5_has(&file, "/images") ? FILE_DATA : FILE_MODEL;
        return h5_close(&file);
    }
    FILE *file = S_ISREG(about.st_mode) ? fopen(path, "re") : nullptr;
    char first = 0;
    if (file && fscanf(file, " %c", &first) == 1 && first == '{')
        *kind = FILE_RESULT;
    if (file)
        fclose(file);
    return DINN_OK;
}

static dinn_status refuse_classifier(const char *path) {
    return BAD_INPUT("%s: the report's charts are of regressions, and not of a classifier; `dinn "
                     "evaluate` and `dinn cv` give its scores",
                     path);
}

typedef struct {
    const dinn_report_options *what;
    dinn_backend *backend;
    const dinn_study_options *options;
    const char *data; // or NULL
    size_t models;
} gathering;

static dinn_status add_model(json_t *entry, const gathering *g, const char *path) {
    SCRATCH(memory);
    dinn_model *model;
    dinn_recipe *recipe;

    TRY(model_load(&model, path));
    TRY(model_free_with(&memory, model));
    if (model->classifies)
        return refuse_classifier(path);
    TRY(stored_recipe(&recipe, model, g->what->settings, g->what->setting_count));
    TRY(recipe_free_with(&memory, recipe));
    portray_claims(entry, model);
    portray_curve(entry, model, recipe);
    json_object_set_new(entry, "recipe", json_string(model->record.recipe));
    return g->data ? portray_scores(entry,
                                    &(predictor){g->backend,
                                                 model,
                                                 {model->precision, .method = g->options->method}},
                                    recipe, g->data, g->options)
                   : DINN_OK;
}
static dinn_status add_result(json_t *entry, const char *path) {
    json_auto_t *result = nullptr;
    TRY(result_load(&result, path, "cv"));
    if (json_object_get(json_object_get(result, "scores"), "accuracy"))
        return refuse_classifier(path);
    json_object_update(entry, result);
    size_t folds = json_array_size(json_object_get(result, "folds"));
    if (folds)
        json_object_set_new(entry, "scored_on",
                            json_sprintf("%.0f rows, in %zu folds by %s",
                                         MEMBER(json_object_get(result, "scores"), "rows"), folds,
                                         member_text(result, "by")));
    return DINN_OK;
}

static const char *base_name(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static size_t stem_length(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && dot > name ? (size_t)(dot - name) : strlen(name);
}

// A file goes by its bare name, unless another entry has the same.
static json_t *name_of(const dinn_report_options *what, const file_kind *kinds, size_t index) {
    const char *path = what->files[index], *name = base_name(path);
    size_t length = stem_length(name);
    bool shared = false;
    for (size_t i = 0; i < what->file_count; i++) {
        const char *other = base_name(what->files[i]);
        shared = shared || (i != index && kinds[i] != FILE_DATA && stem_length(other) == length &&
                            memcmp(other, name, length) == 0);
    }
    json_t *text = shared ? json_string(path) : json_stringn(name, length);
    return text ? text : json_sprintf("file %zu", index + 1); // it is not UTF-8
}

static dinn_status sort_files(file_kind *kinds, gathering *g) {
    const dinn_report_options *what = g->what;
    struct stat about;
    file_kind old;
    if (tell_kind(&old, what->out) == DINN_OK && old == FILE_RESULT)
        return BAD_INPUT("%s is JSON, such as a result of `dinn cv`, and would be lost", what->out);
    for (size_t i = 0; i < what->file_count; i++) {
        TRY(tell_kind(&kinds[i], what->files[i]));
        if (kinds[i] == FILE_DATA && g->data)
            return BAD_INPUT("%s and %s are both neither a model nor a result of `dinn cv`, and a "
                             "report takes one table",
                             g->data, what->files[i]);
        g->data = kinds[i] == FILE_DATA ? what->files[i] : g->data;
        g->models += kinds[i] == FILE_MODEL;
    }
    if (what->file_count == (g->data != nullptr))
        return BAD_INPUT("%s%sa report needs a model, or a result of `dinn cv`",
                         g->data ? g->data : "", g->data ? " is taken for data; " : "");
    if (g->data && g->models > 1 && (stat(g->data, &about) != 0 || !S_ISREG(about.st_mode)))
        return BAD_INPUT("%s: each model reads the data by its own rules, so it must be a file",
                         g->data);
    if (!g->data && g->models && g->options->remark)
        g->options->remark("with no data, the page has no scores or predictions of the models",
                           g->options->context);
    return DINN_OK;
}

dinn_status report_gather(json_t *entries, const dinn_report_options *what, dinn_backend *backend,
                          const dinn_study_options *options) {
    SCRATCH(memory);
    gathering g = {what, backend, options};
    file_kind *kinds;
    TAKE(&memory, kinds, what->file_count);
    TRY(sort_files(kinds, &g));
    for (size_t i = 0; i < what->file_count; i++) {
        if (kinds[i] == FILE_DATA)
            continue;
        json_auto_t *entry = json_object();
        TRY(kinds[i] == FILE_MODEL ? add_model(entry, &g, what->files[i])
                                   : add_result(entry, what->files[i]));
        if (json_object_set_new(entry, "name", name_of(what, kinds, i)) ||
            json_array_append(entries, entry))
            return OUT_OF_MEMORY();
    }
    return DINN_OK;
}
