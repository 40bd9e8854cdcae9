// What every command says.
#include <stdarg.h>

#include "cli/cli.h"

dinn_status misuse(invocation *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->problem, sizeof call->problem, format, arguments);
    va_end(arguments);
    return DINN_BAD_INPUT;
}

void say(const invocation *call, const char *format, ...) {
    if (call->options[OPTION_QUIET])
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
}

void print_json(json_t *value) {
    json_dumpf(value, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(value);
}
