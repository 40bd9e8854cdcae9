// Names as people type them.
#ifndef DINN_BASE_SPELLING_H
#define DINN_BASE_SPELLING_H

#include "base/arena.h"

// A copy with no blanks at its ends, and one space for each run of them inside.
char *tidied(arena *memory, const char *name);
// Whether they differ only in case and blanks.
bool names_alike(const char *a, const char *b);

// "; did you mean 'x'?" if one of the names is a slip or two from `wrong`, and otherwise "".
typedef struct {
    char text[128];
} suggestion;
suggestion suggest(const char *wrong, const char *const *names, size_t count);

#endif
