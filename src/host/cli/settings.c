// Options that stand for changes to a recipe.
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

// JSON is YAML, so dumping a value quotes it.
static void add_setting(json_t *settings, const char *key, json_t *value) {
    char *text = json_dumps(value, JSON_ENCODE_ANY);
    json_array_append_new(settings, json_sprintf("%s=%s", key, text ? text : "?"));
    free(text);
    json_decref(value);
}

// A bare tolerance replaces the recipe's rules. Those for one column come after, and so override
// it.
static void add_tolerances(json_t *settings, const json_t *tolerances) {
    for (int named = 0; named < 2; named++) {
        for (size_t i = 0; i < json_array_size(tolerances); i++) {
            const char *text = json_string_value(json_array_get(tolerances, i)),
                       *sign = strrchr(text, '=');
            if (named && sign)
                add_setting(settings, "data.uncertainty.+",
                            json_pack("{s[s%] ss}", "columns", text, (size_t)(sign - text),
                                      "tolerance", sign + 1));
            else if (!named && !sign)
                add_setting(settings, "data.uncertainty", json_pack("[{ss}]", "tolerance", text));
        }
    }
}

// --set has the last word.
dinn_status collect_settings(invocation *call, bool for_training) {
    static const char *const keys[OPTION_COUNT] = {[OPTION_TARGET] = "data.targets",
                                                   [OPTION_IGNORE] = "data.ignore",
                                                   [OPTION_CATEGORICAL] = "data.categorical",
                                                   [OPTION_GROUP] = "data.group",
                                                   [OPTION_PRECISION] = "precision",
                                                   [OPTION_PRODUCT] = "product",
                                                   [OPTION_SEED] = "seed",
                                                   [OPTION_FOLDS] = "cv.folds",
                                                   [OPTION_BY] = "cv.by",
                                                   [OPTION_TRIALS] = "search.trials",
                                                   [OPTION_VALIDATE_EVERY] = "validate_every"};
    json_t *settings = json_array();
    add_tolerances(settings, call->lists[OPTION_TOLERANCE]);
    for (int id = 0; for_training && id < OPTION_COUNT; id++) {
        if (keys[id] && call->options[id])
            add_setting(settings, keys[id],
                        call->lists[id] ? json_incref(call->lists[id])
                                        : json_string(call->options[id]));
    }
    json_array_extend(settings, call->lists[OPTION_SET]);
    json_decref(call->lists[OPTION_SET]);
    call->lists[OPTION_SET] = settings;
    return option_texts(call, OPTION_SET);
}
