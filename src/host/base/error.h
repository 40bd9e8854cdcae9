// Failures are a status and a thread-local message. The library never prints or exits.
#ifndef DINN_BASE_ERROR_H
#define DINN_BASE_ERROR_H

#include "dinn.h"

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, format_at + 1)))

enum { MESSAGE_SIZE = 1024 };

PRINTF_LIKE(1) void error_set(const char *format, ...);

// Sets the message and evaluates to the status.
#define FAIL(status, ...) (error_set(__VA_ARGS__), (status))
#define BAD_INPUT(...) FAIL(DINN_BAD_INPUT, __VA_ARGS__)
#define OUT_OF_MEMORY() FAIL(DINN_FAILED, "out of memory")

// Returns from the calling function unless the call succeeds.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        dinn_status tried = (call);                                                                \
        if (tried != DINN_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof(typeof(*(array))))

#endif
