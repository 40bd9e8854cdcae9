#include <math.h>
#include <string.h>

#include "recipe/sections.h"

#define NETWORK_KEYS "kind", "hidden", "activation", "leak", "init_scale", "from"
constexpr double LEAST_VARIANCE = 1e-12;
enum { MOST_INDUCING_POINTS = 10000 };

static const size_t default_hidden[] = {64, 64};

model_kind read_model_kind(entry e) {
    return entry_choice(entry_key(e, "kind"), model_kind_names, MODEL_NETWORK);
}

// A network that `bounds` trains is sized to the table, and has defaults of its own.
static dinn_status read_network(model_settings *model, entry e, bool for_bounds) {
    entry hidden = entry_key(e, "hidden");
    model->activation = entry_choice(entry_key(e, "activation"), activation_names,
                                     for_bounds ? ACTIVATION_TANH : ACTIVATION_RELU);
    model->leak = entry_number(entry_key(e, "leak"), LEAST_LEAK, 1, DEFAULT_LEAK);
    model->init_scale =
        entry_number(entry_key(e, "init_scale"), 1e-12, 1e6, for_bounds ? NAN : 0.1);
    model->has_hidden = hidden.node;
    model->has_activation = entry_key(e, "activation").node;
    TRY(read_stem(model, e));
    if (for_bounds && !hidden.node) {
        model->hidden_count = AUTOMATIC_COUNT;
        return e.doc->status;
    }
    model->hidden_count = hidden.node ? entry_count(hidden) : COUNT_OF(default_hidden);
    if (model->hidden_count > MOST_HIDDEN_LAYERS)
        entry_fail(hidden, "has %zu layers, and the most is %d", model->hidden_count,
                   MOST_HIDDEN_LAYERS);
    if (model->hidden_count == 0 && model->kind == MODEL_DROPOUT)
        entry_fail(hidden, "dropout needs a hidden layer");
    TAKE(e.doc->memory, model->hidden, model->hidden_count);
    for (size_t i = 0; i < model->hidden_count; i++)
        model->hidden[i] =
            hidden.node ? entry_whole(entry_item(hidden, i), 1, 1000000, 1) : default_hidden[i];
    return e.doc->status;
}

static model_dropout read_dropout(entry e) {
    return (model_dropout){entry_whole(entry_key(e, "samples"), 2, MOST_SAMPLES_OF_DROPOUT, 100),
                           entry_number(entry_key(e, "dropout"), 0.001, MOST_DROPOUT, 0.5),
                           entry_number(entry_key(e, "jitter"), 0, 100, 0)};
}

static bool is_word(entry e) {
    const char *text = entry_count(e) == 1 ? entry_text(entry_item(e, 0), "") : "";
    return *text && !strchr("0123456789+-.", *text);
}

static dinn_status read_process(process_settings *p, entry e) {
    entry bandwidth = entry_key(e, "bandwidth"), inducing = entry_key(e, "inducing_points");
    p->signal_variance = entry_number(entry_key(e, "signal_variance"), LEAST_VARIANCE, 1e12, NAN);
    p->noise_variance = entry_number(entry_key(e, "noise_variance"), LEAST_VARIANCE, 1e12, NAN);
    p->inducing_points = !is_word(inducing)
                             ? entry_whole(inducing, 1, MOST_INDUCING_POINTS, AUTOMATIC_COUNT)
                         : entry_choice(inducing, NAMES("none", "auto"), 1) ? AUTOMATIC_COUNT
                                                                            : 0;
    if (!bandwidth.node || is_word(bandwidth)) {
        p->bandwidth = entry_choice(bandwidth, NAMES("auto", "shared", "per_feature"), 0);
        return e.doc->status;
    }
    p->bandwidth = BANDWIDTH_GIVEN;
    p->place = entry_place(bandwidth);
    p->given_count = entry_count(bandwidth);
    TAKE(e.doc->memory, p->given, p->given_count);
    for (size_t i = 0; i < p->given_count; i++)
        p->given[i] = entry_number(entry_item(bandwidth, i), 1e-9, 1e12, 1);
    return e.doc->status;
}

dinn_status read_model_section(model_settings *model, entry e, bool for_bounds) {
    entry from = entry_key(e, "from");
    model->kind = read_model_kind(e);
    model->from = (recipe_name){entry_file(from), entry_place(from)};
    entry_allow_keys(e, model->kind == MODEL_NETWORK ? NAMES(NETWORK_KEYS, "input", "layers")
                        : model->kind == MODEL_DROPOUT
                            ? NAMES(NETWORK_KEYS, "dropout", "jitter", "samples")
                            : NAMES("kind", "bandwidth", "signal_variance", "noise_variance",
                                    "inducing_points", "from"));
    if (model->kind == MODEL_DROPOUT)
        model->dropout = read_dropout(e);
    return model->kind == MODEL_PROCESS ? read_process(&model->process, e)
                                        : read_network(model, e, for_bounds);
}
