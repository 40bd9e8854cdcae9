#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "recipe/sections.h"

static const char default_stages[] = "stages=[{kind: bounds}, {kind: settle}, {kind: calibrate}]";
static const size_t default_hidden[] = {64, 64};

const char *entry_file(entry e) {
    const char *file = entry_text(e, NULL), *slash = strrchr(e.doc->name, '/');
    if (!file || *file == '/' || !slash || e.node > e.doc->nodes_from_file)
        return file;
    const char *beside =
        arena_print(e.doc->memory, "%.*s/%s", (int)(slash - e.doc->name), e.doc->name, file);
    if (!beside)
        e.doc->status = OUT_OF_MEMORY();
    return beside;
}

// A network that `bounds` trains is sized to the table, and has defaults of its own.
static dinn_status read_model_section(model_settings *model, entry e, bool for_bounds) {
    entry_allow_keys(e, NAMES("hidden", "activation", "leak", "init_scale", "from"));
    entry from = entry_key(e, "from"), hidden = entry_key(e, "hidden");
    model->from = (recipe_name){entry_file(from), entry_place(from)};
    model->activation = entry_choice(entry_key(e, "activation"), activation_names,
                                     for_bounds ? ACTIVATION_TANH : ACTIVATION_RELU);
    model->leak = entry_number(entry_key(e, "leak"), LEAST_LEAK, 1, DEFAULT_LEAK);
    model->init_scale =
        entry_number(entry_key(e, "init_scale"), 1e-12, 1e6, for_bounds ? NAN : 0.1);
    if (for_bounds && !hidden.node) {
        model->hidden_count = AUTOMATIC_COUNT;
        return e.doc->status;
    }
    model->hidden_count = hidden.node ? entry_count(hidden) : COUNT_OF(default_hidden);
    if (model->hidden_count > MOST_HIDDEN_LAYERS)
        entry_fail(hidden, "has %zu layers, and the most is %d", model->hidden_count,
                   MOST_HIDDEN_LAYERS);
    TAKE(e.doc->memory, model->hidden, model->hidden_count);
    for (size_t i = 0; i < model->hidden_count; i++)
        model->hidden[i] =
            hidden.node ? entry_whole(entry_item(hidden, i), 1, 1000000, 1) : default_hidden[i];
    return e.doc->status;
}

static stage_kind kind_of(entry stages, size_t index) {
    return entry_choice(entry_key(entry_item(stages, index), "kind"), stage_names, STAGE_POINT);
}

static void check_order(const dinn_recipe *recipe, entry stage, size_t index) {
    stage_kind kind = recipe->stages[index].kind;
    if (index == 0 && !takes_steps(kind) && !recipe->model.from.text)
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
    entry_allow_keys(
        root, NAMES("data", "model", "stages", "seed", "precision", "product", "validate_every"));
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
} recipe_source;

static dinn_status fill(dinn_recipe *recipe, document *doc, recipe_source source) {
    char *file_text = NULL;
    size_t size;
    if (!source.text)
        TRY(file_read_text(&file_text, &size, &recipe->memory, source.name));
    TRY(document_parse(doc, &recipe->memory, source.name, source.text ? source.text : file_text));
    if (!entry_key(document_root(doc), "stages").node)
        TRY(document_set(doc, default_stages));
    for (size_t i = 0; i < source.count; i++)
        TRY(document_set(doc, source.settings[i]));
    TRY(read_sections(recipe, doc));
    return document_text(&recipe->text, doc);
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
                  (recipe_source){path ? path : "recipe", path ? NULL : "{}", settings, count});
}

dinn_status recipe_parse(dinn_recipe **recipe, const char *name, const char *text,
                         const char *const *settings, size_t count) {
    return create(recipe, (recipe_source){name, *text ? text : "{}", settings, count});
}

void dinn_recipe_free(dinn_recipe *recipe) {
    if (recipe)
        arena_free(&recipe->memory);
    free(recipe);
}

const char *dinn_recipe_data_file(const dinn_recipe *recipe) { return recipe->data.file; }
