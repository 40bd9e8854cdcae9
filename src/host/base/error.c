#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static thread_local char message[MESSAGE_SIZE];

// Formats aside first, so that a new message may quote the last one.
void error_set(const char *format, ...) {
    char next[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next, sizeof next, format, arguments);
    va_end(arguments);
    memcpy(message, next, sizeof message);
}

const char *dinn_last_error(void) { return message; }
