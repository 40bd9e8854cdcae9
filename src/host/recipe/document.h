// A YAML document whose values know where they came from. The first failure sticks and later calls
// return their fallbacks, so that a schema reads as a plain list of keys with one check at its end.
#ifndef DINN_RECIPE_DOCUMENT_H
#define DINN_RECIPE_DOCUMENT_H

#include <yaml.h>

#include "base/arena.h"

typedef struct {
    yaml_document_t yaml;
    const char *name;
    int nodes_from_file; // later nodes came from settings
    arena *memory;       // holds every text that is returned
    dinn_status status;
} document;

// A value, which may be absent.
typedef struct {
    document *doc;
    int node;   // 0 if absent or null
    int nearby; // the node whose line a message names
    char path[96];
} entry;

// Whatever these return, call document_free.
dinn_status document_parse(document *doc, arena *memory, const char *name, const char *text);
// Applies "a.b.0.c=VALUE", where VALUE is YAML. The index +, or one past a list's end, adds to it,
// and -1 is its last item.
dinn_status document_set(document *doc, const char *setting);
// Removes a key of the top level.
void document_remove(document *doc, const char *key);
// What lies deeper than `block_levels` is written in brackets.
dinn_status document_text(const char **text, document *doc, int block_levels);
// A value as YAML on one line.
dinn_status entry_yaml(const char **text, entry e);
void document_free(document *doc);

bool node_is_null(const yaml_node_t *node);

entry document_root(document *doc);
entry entry_key(entry map, const char *key);
// 0 for a value that has no keys.
size_t entry_key_count(entry map);
const char *entry_key_name(entry map, size_t index);
// A single value counts as a list of one.
size_t entry_count(entry list);
entry entry_item(entry list, size_t index);

// "file:line:column: path", to begin a message with.
const char *entry_place(entry e);
PRINTF_LIKE(2) void entry_fail(entry e, const char *format, ...);

// Lists of names end in NULL.
void entry_allow_keys(entry map, const char *const *keys);
const char *entry_text(entry e, const char *fallback);
int entry_choice(entry e, const char *const *names, int fallback);
double entry_number(entry e, double least, double most, double fallback);
size_t entry_whole(entry e, size_t least, size_t most, size_t fallback);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, nullptr})

// A file name. One from the recipe's file is taken relative to that file.
const char *entry_file(entry e);

#endif
