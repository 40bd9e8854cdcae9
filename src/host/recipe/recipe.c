#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/util.h"
#include "recipe/sections.h"

static const char *const default_stages[] = {
    [MODEL_NETWORK] = "stages=[{kind: bounds}, {kind: settle}, {kind: calibrate}]",
    [MODEL_DROPOUT] = "stages=[{kind: point, rate: 3e-3, schedule: cosine}, {kind: calibrate}]",
    [MODEL_PROCESS] = "stages=[{kind: fit}, {kind: calibrate}]"};

static stage_kind kind_of(entry stages, size_t index) {
    return entry_choice(entry_key(entry_item(stages, index), "kind"), stage_names, STAGE_POINT);
}

static void check_kind(model_kind model, entry stage, size_t index, stage_kind kind) {
    if (kind == STAGE_FIT && model != MODEL_PROCESS)
        entry_fail(stage, "fit is the stage of model.kind gaussian_process");
    if (model == MODEL_PROCESS && kind != STAGE_CALIBRATE && (kind != STAGE_FIT || index > 0))
        entry_fail(stage, "a Gaussian process has only the stages fit and then calibrate");
    if (model == MODEL_DROPOUT && kind != STAGE_CALIBRATE && kind != STAGE_POINT)
        entry_fail(stage, "a dropout network has only the stages point and calibrate");
}

static void check_order(const dinn_recipe *recipe, entry stage, size_t index) {
    stage_kind kind = recipe->stages[index].kind;
    check_kind(recipe->model.kind, stage, index, kind);
    if (kind == STAGE_FIT && recipe->model.from.text)
        entry_fail(stage, "fit starts afresh, so it cannot follow model.from");
    if (index == 0 && !takes_steps(kind) && kind != STAGE_FIT && !recipe->model.from.text)
        entry_fail(stage, "%s needs a trained model: an earlier stage, or model.from",
                   stage_names[kind]);
    if (index == 0)
        return;
    stage_kind before = recipe->stages[index - 1].kind;
    if (before == STAGE_CALIBRATE)
        entry_fail(stage, "no stage can follow calibrate, as it would void the band");
    if (kind == STAGE_SETTLE && (before == STAGE_ENCLOSE || before == STAGE_SETTLE))
        entry_fail(stage, "settle needs real weights, so it cannot follow %s", stage_names[before]);
}

static dinn_status read_sections(dinn_recipe *recipe, document *doc) {
    entry root = document_root(doc), stages = entry_key(root, "stages");
    entry_allow_keys(root, NAMES("data", "model", "stages", "seed", "precision", "product",
                                 "validate_every", "cv", "search"));
    recipe->validate_every = entry_whole(entry_key(root, "validate_every"), 1, 1000000000, 0);
    recipe->seed = entry_whole(entry_key(root, "seed"), 0, UINT32_MAX, 0);
    recipe->precision = entry_choice(entry_key(root, "precision"), NAMES("float32", "float64"), 0);
    recipe->product = entry_choice(entry_key(root, "product"), NAMES("fast", "exact"), 0);
    size_t count = recipe->stage_count = entry_count(stages);
    if (count == 0) {
        entry_fail(stages, "a recipe needs at least one stage");
        return doc->status;
    }
    // Calibration sets rows aside, and they can show the accuracy too.
    bool calibrates = kind_of(stages, count - 1) == STAGE_CALIBRATE;
    TRY(read_data_section(&recipe->data, entry_key(root, "data"),
                          calibrates ? SPLIT_NONE : SPLIT_RANDOM));
    TRY(read_model_section(&recipe->model, entry_key(root, "model"),
                           kind_of(stages, 0) == STAGE_BOUNDS));
    recipe->model.dropout.seed = (uint32_t)recipe->seed;
    recipe->cv = read_cv_section(entry_key(root, "cv"));
    TRY(read_search_section(&recipe->search, entry_key(root, "search")));
    TAKE(&recipe->memory, recipe->stages, count);
    for (size_t i = 0; i < count; i++) {
        recipe->stages[i] = read_stage(entry_item(stages, i), recipe->data.split.by != SPLIT_NONE);
        check_order(recipe, entry_item(stages, i), i);
    }
    return doc->status;
}

typedef struct {
    const char *name, *text; // without a text, `name` is the file to read
    const char *const *settings;
    size_t count;
    bool derived;
} recipe_source;

// The default stages depend on the model's kind, and the other settings may change them.
static dinn_status apply_settings(document *doc, recipe_source source) {
    for (size_t i = 0; i < source.count; i++) {
        if (starts_with(source.settings[i], "model"))
            TRY(document_set(doc, source.settings[i]));
    }
    if (!entry_key(document_root(doc), "stages").node)
        TRY(document_set(doc,
                         default_stages[read_model_kind(entry_key(document_root(doc), "model"))]));
    for (size_t i = 0; i < source.count; i++) {
        if (!starts_with(source.settings[i], "model"))
            TRY(document_set(doc, source.settings[i]));
    }
    return DINN_OK;
}

static dinn_status fill(dinn_recipe *recipe, document *doc, recipe_source source) {
    char *file_text = nullptr;
    size_t size;
    if (!source.text)
        TRY(file_read_text(&file_text, &size, &recipe->memory, source.name));
    TRY(document_parse(doc, &recipe->memory, source.name, source.text ? source.text : file_text));
    if (source.derived)
        document_remove(doc, "search");
    TRY(apply_settings(doc, source));
    TRY(read_sections(recipe, doc));
    return document_text(&recipe->text, doc, source.derived ? 2 : 1);
}

static dinn_status create(dinn_recipe **recipe, recipe_source source) {
    dinn_recipe *created;
    KEEP(created, calloc(1, sizeof *created));
    document doc = {0};
    dinn_status status = fill(created, &doc, source);
    document_free(&doc);
    if (status == DINN_OK)
        *recipe = created;
    else
        dinn_recipe_free(created);
    return status;
}

dinn_status recipe_read(dinn_recipe **recipe, const char *path, const char *const *settings,
                        size_t count) {
    return create(recipe,
                  (recipe_source){path ? path : "recipe", path ? nullptr : "{}", settings, count});
}

dinn_status recipe_parse(dinn_recipe **recipe, const char *name, const char *text,
                         const char *const *settings, size_t count) {
    return create(recipe, (recipe_source){name, *text ? text : "{}", settings, count});
}

dinn_status recipe_derive(dinn_recipe **recipe, const dinn_recipe *from,
                          const char *const *settings, size_t count) {
    TRY(create(recipe, (recipe_source){"recipe", from->text, settings, count, true}));
    (*recipe)->model.from = from->model.from;
    return DINN_OK;
}

void dinn_recipe_free(dinn_recipe *recipe) {
    if (recipe)
        arena_free(&recipe->memory);
    free(recipe);
}

static void free_recipe(void *recipe) { dinn_recipe_free(recipe); }

dinn_status recipe_free_with(arena *memory, dinn_recipe *recipe) {
    return arena_defer(memory, free_recipe, recipe);
}

const char *dinn_recipe_data_file(const dinn_recipe *recipe) { return recipe->data.file; }
