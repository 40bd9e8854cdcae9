#include "base/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

enum { LONGEST_COMPARED = 80 };

static const char no_break_space[] = "\xc2\xa0";

static const char *past_blanks(const char *text) {
    for (;;) {
        if (isspace((unsigned char)*text))
            text++;
        else if (strncmp(text, no_break_space, strlen(no_break_space)) == 0)
            text += strlen(no_break_space);
        else
            return text;
    }
}

char *tidied(arena *memory, const char *name) {
    char *copy = arena_take(memory, strlen(name) + 1, 1), *to = copy;
    for (const char *at = past_blanks(name); copy && *at;) {
        *to++ = *at++;
        if (past_blanks(at) != at && *(at = past_blanks(at)))
            *to++ = ' ';
    }
    return copy;
}

bool names_alike(const char *a, const char *b) {
    for (;; a++, b++) {
        a = past_blanks(a);
        b = past_blanks(b);
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

// The fewest letters to add, drop, change or swap with a neighbour, whatever their case.
static size_t slips_between(const char *a, const char *b) {
    size_t m = strnlen(a, LONGEST_COMPARED), n = strnlen(b, LONGEST_COMPARED);
    size_t rows[3][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= m; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *higher = rows[(i + 1) % 3];
        for (size_t j = 0; j <= n; j++) {
            row[j] = i + j;
            if (i == 0 || j == 0)
                continue;
            bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
            row[j] = size_min(size_min(above[j], row[j - 1]) + 1, above[j - 1] + !same);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = size_min(row[j], higher[j - 2] + 1);
        }
    }
    return rows[m % 3][n];
}

suggestion suggest(const char *wrong, const char *const *names, size_t count) {
    suggestion best = {""};
    size_t length = strlen(wrong), fewest = length < 3 ? 1 : length < 6 ? 2 : 3;
    for (size_t i = 0; i < count; i++) {
        // A name often goes on with its unit.
        bool begins = length >= 3 && strncasecmp(wrong, names[i], length) == 0;
        size_t slips = begins ? 1 : slips_between(wrong, names[i]);
        if (slips < fewest) {
            fewest = slips;
            snprintf(best.text, sizeof best.text, "; did you mean '%.80s'?", names[i]);
        }
    }
    return best;
}
