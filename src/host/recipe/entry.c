// Typed values from a document, with messages that name their place.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"
#include "interval/decimal.h"
#include "recipe/document.h"
#include "recipe/recipe.h"

static const yaml_node_t *node_at(document *doc, int index) {
    return yaml_document_get_node(&doc->yaml, index);
}

static const char *scalar_text(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : nullptr;
}

static entry child(entry parent, const char *name, int node) {
    entry e = {parent.doc, 0, node ? node : parent.nearby, ""};
    e.node = node && !node_is_null(node_at(e.doc, node)) ? node : 0;
    snprintf(e.path, sizeof e.path, "%.50s%s%.40s", parent.path, *parent.path ? "." : "", name);
    return e;
}

entry document_root(document *doc) { return (entry){doc, 1, 1, ""}; }

static const char *kept(document *doc, const char *text) {
    if (!text && doc->status == DINN_OK)
        doc->status = OUT_OF_MEMORY();
    return text ? text : "";
}

const char *entry_place(entry e) {
    document *doc = e.doc;
    if (e.nearby > doc->nodes_from_file)
        return kept(doc, arena_print(doc->memory, "setting %s", e.path));
    yaml_mark_t mark = node_at(doc, e.nearby)->start_mark;
    return kept(doc, arena_print(doc->memory, "%s:%zu:%zu: %s", doc->name, mark.line + 1,
                                 mark.column + 1, e.path));
}

void entry_fail(entry e, const char *format, ...) {
    if (e.doc->status != DINN_OK)
        return;
    char problem[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    e.doc->status = BAD_INPUT("%s: %s", entry_place(e), problem);
}

static const yaml_node_t *as_mapping(entry map) {
    const yaml_node_t *node = node_at(map.doc, map.node);
    if (node && node->type != YAML_MAPPING_NODE) {
        entry_fail(map, "expected keys with values");
        return nullptr;
    }
    return node;
}

static size_t pair_count(const yaml_node_t *map) {
    return map ? (size_t)(map->data.mapping.pairs.top - map->data.mapping.pairs.start) : 0;
}

static const char *key_text(document *doc, const yaml_node_t *map, size_t index) {
    const char *text = scalar_text(node_at(doc, map->data.mapping.pairs.start[index].key));
    return text ? text : "?";
}

entry entry_key(entry map, const char *key) {
    const yaml_node_t *node = as_mapping(map);
    for (size_t i = 0; i < pair_count(node); i++) {
        if (strcmp(key_text(map.doc, node, i), key) == 0)
            return child(map, key, node->data.mapping.pairs.start[i].value);
    }
    return child(map, key, 0);
}

size_t entry_key_count(entry map) {
    const yaml_node_t *node = node_at(map.doc, map.node);
    return node && node->type == YAML_MAPPING_NODE ? pair_count(node) : 0;
}

const char *entry_key_name(entry map, size_t index) {
    return kept(map.doc, arena_print(map.doc->memory, "%s",
                                     key_text(map.doc, node_at(map.doc, map.node), index)));
}

size_t entry_count(entry list) {
    const yaml_node_t *node = node_at(list.doc, list.node);
    if (!node || node->type != YAML_SEQUENCE_NODE)
        return node != nullptr;
    size_t count = (size_t)(node->data.sequence.items.top - node->data.sequence.items.start);
    if (count <= MOST_COLUMNS)
        return count;
    entry_fail(list, "has %zu items, and the most is %d", count, MOST_COLUMNS);
    return 0;
}

entry entry_item(entry list, size_t index) {
    const yaml_node_t *node = node_at(list.doc, list.node);
    if (node->type != YAML_SEQUENCE_NODE)
        return list;
    char name[24];
    snprintf(name, sizeof name, "%zu", index);
    entry item = child(list, name, node->data.sequence.items.start[index]);
    if (!item.node)
        entry_fail(item, "this item is empty");
    return item;
}

static int index_of(const char *const *names, const char *text) {
    for (int i = 0; names[i]; i++) {
        if (strcmp(names[i], text) == 0)
            return i;
    }
    return -1;
}

static const char *joined(document *doc, const char *const *names) {
    const char *text = *names;
    while (*++names)
        text = kept(doc, arena_print(doc->memory, "%s, %s", text, *names));
    return text;
}

static suggestion nearest(const char *wrong, const char *const *names) {
    size_t count = 0;
    while (names[count])
        count++;
    return suggest(wrong, names, count);
}

void entry_allow_keys(entry map, const char *const *keys) {
    const yaml_node_t *node = as_mapping(map);
    for (size_t i = 0; i < pair_count(node) && map.doc->status == DINN_OK; i++) {
        const char *key = key_text(map.doc, node, i);
        entry place = child(map, key, node->data.mapping.pairs.start[i].key);
        if (index_of(keys, key) < 0)
            entry_fail(place, "unknown key; the keys here are %s%s", joined(map.doc, keys),
                       nearest(key, keys).text);
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(key, key_text(map.doc, node, earlier)) == 0)
                entry_fail(place, "this key is given twice");
        }
    }
}

const char *entry_text(entry e, const char *fallback) {
    if (!e.node)
        return fallback;
    const char *text = scalar_text(node_at(e.doc, e.node));
    if (text)
        return kept(e.doc, arena_print(e.doc->memory, "%s", text));
    entry_fail(e, "expected a single value");
    return fallback;
}

int entry_choice(entry e, const char *const *names, int fallback) {
    const char *text = entry_text(e, nullptr);
    int index = text ? index_of(names, text) : fallback;
    if (index < 0 && text)
        entry_fail(e, "'%s' is not one of %s%s", text, joined(e.doc, names),
                   nearest(text, names).text);
    return index < 0 ? fallback : index;
}

// NaN unless the text is a number.
static double number_in(const char *text) {
    span ignored;
    return !strchr(text, ',') && decimal_read(&ignored, text) ? strtod(text, nullptr) : NAN;
}

double entry_number(entry e, double least, double most, double fallback) {
    const char *text = entry_text(e, nullptr);
    double value = text ? number_in(text) : fallback;
    if (!text || (least <= value && value <= most))
        return value;
    entry_fail(e, "expected a number from %.8g to %.8g, not '%s'", least, most, text);
    return fallback;
}

size_t entry_whole(entry e, size_t least, size_t most, size_t fallback) {
    const char *text = entry_text(e, nullptr);
    if (!text)
        return fallback;
    double value = number_in(text);
    if ((double)least <= value && value <= (double)most && value == floor(value))
        return (size_t)value;
    entry_fail(e, "expected a whole number from %zu to %zu, not '%s'", least, most, text);
    return fallback;
}

const char *entry_file(entry e) {
    const char *file = entry_text(e, nullptr), *slash = strrchr(e.doc->name, '/');
    if (!file || *file == '/' || !slash || e.node > e.doc->nodes_from_file)
        return file;
    const char *beside =
        arena_print(e.doc->memory, "%.*s/%s", (int)(slash - e.doc->name), e.doc->name, file);
    if (!beside)
        e.doc->status = OUT_OF_MEMORY();
    return beside;
}
