#include "bounds/limit.h"

#include <string.h>

#include "interval/decimal.h"

static char *trimmed(arena *memory, const char *text, size_t length) {
    for (; length > 0 && *text == ' '; length--)
        text++;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return arena_print(memory, "%.*s", (int)length, text);
}

// A name may hold a sign of comparison, so the last one counts.
dinn_status limit_read(limit *l, arena *memory, const scaling *targets, const char *text) {
    const char *sign = nullptr, *name, *number = "";
    for (const char *c = text; (c = strpbrk(c, "<>")); c++)
        sign = c;
    if (sign) {
        *l = (limit){.above = *sign == '>', .strict = sign[1] != '='};
        const char *rest = sign + (l->strict ? 1 : 2);
        KEEP(number, trimmed(memory, rest, strlen(rest)));
    }
    if (!sign || strchr(number, ',') || !decimal_read(&l->threshold, number))
        return BAD_INPUT(
            "limit '%s': expected a target, one of < <= > >=, and a number, as in '%s<=10'", text,
            targets->names[0]);
    KEEP(name, trimmed(memory, text, (size_t)(sign - text)));
    for (; l->target < targets->count; l->target++) {
        if (strcmp(name, targets->names[l->target]) == 0)
            return DINN_OK;
    }
    return BAD_INPUT("limit '%s': the model has no target '%s'; its first is '%s'", text, name,
                     targets->names[0]);
}

const char *limit_verdict(limit l, span bounds) {
    span low = l.above ? l.threshold : bounds, high = l.above ? bounds : l.threshold;
    if (l.strict ? low.upper < high.lower : low.upper <= high.lower)
        return "holds";
    return (l.strict ? low.lower >= high.upper : low.lower > high.upper) ? "fails" : "unknown";
}
