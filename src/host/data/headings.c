#include "data/headings.h"

#include <string.h>
#include <strings.h>

#include "base/spelling.h"

// Words for the lower and the upper end, which a _ joins to the quantity's name.
static const char *const end_words[][2] = {
    {"lower", "upper"}, {"lo", "hi"}, {"low", "high"}, {"min", "max"}, {"lb", "ub"}};

// Only counts, while the list has no items.
static void add_name(name_list *list, recipe_name name) {
    if (name.text && list->items)
        list->items[list->count] = name;
    list->count += name.text != nullptr;
}

static void add_names(name_list *list, name_list more) {
    for (size_t i = 0; i < more.count; i++)
        add_name(list, more.items[i]);
}

static void gather(name_list *list, const data_request *request) {
    const data_settings *s = request->settings;
    const name_list lists[] = {request->features, request->targets, s->ignore, s->categorical};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        add_names(list, lists[i]);
    add_name(list, s->date);
    add_name(list, s->group);
    add_name(list, s->window.time);
    for (const uncertainty_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++) {
        const recipe_name names[] = {rule->radius, rule->ends[0], rule->ends[1],
                                     rule->where.column};
        add_names(list, rule->columns);
        add_names(list, (name_list){COUNT_OF(names), (recipe_name *)names});
    }
    for (size_t i = 0; i < s->limit_count; i++)
        add_names(list, s->limits[i].columns);
}

// A model's feature or target COLUMN=LABEL wants COLUMN too.
dinn_status headings_wanted(name_list *wanted, arena *memory, const data_request *request) {
    size_t features = request->features.count, named = features + request->targets.count;
    *wanted = (name_list){0};
    gather(wanted, request);
    TAKE(memory, wanted->items, wanted->count + named);
    wanted->count = 0;
    gather(wanted, request);
    for (size_t i = 0; i < named; i++) {
        recipe_name name =
            i < features ? request->features.items[i] : request->targets.items[i - features];
        const char *sign = strchr(name.text, '=');
        if (sign)
            KEEP(name.text, arena_print(memory, "%.*s", (int)(sign - name.text), name.text));
        if (sign && !name_list_has(*wanted, name.text))
            add_name(wanted, name);
    }
    return DINN_OK;
}

typedef struct {
    heading *all;
    size_t count;
    name_list wanted;
    arena *memory;
} headings;

static heading *named(const headings *h, const char *name) {
    for (heading *each = h->all; each < h->all + h->count; each++) {
        if (strcmp(each->name, name) == 0)
            return each;
    }
    return nullptr;
}

// The wanted name that this is, or is like while no column has it exactly; or else itself.
static const char *as_wanted(const headings *h, const char *name) {
    if (name_list_has(h->wanted, name))
        return name;
    for (size_t i = 0; i < h->wanted.count; i++) {
        const char *wanted = h->wanted.items[i].text;
        if (names_alike(wanted, name) && !named(h, wanted))
            return wanted;
    }
    return name;
}

// The rest of the name, or NULL, if it has this word in front or else behind.
static dinn_status rest_of(const char **rest, arena *memory, const char *name, const char *word,
                           bool in_front) {
    size_t length = strlen(name), size = strlen(word);
    *rest = nullptr;
    if (length > size + 1 && name[in_front ? size : length - size - 1] == '_' &&
        strncasecmp(in_front ? name : name + length - size, word, size) == 0)
        KEEP(*rest, arena_print(memory, "%.*s", (int)(length - size - 1),
                                in_front ? name + size + 1 : name));
    return DINN_OK;
}

static bool is_free(const headings *h, const heading *each) {
    return each->end == NO_END && !name_list_has(h->wanted, each->name);
}

static void join(heading *lower, heading *upper, const char *quantity) {
    *lower = (heading){lower->name, quantity, LOWER_END};
    *upper = (heading){upper->name, quantity, UPPER_END};
}

// Columns that are wanted by their own names stay apart. So do X_min and X_max beside a column X,
// which only X_lower and X_upper replace.
static dinn_status join_by_words(headings *h, heading *lower, size_t words, bool in_front) {
    const char *rest, *other;
    TRY(rest_of(&rest, h->memory, lower->name, end_words[words][0], in_front));
    if (!rest || !is_free(h, lower))
        return DINN_OK;
    for (heading *upper = h->all; !lower->end && upper < h->all + h->count; upper++) {
        SCRATCH(scratch);
        TRY(rest_of(&other, &scratch, upper->name, end_words[words][1], in_front));
        if (!other || !names_alike(rest, other) || !is_free(h, upper))
            continue;
        const char *quantity = as_wanted(h, rest);
        bool taken = false;
        for (const heading *each = h->all; each < h->all + h->count; each++)
            taken = taken ||
                    (strcmp(each->quantity, quantity) == 0 && (each->end || words || in_front));
        if (taken)
            lower->beside = quantity;
        else
            join(lower, upper, quantity);
    }
    return DINN_OK;
}

dinn_status headings_read(heading **all, arena *memory, const table *t,
                          const data_settings *settings, name_list wanted) {
    TAKE(memory, *all, t->columns);
    headings h = {*all, t->columns, wanted, memory};
    for (size_t c = 0; c < h.count; c++)
        KEEP(h.all[c].name, tidied(memory, t->header[c]));
    // Two columns that are like one wanted name both take it, and are then refused as twins.
    for (size_t c = 0; c < h.count; c++)
        h.all[c].quantity = as_wanted(&h, h.all[c].name);
    for (size_t c = 0; c < h.count; c++)
        h.all[c].name = h.all[c].quantity;
    for (const uncertainty_rule *r = settings->rules; r < settings->rules + settings->rule_count;
         r++) {
        if (r->ends[0].text && named(&h, r->ends[0].text) && named(&h, r->ends[1].text))
            join(named(&h, r->ends[0].text), named(&h, r->ends[1].text), r->columns.items->text);
    }
    for (size_t way = 0; settings->interval_columns && way < 2 * COUNT_OF(end_words); way++) {
        for (size_t c = 0; c < h.count; c++)
            TRY(join_by_words(&h, &h.all[c], way / 2, way % 2));
    }
    return DINN_OK;
}
