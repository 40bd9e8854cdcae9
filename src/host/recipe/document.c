// Parsing, changing and writing a document. entry.c reads values from it.
#include "recipe/document.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_VALUE = 8, DEEPEST_TEXT = 32, MOST_ALIASES = 100 };

static int node_count(const yaml_document_t *yaml) {
    return (int)(yaml->nodes.top - yaml->nodes.start);
}

static dinn_status parse_error(const yaml_parser_t *parser, const char *name, const char *text) {
    if (parser->error == YAML_READER_ERROR) {
        size_t line = 1;
        for (size_t i = 0; i < parser->problem_offset && text[i]; i++)
            line += text[i] == '\n';
        return BAD_INPUT("%s:%zu: %s; save the recipe as UTF-8", name, line, parser->problem);
    }
    if (!parser->problem)
        return OUT_OF_MEMORY();
    bool tab = strstr(parser->problem, "cannot start any token") && strchr(text, '\t');
    return BAD_INPUT("%s:%zu:%zu: not valid YAML: %s%s", name, parser->problem_mark.line + 1,
                     parser->problem_mark.column + 1, parser->problem,
                     tab ? " (indent with spaces, not tabs)" : "");
}

// Loading takes time with the square of the depth, and each alias can repeat the whole text.
// What is no YAML is left for loading to report.
static dinn_status check_extent(const char *name, const char *text) {
    yaml_parser_t parser;
    yaml_event_t event;
    if (!yaml_parser_initialize(&parser))
        return OUT_OF_MEMORY();
    yaml_parser_set_input_string(&parser, (const yaml_char_t *)text, strlen(text));
    int depth = 0, aliases = 0;
    size_t line = 0;
    while (depth <= DEEPEST_TEXT && aliases <= MOST_ALIASES && yaml_parser_parse(&parser, &event) &&
           event.type != YAML_NO_EVENT) {
        depth += event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
        aliases += event.type == YAML_ALIAS_EVENT;
        line = event.start_mark.line + 1;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    if (depth > DEEPEST_TEXT)
        return BAD_INPUT("%s:%zu: nested more than %d deep", name, line, DEEPEST_TEXT);
    return aliases > MOST_ALIASES
               ? BAD_INPUT("%s:%zu: more than %d aliases", name, line, MOST_ALIASES)
               : DINN_OK;
}

static dinn_status parse(yaml_document_t *yaml, const char *name, const char *text) {
    yaml_parser_t parser;
    TRY(check_extent(name, text));
    if (!yaml_parser_initialize(&parser))
        return OUT_OF_MEMORY();
    yaml_parser_set_input_string(&parser, (const yaml_char_t *)text, strlen(text));
    yaml_document_t second = {0};
    dinn_status status = DINN_OK;
    if (!yaml_parser_load(&parser, yaml) || !yaml_parser_load(&parser, &second))
        status = parse_error(&parser, name, text);
    else if (node_count(&second) > 1)
        status = BAD_INPUT("%s:%zu: a second YAML document begins here; a recipe is one", name,
                           second.start_mark.line + 1);
    yaml_document_delete(&second);
    yaml_parser_delete(&parser);
    return status;
}

static int add_text(yaml_document_t *to, const char *text, size_t length,
                    yaml_scalar_style_t style) {
    return yaml_document_add_scalar(to, nullptr, (const yaml_char_t *)text, (int)length, style);
}

bool node_is_null(const yaml_node_t *node) {
    if (node->type != YAML_SCALAR_NODE || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    const char *text = (const char *)node->data.scalar.value;
    return !*text || strcmp(text, "~") == 0 || strcmp(text, "null") == 0;
}

static int copy_node(yaml_document_t *to, yaml_document_t *from, int index, int depth);

static int copy_contents(yaml_document_t *to, yaml_document_t *from, int index, int depth) {
    const yaml_node_t *node = yaml_document_get_node(from, index);
    // An empty value would be written in quotes, and so be read back as a text.
    if (!node || node_is_null(node))
        return add_text(to, "null", 4, YAML_PLAIN_SCALAR_STYLE);
    if (node->type == YAML_SCALAR_NODE)
        return add_text(to, (const char *)node->data.scalar.value, node->data.scalar.length,
                        node->data.scalar.style);
    if (depth > DEEPEST_VALUE)
        return 0;
    if (node->type == YAML_SEQUENCE_NODE) {
        int list = yaml_document_add_sequence(to, nullptr, YAML_FLOW_SEQUENCE_STYLE);
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             list && item < node->data.sequence.items.top; item++) {
            int copy = copy_node(to, from, *item, depth + 1);
            if (!copy || !yaml_document_append_sequence_item(to, list, copy))
                return 0;
        }
        return list;
    }
    int map = yaml_document_add_mapping(to, nullptr, YAML_FLOW_MAPPING_STYLE);
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         map && pair < node->data.mapping.pairs.top; pair++) {
        int key = copy_node(to, from, pair->key, depth + 1);
        int value = copy_node(to, from, pair->value, depth + 1);
        if (!key || !value || !yaml_document_append_mapping_pair(to, map, key, value))
            return 0;
    }
    return map;
}

// The new node, or 0 if the value nests too deeply or memory runs out. Aliases become copies.
static int copy_node(yaml_document_t *to, yaml_document_t *from, int index, int depth) {
    int copy = copy_contents(to, from, index, depth);
    if (copy && index <= node_count(from))
        yaml_document_get_node(to, copy)->start_mark =
            yaml_document_get_node(from, index)->start_mark;
    return copy;
}

// Adds the text's value to the document; an empty text is null.
static dinn_status add_value(int *value, document *doc, const char *name, const char *text) {
    yaml_document_t parsed = {0};
    dinn_status status = parse(&parsed, name, text);
    *value = status == DINN_OK ? copy_node(&doc->yaml, &parsed, 1, 0) : 0;
    yaml_document_delete(&parsed);
    TRY(status);
    return *value ? DINN_OK : BAD_INPUT("%s: a value nests too deeply, or holds itself", name);
}

dinn_status document_parse(document *doc, arena *memory, const char *name, const char *text) {
    *doc = (document){.name = name, .memory = memory};
    if (!yaml_document_initialize(&doc->yaml, nullptr, nullptr, nullptr, 1, 1))
        return OUT_OF_MEMORY();
    int root;
    TRY(add_value(&root, doc, name, text));
    doc->nodes_from_file = node_count(&doc->yaml);
    if (yaml_document_get_root_node(&doc->yaml)->type != YAML_MAPPING_NODE)
        return BAD_INPUT("%s:1: not a recipe: expected keys such as data, model and stages", name);
    return DINN_OK;
}

void document_free(document *doc) { yaml_document_delete(&doc->yaml); }

// Where `parent` keeps its child named by `length` characters of `key`; it is made, as an empty
// mapping, if it is new. NULL if the parent cannot have such a child.
static int *child_slot(yaml_document_t *yaml, int parent, const char *key, size_t length) {
    int fresh = yaml_document_add_mapping(yaml, nullptr, YAML_FLOW_MAPPING_STYLE);
    int name = add_text(yaml, key, length, YAML_ANY_SCALAR_STYLE);
    yaml_node_t *node = yaml_document_get_node(yaml, parent);
    if (!fresh || !name || length == 0 || node->type == YAML_SCALAR_NODE)
        return nullptr;
    if (node->type == YAML_SEQUENCE_NODE) {
        size_t count = (size_t)(node->data.sequence.items.top - node->data.sequence.items.start);
        bool appends = length == 1 && *key == '+', last = length == 2 && strncmp(key, "-1", 2) == 0;
        size_t index = appends ? count : last ? count - 1 : strtoul(key, nullptr, 10);
        if ((!appends && !last && strspn(key, "0123456789") != length) || index > count ||
            (index == count && !yaml_document_append_sequence_item(yaml, parent, fresh)))
            return nullptr;
        return node->data.sequence.items.start + index;
    }
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *known = yaml_document_get_node(yaml, pair->key);
        if (known->type == YAML_SCALAR_NODE && known->data.scalar.length == length &&
            memcmp(known->data.scalar.value, key, length) == 0)
            return &pair->value;
    }
    if (!yaml_document_append_mapping_pair(yaml, parent, name, fresh))
        return nullptr;
    return &node->data.mapping.pairs.top[-1].value;
}

// A single value is a list of one, and an empty one a list of none. Returns the list, or 0.
static int as_list(yaml_document_t *yaml, int index) {
    const yaml_node_t *node = yaml_document_get_node(yaml, index);
    if (node->type == YAML_SEQUENCE_NODE)
        return index;
    bool empty = node->type == YAML_SCALAR_NODE
                     ? node_is_null(node)
                     : node->data.mapping.pairs.top == node->data.mapping.pairs.start;
    int list = yaml_document_add_sequence(yaml, nullptr, YAML_ANY_SEQUENCE_STYLE);
    return list && (empty || yaml_document_append_sequence_item(yaml, list, index)) ? list : 0;
}

dinn_status document_set(document *doc, const char *setting) {
    const char *equals = strchr(setting, '='), *place;
    if (!equals)
        return BAD_INPUT("setting '%s': expected KEY=VALUE, such as stages.0.epochs=50", setting);
    KEEP(place, arena_print(doc->memory, "setting '%s'", setting));
    int value;
    TRY(add_value(&value, doc, place, equals + 1));
    int parent = 1;
    for (const char *key = setting;; key++) {
        size_t length = strcspn(key, ".=");
        int *slot = child_slot(&doc->yaml, parent, key, length);
        if (!slot)
            return BAD_INPUT("%s: the recipe has no place '%.*s' (lists count from 0)", place,
                             (int)(key + length - setting), setting);
        key += length;
        if (key == equals) {
            *slot = value;
            return DINN_OK;
        }
        if (key[1] == '+')
            KEEP(*slot, as_list(&doc->yaml, *slot));
        parent = *slot;
    }
}

void document_remove(document *doc, const char *key) {
    yaml_node_t *root = yaml_document_get_root_node(&doc->yaml);
    yaml_node_pair_t *kept = root->data.mapping.pairs.start;
    for (const yaml_node_pair_t *pair = kept; pair < root->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name = yaml_document_get_node(&doc->yaml, pair->key);
        if (name->type != YAML_SCALAR_NODE ||
            strcmp((const char *)name->data.scalar.value, key) != 0)
            *kept++ = *pair;
    }
    root->data.mapping.pairs.top = kept;
}

static void write_in_blocks(yaml_document_t *yaml, int index, int levels) {
    yaml_node_t *node = yaml_document_get_node(yaml, index);
    if (levels > 0 && node->type == YAML_SEQUENCE_NODE)
        node->data.sequence.style = YAML_BLOCK_SEQUENCE_STYLE;
    if (levels == 0 || node->type != YAML_MAPPING_NODE)
        return;
    node->data.mapping.style = YAML_BLOCK_MAPPING_STYLE;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++)
        write_in_blocks(yaml, pair->value, levels - 1);
}

// The emitter frees only the nodes that it reaches from the root, so it is given a fresh copy.
static dinn_status node_text(char **text, document *doc, int node, int block_levels) {
    char *buffer = nullptr;
    size_t size = 0;
    FILE *stream;
    KEEP(stream, open_memstream(&buffer, &size));
    yaml_emitter_t emitter;
    yaml_document_t copy;
    bool written = yaml_emitter_initialize(&emitter) &&
                   yaml_document_initialize(&copy, nullptr, nullptr, nullptr, 1, 1) &&
                   copy_node(&copy, &doc->yaml, node, 0);
    if (written) {
        write_in_blocks(&copy, 1, block_levels);
        yaml_emitter_set_output_file(&emitter, stream);
        yaml_emitter_set_unicode(&emitter, 1);
        yaml_emitter_set_width(&emitter, block_levels ? 0 : -1);
        written = yaml_emitter_dump(&emitter, &copy) && yaml_emitter_close(&emitter);
    }
    yaml_emitter_delete(&emitter);
    written = fclose(stream) == 0 && written;
    *text = written ? arena_print(doc->memory, "%s", buffer) : nullptr;
    free(buffer);
    return *text ? DINN_OK : OUT_OF_MEMORY();
}

dinn_status document_text(const char **text, document *doc, int block_levels) {
    return node_text((char **)text, doc, 1, block_levels);
}

dinn_status entry_yaml(const char **text, entry e) {
    char *line;
    TRY(node_text(&line, e.doc, e.node, 0));
    line[strcspn(line, "\n")] = '\0';
    *text = line;
    return DINN_OK;
}
