#include "verify/property.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/util.h"
#include "interval/decimal.h"

enum { DEEPEST = 64, LONGEST_WORD = 400, MOST_CONJUNCTS = 1 << 22 };

typedef struct {
    property *p;
    arena *memory;
    const char *text, *at;
    char word[LONGEST_WORD + 1]; // the last one read; a bracket is a word, and "" is the end
    size_t declared[2];          // one past the highest input and output
    size_t conjuncts;
} parser;

typedef struct {
    size_t count;
    const conjunct **items;
} case_list;

static dinn_status complain(const parser *s, const char *problem) {
    size_t line = 1;
    for (const char *c = s->text; c < s->at; c++)
        line += *c == '\n';
    return BAD_INPUT("%s:%zu: at %s%s%s: %s", s->p->path, line, *s->word ? "'" : "the end", s->word,
                     *s->word ? "'" : "", problem);
}

static bool is(const parser *s, const char *word) { return strcmp(s->word, word) == 0; }

static void advance(parser *s) {
    while (*(s->at += strspn(s->at, " \t\r\n")) == ';')
        s->at += strcspn(s->at, "\r\n");
    size_t length = *s->at == '(' || *s->at == ')' ? 1 : strcspn(s->at, " \t\r\n();");
    snprintf(s->word, sizeof s->word, "%.*s", length <= LONGEST_WORD ? (int)length : 3,
             length <= LONGEST_WORD ? s->at : "...");
    s->at += length;
}

static dinn_status close_bracket(parser *s) {
    advance(s);
    return is(s, ")") ? DINN_OK : complain(s, "expected ')'");
}

// False unless the word is such as X_3 or Y_0.
static bool read_variable(size_t *number, bool *is_output, const parser *s) {
    const char *digits = s->word + 2;
    *is_output = *s->word == 'Y';
    if (!(starts_with(s->word, "X_") || starts_with(s->word, "Y_")) || !*digits ||
        digits[strspn(digits, "0123456789")] || strlen(digits) > 9)
        return false;
    *number = strtoul(digits, nullptr, 10);
    return true;
}

// sum += factor * more
static dinn_status add_multiple(inequality *sum, parser *s, span factor, inequality more) {
    const linear_term *old = sum->terms;
    sum->constant = span_add(sum->constant, span_mul(factor, more.constant));
    if (more.count == 0)
        return DINN_OK;
    if ((s->conjuncts += sum->count + more.count) > MOST_CONJUNCTS)
        return complain(s, "the property has too many terms");
    TAKE(s->memory, sum->terms, sum->count + more.count);
    for (size_t i = 0; i < sum->count; i++)
        sum->terms[i] = old[i];
    for (const linear_term *t = more.terms; t < more.terms + more.count; t++)
        sum->terms[sum->count++] = (linear_term){t->variable, span_mul(factor, t->factor)};
    return DINN_OK;
}

static dinn_status read_atom(inequality *sum, parser *s) {
    size_t number;
    bool is_output;
    if (!read_variable(&number, &is_output, s))
        return !strchr(s->word, ',') && decimal_read(&sum->constant, s->word) &&
                       isfinite(span_magnitude(sum->constant))
                   ? DINN_OK
                   : complain(s, "expected a number, or a variable such as X_0 or Y_0");
    if (number >= s->declared[is_output])
        return complain(s, "this variable is not declared");
    TAKE(s->memory, sum->terms, sum->count = 1);
    *sum->terms = (linear_term){number + (is_output ? s->p->inputs : 0), span_point(1)};
    return DINN_OK;
}

// It begins at the present word.
static dinn_status read_sum(inequality *sum, parser *s, int depth) {
    *sum = (inequality){0};
    if (!is(s, "("))
        return read_atom(sum, s);
    advance(s);
    char sign = *s->word;
    if (!(is(s, "+") || is(s, "-") || is(s, "*")) || depth > DEEPEST)
        return complain(s, depth > DEEPEST ? "nested too deeply" : "expected +, - or *");
    advance(s);
    TRY(read_sum(sum, s, depth + 1));
    size_t operands = 1;
    for (advance(s); !is(s, ")"); advance(s), operands++) {
        inequality next, before = *sum;
        TRY(read_sum(&next, s, depth + 1));
        if (sign == '*' && before.count && next.count)
            return complain(s, "a product of variables is not linear");
        *sum = sign == '*' ? (inequality){0} : before;
        TRY(sign != '*'  ? add_multiple(sum, s, span_point(sign == '+' ? 1 : -1), next)
            : next.count ? add_multiple(sum, s, before.constant, next)
                         : add_multiple(sum, s, next.constant, before));
    }
    inequality whole = *sum;
    *sum = (inequality){0};
    return add_multiple(sum, s, span_point(sign == '-' && operands == 1 ? -1 : 1), whole);
}

// Adds larger - smaller >= 0 to each case.
static dinn_status require(case_list *cases, parser *s, inequality larger, inequality smaller,
                           bool strict, const char *limit) {
    inequality *own;
    conjunct *links;
    TAKE(s->memory, own, 1);
    *own = larger;
    own->strict = strict;
    own->limit = limit;
    TRY(add_multiple(own, s, span_point(-1), smaller));
    for (size_t i = 0; i < own->count; i++) {
        span factor = own->terms[i].factor;
        if (own->terms[i].variable < s->p->inputs &&
            (own->count > 1 || (factor.lower <= 0 && factor.upper >= 0)))
            return complain(s, "an input can only be compared with a number");
    }
    if ((s->conjuncts += cases->count) > MOST_CONJUNCTS)
        return complain(s, "the property has too many cases");
    TAKE(s->memory, links, cases->count);
    for (size_t i = 0; i < cases->count; i++) {
        links[i] = (conjunct){own, cases->items[i]};
        cases->items[i] = &links[i];
    }
    return DINN_OK;
}

static dinn_status read_comparison(case_list *cases, parser *s, int depth) {
    bool strict = !strchr(s->word, '='), at_most = *s->word != '>', at_least = *s->word != '<';
    inequality sides[2];
    const char *number = nullptr;
    bool bare = false;
    for (size_t i = 0; i < 2; i++) {
        advance(s);
        const char *start = s->at - strlen(s->word);
        TRY(read_sum(&sides[i], s, depth));
        bare = bare || (sides[i].count && *start != '(');
        if (sides[i].count == 0)
            KEEP(number, arena_print(s->memory, "%.*s", (int)(s->at - start), start));
    }
    if (at_most)
        TRY(require(cases, s, sides[1], sides[0], strict, bare ? number : nullptr));
    if (at_least)
        TRY(require(cases, s, sides[0], sides[1], strict, bare ? number : nullptr));
    return close_bracket(s);
}

// The list grows by doubling, as `count` passes each power of two.
static dinn_status append_cases(case_list *to, parser *s, case_list more) {
    if ((s->conjuncts += more.count) > MOST_CONJUNCTS)
        return complain(s, "the property has too many cases");
    for (size_t i = 0; i < more.count; i++) {
        const conjunct **old = to->items;
        if ((to->count & (to->count - 1)) == 0)
            KEEP(to->items, arena_take(s->memory, 2 * to->count + 1, sizeof(conjunct *)));
        for (size_t j = 0; old != to->items && j < to->count; j++)
            to->items[j] = old[j];
        to->items[to->count++] = more.items[i];
    }
    return DINN_OK;
}

// Narrows the cases by the formula that begins at the present word.
static dinn_status read_formula(case_list *cases, parser *s, int depth) {
    if (!is(s, "(") || depth > DEEPEST)
        return complain(s, depth > DEEPEST ? "nested too deeply" : "expected '('");
    advance(s);
    if (is(s, "<=") || is(s, ">=") || is(s, "<") || is(s, ">") || is(s, "="))
        return read_comparison(cases, s, depth + 1);
    bool either = is(s, "or");
    if (!either && !is(s, "and"))
        return complain(s, "expected and, or, or a comparison");
    case_list all = {0};
    for (advance(s); !is(s, ")"); advance(s)) {
        case_list own = {0};
        if (either)
            TRY(append_cases(&own, s, *cases));
        TRY(read_formula(either ? &own : cases, s, depth + 1));
        TRY(append_cases(&all, s, own));
    }
    *cases = either ? all : *cases;
    return DINN_OK;
}

static dinn_status read_declaration(parser *s) {
    size_t number;
    bool is_output;
    advance(s);
    if (!read_variable(&number, &is_output, s))
        return complain(s, "expected a variable such as X_0 or Y_0");
    if (number >= (is_output ? s->p->outputs : s->p->inputs))
        return complain(s, arena_print(s->memory, "the model has %zu inputs and %zu outputs",
                                       s->p->inputs, s->p->outputs)
                               ?: "the model has fewer");
    s->declared[is_output] = size_max(s->declared[is_output], number + 1);
    advance(s);
    return is(s, "Real") ? DINN_OK : complain(s, "expected Real");
}

dinn_status property_read(property *p, arena *memory, const char *path, size_t inputs,
                          size_t outputs) {
    char *text;
    size_t size;
    case_list cases = {0};
    TRY(file_read_bytes(&text, &size, memory, path));
    TRY(file_check_text(path, text, size));
    *p = (property){path, inputs, outputs};
    parser s = {p, memory, text, text + file_mark_length(text, size)};
    TRY(append_cases(&cases, &s, (case_list){1, (const conjunct *[]){nullptr}}));
    for (advance(&s); *s.word; advance(&s)) {
        if (!is(&s, "("))
            return complain(&s, "expected '('");
        advance(&s);
        if (is(&s, "assert")) {
            advance(&s);
            TRY(read_formula(&cases, &s, 0));
        } else {
            TRY(is(&s, "declare-const") ? read_declaration(&s)
                                        : complain(&s, "expected declare-const or assert"));
        }
        TRY(close_bracket(&s));
    }
    if (s.declared[0] != inputs)
        return BAD_INPUT("%s: it declares %zu inputs, and the model has %zu", path, s.declared[0],
                         inputs);
    p->case_count = cases.count;
    p->cases = cases.items;
    return DINN_OK;
}

// factor * x + constant >= 0 bounds x from one side, by a number that lies in this.
static span limit_of(const inequality *q) {
    return span_div(span_negated(q->constant), q->terms->factor);
}

static void bound_input(unsafe_case *c, const inequality *q) {
    size_t i = q->terms->variable;
    span limit = limit_of(q);
    if (q->terms->factor.lower > 0) {
        c->box[i].lower = fmax(c->box[i].lower, limit.lower);
        c->inner[i].lower =
            fmax(c->inner[i].lower, q->strict ? nextafter(limit.upper, INFINITY) : limit.upper);
    } else {
        c->box[i].upper = fmin(c->box[i].upper, limit.upper);
        c->inner[i].upper =
            fmin(c->inner[i].upper, q->strict ? nextafter(limit.lower, -INFINITY) : limit.lower);
    }
}

// Two decimals may lie between the same two float64, so the bounds that cut the box must be one
// text, from both sides.
static bool is_fixed(const conjunct *link, size_t input, span box) {
    const char *text = nullptr;
    bool sides[2] = {false, false};
    for (; link; link = link->rest) {
        const inequality *q = link->own;
        if (q->count == 0 || q->terms->variable != input)
            continue;
        bool from_below = q->terms->factor.lower > 0;
        if (from_below ? limit_of(q).upper < box.lower : limit_of(q).lower > box.upper)
            continue;
        if (q->strict || !q->limit || (text && strcmp(text, q->limit) != 0))
            return false;
        text = q->limit;
        sides[from_below] = true;
    }
    return sides[0] && sides[1];
}

dinn_status property_case(unsafe_case *c, arena *memory, const property *p, size_t index) {
    size_t length = 0;
    *c = (unsafe_case){0};
    for (const conjunct *link = p->cases[index]; link; link = link->rest)
        length++;
    TAKE(memory, c->box, p->inputs);
    TAKE(memory, c->inner, p->inputs);
    TAKE(memory, c->fixed, p->inputs);
    KEEP(c->conditions, arena_take(memory, length, sizeof(inequality *)));
    for (size_t i = 0; i < p->inputs; i++)
        c->box[i] = c->inner[i] = (span){-INFINITY, INFINITY};
    for (const conjunct *link = p->cases[index]; link; link = link->rest) {
        if (link->own->count && link->own->terms->variable < p->inputs)
            bound_input(c, link->own);
        else
            c->conditions[c->count++] = link->own;
    }
    for (size_t i = 0; i < p->inputs; i++) {
        if (!isfinite(span_magnitude(c->box[i])))
            return BAD_INPUT("%s: X_%zu needs a lower and an upper bound", p->path, i);
        c->fixed[i] =
            c->inner[i].lower > c->inner[i].upper && is_fixed(p->cases[index], i, c->box[i]);
        c->is_empty = c->is_empty || c->box[i].lower > c->box[i].upper;
    }
    return DINN_OK;
}
