// The layers that come before the dense ones, and the shape of their input.
#include "recipe/sections.h"

// One number for both directions, or one for each. A sequence has only the second.
static void read_pair(size_t pair[2], entry e, size_t least, const size_t fallback[2]) {
    size_t count = entry_count(e);
    if (e.node && (count == 0 || count > 2))
        entry_fail(e, "expected a number, or [down, across]");
    for (size_t i = 0; i < 2; i++)
        pair[i] = count ? entry_whole(entry_item(e, i % count), least, MOST_STEM_SIZE, least)
                        : fallback[i];
}

static size_t read_required(entry layer, const char *key) {
    if (!entry_key(layer, key).node)
        entry_fail(layer, "this layer needs `%s`", key);
    return entry_whole(entry_key(layer, key), 1, MOST_STEM_SIZE, 1);
}

static stem_layer read_layer(entry e, stem_kind kind, const model_settings *model) {
    stem_layer l = {kind, .leak = model->leak};
    entry_allow_keys(e, kind == STEM_CONV
                            ? NAMES("kind", "filters", "kernel", "stride", "padding", "activation")
                        : is_pooling(kind)   ? NAMES("kind", "kernel", "stride", "padding")
                        : kind == STEM_ELMAN ? NAMES("kind", "units", "activation")
                                             : NAMES("kind", "units"));
    l.activation = entry_choice(entry_key(e, "activation"), activation_names,
                                kind == STEM_ELMAN      ? ACTIVATION_TANH
                                : kind != STEM_CONV     ? ACTIVATION_IDENTITY
                                : model->has_activation ? (int)model->activation
                                                        : ACTIVATION_RELU);
    if (!is_pooling(kind))
        l.units = read_required(e, kind == STEM_CONV ? "filters" : "units");
    if (is_recurrent(kind))
        return l;
    read_pair(l.kernel, entry_key(e, "kernel"), 1,
              kind == STEM_CONV ? (size_t[]){3, 3} : (size_t[]){2, 2});
    read_pair(l.stride, entry_key(e, "stride"), 1, kind == STEM_CONV ? (size_t[]){1, 1} : l.kernel);
    read_pair(l.padding, entry_key(e, "padding"), 0, (size_t[]){0, 0});
    l.padding[2] = l.padding[0];
    l.padding[3] = l.padding[1];
    return l;
}

static grid read_shape(entry e) {
    size_t count = entry_count(e), sizes[3] = {0};
    if (e.node && count != 2 && count != 3)
        entry_fail(e, "expected [channels, height, width], or [channels, steps]");
    for (size_t i = 0; i < count && i < COUNT_OF(sizes); i++)
        sizes[i] = entry_whole(entry_item(e, i), 1, MOST_COLUMNS, 1);
    return count == 2 ? (grid){sizes[0], 1, sizes[1]} : (grid){sizes[0], sizes[1], sizes[2]};
}

// A recurrent layer gives every step to whatever follows it in the list. Flattening moves nothing.
dinn_status read_stem(model_settings *model, entry section) {
    const char *names[STEM_KINDS + 2] = {[STEM_KINDS] = "flatten"};
    entry list = entry_key(section, "layers");
    size_t count = entry_count(list);
    for (size_t i = 0; i < STEM_KINDS; i++)
        names[i] = stem_kind_names[i];
    model->stem.input = read_shape(entry_key(section, "input"));
    model->stem_place = entry_place(list);
    model->has_layers = list.node;
    if (count > MOST_STEM_LAYERS)
        entry_fail(list, "has %zu layers, and the most is %d", count, MOST_STEM_LAYERS);
    TAKE(section.doc->memory, model->stem.layers, count);
    for (size_t i = 0; i < count && section.doc->status == DINN_OK; i++) {
        entry e = entry_item(list, i);
        stem_kind kind = entry_choice(entry_key(e, "kind"), names, STEM_KINDS);
        if (!entry_key(e, "kind").node)
            entry_fail(
                e,
                "a layer needs a kind: conv, average_pool, max_pool, elman, gru, lstm or flatten");
        else if (kind == STEM_KINDS && i + 1 < count)
            entry_fail(e, "flatten comes last; the dense layers after it are in model.hidden");
        if (kind == STEM_KINDS) {
            entry_allow_keys(e, NAMES("kind"));
            continue;
        }
        model->stem.layers[i] = read_layer(e, kind, model);
        model->stem.layers[i].every_step = is_recurrent(kind) && i + 1 < count;
        model->stem.count++;
    }
    return section.doc->status;
}
