#include "interval/scope.h"

#include "interval/fp_mode.h"

library_scope scope_enter(void) {
    library_scope scope;
    fegetenv(&scope.environment);
    fesetenv(FE_DFL_ENV);
    fp_mode_set(FP_NEAREST); // the C standard's default says nothing of flushing
    scope.own = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    scope.callers = uselocale(scope.own);
    return scope;
}

void scope_leave(const library_scope *scope) {
    uselocale(scope->callers);
    if (scope->own)
        freelocale(scope->own);
    fesetenv(&scope->environment);
}
