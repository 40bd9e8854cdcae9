#include "data/columns.h"

#include <jansson.h>
#include <string.h>

#include "base/spelling.h"
#include "data/categories.h"

enum { LISTED_NAMES_SIZE = 400 };

typedef struct {
    const table *t;
    const data_request *request;
    arena *memory;
    column_plan *plan;
    const survey *found;
} planner;

// By its own name, or as that end of a quantity.
static dinn_status find(size_t *column, const planner *p, const char *name, column_end end) {
    *column = NO_COLUMN;
    for (size_t c = 0; c < p->t->columns; c++) {
        heading h = p->plan->headings[c];
        if (end ? h.end != end || strcmp(h.quantity, name) != 0 : strcmp(h.name, name) != 0)
            continue;
        if (*column != NO_COLUMN)
            return BAD_INPUT("%s: columns %zu and %zu are both named '%s'", p->t->header_place,
                             *column + 1, c + 1, name);
        *column = c;
    }
    return DINN_OK;
}

static const char *separator_name(char separator) {
    return separator == '\t'  ? "tabs"
           : separator == ';' ? "semicolons"
           : separator == ',' ? "commas"
                              : "blanks";
}

static dinn_status not_found(const planner *p, recipe_name name) {
    const table *t = p->t;
    if (!t->has_header)
        return BAD_INPUT(
            "%s: no column '%s' (wanted by %s); the table seems to have no header, so "
            "its columns are column_1 to column_%zu; if it has, give its line in data.header",
            t->header_place, name.text, name.place, t->columns);
    const char *listed = "", **names;
    TAKE(p->memory, names, t->columns);
    for (size_t c = 0; c < t->columns; c++) {
        names[c] = p->plan->headings[c].quantity;
        if (strlen(listed) < LISTED_NAMES_SIZE)
            KEEP(listed, arena_print(p->memory, "%s%s'%.80s'", listed, c ? ", " : "",
                                     p->plan->headings[c].name));
    }
    const char *subject = "it";
    if (!t->arrays)
        KEEP(subject, arena_print(p->memory, "this line, taken as the header and split at %s,",
                                  separator_name(t->separator)));
    return BAD_INPUT("%s: no column '%s' (wanted by %s); %s has %s%s%s", t->header_place, name.text,
                     name.place, subject, listed, strlen(listed) < LISTED_NAMES_SIZE ? "" : ", ...",
                     suggest(name.text, names, t->columns).text);
}

static dinn_status require(size_t *column, const planner *p, recipe_name name) {
    TRY(find(column, p, name.text, NO_END));
    return *column == NO_COLUMN ? not_found(p, name) : DINN_OK;
}

static dinn_status check_one_value(const planner *p, size_t column, const char *use) {
    return column != NO_COLUMN && table_has_ends(p->t, column)
               ? BAD_INPUT("%s: '%s' holds intervals, so it cannot be %s", p->t->path,
                           p->t->header[column], use)
               : DINN_OK;
}

// An end that is missing must not leave the quantity to a column of readings.
static dinn_status check_no_lone_end(const planner *p, const char *name) {
    const data_settings *settings = p->request->settings;
    size_t ends[2];
    for (const uncertainty_rule *r = settings->rules; r < settings->rules + settings->rule_count;
         r++) {
        for (size_t i = 0; i < 2 && r->ends[0].text && name_list_has(r->columns, name); i++)
            TRY(require(&ends[i], p, r->ends[i]));
    }
    for (size_t i = 0; i < 2; i++) {
        const char *whole;
        KEEP(whole, arena_print(p->memory, "%s_%s", name, i ? "upper" : "lower"));
        TRY(find(&ends[i], p, whole, NO_END));
    }
    if (settings->interval_columns && (ends[0] == NO_COLUMN) != (ends[1] == NO_COLUMN))
        return BAD_INPUT("%s: only one of the columns '%s_lower' and '%s_upper' is there; add "
                         "the other, or set data.interval_columns to false",
                         p->t->header_place, name, name);
    return DINN_OK;
}

// A model that was trained on the ends would otherwise take the reading for exact.
static dinn_status check_no_rival_ends(const planner *p, const char *name) {
    for (const heading *h = p->plan->headings; h < p->plan->headings + p->t->columns; h++) {
        if (h->beside && strcmp(h->beside, name) == 0 && name_list_has(p->request->features, name))
            return BAD_INPUT(
                "%s: '%s' could be its own column, or the interval from '%s'; list the "
                "ends in data.ignore, or name them in a rule's `lower` and `upper`",
                p->t->header_place, name, h->name);
    }
    return DINN_OK;
}

// A name that no column has may be COLUMN=LABEL.
static dinn_status locate(column_source *source, const planner *p, recipe_name name) {
    *source = (column_source){name.text};
    TRY(find(&source->lower, p, name.text, LOWER_END));
    TRY(find(&source->upper, p, name.text, UPPER_END));
    source->has_ends = source->lower != NO_COLUMN && source->upper != NO_COLUMN;
    if (source->has_ends)
        return DINN_OK;
    TRY(check_no_lone_end(p, name.text));
    TRY(check_no_rival_ends(p, name.text));
    TRY(find(&source->lower, p, name.text, NO_END));
    recipe_name column = name;
    for (const char *sign = name.text; source->lower == NO_COLUMN && (sign = strchr(sign, '='));) {
        KEEP(column.text, arena_print(p->memory, "%.*s", (int)(sign - name.text), name.text));
        TRY(find(&source->lower, p, column.text, NO_END));
        source->label = ++sign;
    }
    source->upper = source->lower;
    if (source->lower == NO_COLUMN)
        return not_found(p, column);
    source->has_ends = table_has_ends(p->t, source->lower);
    return source->label ? check_one_value(p, source->lower, "a label") : DINN_OK;
}

static bool gives_a_radius(const data_settings *settings, const char *name) {
    for (const uncertainty_rule *r = settings->rules; r < settings->rules + settings->rule_count;
         r++) {
        if (r->radius.text && strcmp(r->radius.text, name) == 0)
            return true;
    }
    return false;
}

// A window's features may include the past of its targets.
static bool sees_past_targets(const data_settings *settings) {
    return settings->window.length && settings->window.horizon;
}

// Every named column that has no other use, and holds numbers or labels.
static dinn_status default_features(name_list *features, const planner *p) {
    const data_settings *settings = p->request->settings;
    column_plan *plan = p->plan;
    for (size_t i = 0; i < settings->ignore.count; i++) {
        size_t column;
        TRY(find(&column, p, settings->ignore.items[i].text, LOWER_END));
        if (column == NO_COLUMN)
            TRY(require(&column, p, settings->ignore.items[i]));
    }
    TAKE(p->memory, features->items, p->t->columns);
    for (size_t c = 0; c < p->t->columns; c++) {
        heading h = plan->headings[c];
        bool labels = name_list_has(settings->categorical, h.quantity);
        if (!*h.name || c == plan->date || (c == plan->group && !labels) ||
            name_list_has(settings->ignore, h.quantity) || gives_a_radius(settings, h.name) ||
            c == plan->time ||
            (name_list_has(p->request->targets, h.quantity) && !sees_past_targets(settings)) ||
            name_list_has(*features, h.quantity))
            continue;
        if (!labels && !h.end)
            plan->kinds[c] = kind_of(&p->found->columns[c]);
        if (plan->kinds[c] <= HOLDS_LABELS)
            features->items[features->count++] = (recipe_name){h.quantity, "the header"};
    }
    if (features->count == 0)
        return BAD_INPUT("%s: no column is left to be a feature", p->t->header_place);
    return DINN_OK;
}

// Puts its categories in the place of each column of labels.
static dinn_status expand_categories(name_list *features, const planner *p) {
    const data_settings *settings = p->request->settings;
    name_list given = *features;
    size_t expanding = settings->categorical.count, column;
    for (size_t i = 0; i < settings->categorical.count; i++) {
        recipe_name name = settings->categorical.items[i];
        TRY(require(&column, p, name));
        if (!name_list_has(given, name.text) && !name_list_has(p->request->targets, name.text))
            return BAD_INPUT("%s: '%s' is not a feature of %s", name.place, name.text, p->t->path);
    }
    for (size_t c = 0; c < p->t->columns; c++)
        expanding += p->plan->kinds[c] == HOLDS_LABELS;
    features->count = 0;
    TAKE(p->memory, features->items, given.count + expanding * MOST_CATEGORIES);
    for (const recipe_name *name = given.items; name < given.items + given.count; name++) {
        TRY(find(&column, p, name->text, NO_END));
        if (name_list_has(settings->categorical, name->text) ||
            (column != NO_COLUMN && p->plan->kinds[column] == HOLDS_LABELS))
            TRY(categories_list(features, p->memory, &p->found->columns[column].labels, p->t,
                                name->text, settings));
        else
            features->items[features->count++] = *name;
    }
    return DINN_OK;
}

// Puts its classes in the place of a target that holds labels.
static dinn_status expand_classes(name_list *targets, const planner *p) {
    name_list given = *targets;
    for (const recipe_name *name = given.items; name < given.items + given.count; name++) {
        size_t column;
        TRY(find(&column, p, name->text, NO_END));
        if (column == NO_COLUMN || !holds_classes(&p->found->columns[column]))
            continue;
        if (given.count > 1)
            return BAD_INPUT("%s: '%s' holds classes, so it must be the only target", name->place,
                             name->text);
        *targets = (name_list){0};
        TAKE(p->memory, targets->items, MOST_CATEGORIES);
        TRY(categories_list(targets, p->memory, &p->found->columns[column].labels, p->t, name->text,
                            p->request->settings));
        if (targets->count > MOST_CLASSES || (targets->count < 2 && p->found->is_complete))
            return BAD_INPUT("%s: the target '%s' holds labels, such as in '%.80s', and has %zu of "
                             "them; a classifier takes from 2 to %d",
                             p->t->path, name->text, targets->items->text, targets->count,
                             MOST_CLASSES);
    }
    return DINN_OK;
}

static dinn_status add_source(const planner *p, size_t index, recipe_name name) {
    column_plan *plan = p->plan;
    TRY(locate(&plan->sources[index], p, name));
    for (size_t i = index >= plan->features && sees_past_targets(p->request->settings)
                        ? plan->features
                        : 0;
         i < index; i++) {
        if (strcmp(plan->sources[i].name, name.text) == 0)
            return BAD_INPUT("%s: '%s' is already a feature or target", name.place, name.text);
    }
    json_t *valid = json_string(name.text);
    bool is_utf8 = valid != nullptr;
    json_decref(valid);
    if (!is_utf8)
        return BAD_INPUT("%s: the name of column %zu is not UTF-8; save the table as UTF-8",
                         p->t->header_place, plan->sources[index].lower + 1);
    return DINN_OK;
}

// A misspelt name in a rule would otherwise leave a column with the wrong uncertainty.
static dinn_status check_named(const planner *p, name_list columns, name_list features) {
    const char **names;
    name_list targets = p->request->targets;
    TAKE(p->memory, names, features.count + targets.count);
    for (size_t i = 0; i < features.count + targets.count; i++)
        names[i] =
            i < features.count ? features.items[i].text : targets.items[i - features.count].text;
    for (const recipe_name *name = columns.items; name < columns.items + columns.count; name++) {
        if (!name_list_has(features, name->text) && !name_list_has(targets, name->text))
            return BAD_INPUT("%s: '%s' is not a feature or a target%s", name->place, name->text,
                             suggest(name->text, names, features.count + targets.count).text);
    }
    return DINN_OK;
}

// A rule for targets alone needs none of its columns where those are not read.
static dinn_status plan_rules(const planner *p, name_list features) {
    const data_settings *settings = p->request->settings;
    TAKE(p->memory, p->plan->rules, settings->rule_count);
    for (size_t r = 0; r < settings->rule_count; r++) {
        const uncertainty_rule *rule = &settings->rules[r];
        rule_columns *columns = &p->plan->rules[r];
        bool needed = p->request->with_targets || rule->columns.count == 0;
        for (size_t i = 0; i < rule->columns.count; i++)
            needed = needed || name_list_has(features, rule->columns.items[i].text);
        TRY(check_named(p, rule->columns, features));
        *columns = (rule_columns){NO_COLUMN, NO_COLUMN};
        if (needed && rule->radius.text)
            TRY(require(&columns->radius, p, rule->radius));
        if (needed && rule->where.column.text)
            TRY(require(&columns->where, p, rule->where.column));
        TRY(check_one_value(p, columns->where, "a rule's condition"));
    }
    for (size_t i = 0; i < settings->limit_count; i++)
        TRY(check_named(p, settings->limits[i].columns, features));
    return DINN_OK;
}

static dinn_status plan_date_and_group(const planner *p) {
    const data_request *request = p->request;
    const data_settings *settings = request->settings;
    bool needed =
        request->for_training || settings->window.length; // to tell where a window may not run
    if (settings->window.time.text)
        TRY(require(&p->plan->time, p, settings->window.time));
    if (settings->group.text && needed)
        TRY(require(&p->plan->group, p, settings->group));
    if (settings->date.text && needed)
        return require(&p->plan->date, p, settings->date);
    return settings->date.text && p->found->date != NO_COLUMN
               ? find(&p->plan->date, p, settings->date.text, NO_END)
               : DINN_OK;
}

dinn_status columns_plan(column_plan *plan, arena *memory, const survey *found) {
    const table *t = found->t;
    const data_request *request = found->request;
    planner p = {t, request, memory, plan, found};
    name_list features = request->features, targets = request->targets;
    if (request->with_targets && targets.count == 0)
        return BAD_INPUT("%s: no target; name its column with --target or in data.targets",
                         t->path);
    *plan = (column_plan){
        .time = NO_COLUMN, .date = NO_COLUMN, .group = NO_COLUMN, .headings = found->headings};
    TAKE(memory, plan->kinds, t->columns);
    TRY(plan_date_and_group(&p));
    TRY(check_one_value(&p, plan->date, "a date"));
    TRY(check_one_value(&p, plan->group, "a group"));
    for (size_t i = 0; i < request->settings->ignore.count; i++) {
        recipe_name name = request->settings->ignore.items[i];
        if (name_list_has(features, name.text) || name_list_has(targets, name.text))
            return BAD_INPUT("%s: '%s' is also named as a feature or target", name.place,
                             name.text);
    }
    if (features.count == 0)
        TRY(default_features(&features, &p));
    if (request->for_training) {
        TRY(expand_categories(&features, &p));
        TRY(expand_classes(&targets, &p));
    }
    plan->targets = request->with_targets ? targets.count : 0;
    plan->features = features.count;
    TAKE(memory, plan->sources, plan->features + plan->targets);
    for (size_t i = 0; i < plan->features + plan->targets; i++)
        TRY(add_source(&p, i,
                       i < plan->features ? features.items[i] : targets.items[i - plan->features]));
    return plan_rules(&p, features);
}
