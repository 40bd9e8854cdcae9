// While a public function runs, the thread has the default floating-point environment and the C
// locale, whatever the caller set. The caller's come back on every return.
#ifndef DINN_INTERVAL_SCOPE_H
#define DINN_INTERVAL_SCOPE_H

#include <fenv.h>
#include <locale.h>

typedef struct {
    fenv_t environment;
    locale_t own, callers;
} library_scope;

library_scope scope_enter(void);
void scope_leave(const library_scope *scope);

#define LIBRARY_SCOPE                                                                              \
    [[gnu::cleanup(scope_leave), maybe_unused]] library_scope scope = scope_enter()

#endif
