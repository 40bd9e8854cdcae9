// Host memory that is freed all at once. A zeroed arena is empty.
#ifndef DINN_BASE_ARENA_H
#define DINN_BASE_ARENA_H

#include "base/error.h"

typedef struct {
    struct arena_block *last;
} arena;

// Zeroed memory for `count` items, or NULL.
void *arena_take(arena *memory, size_t count, size_t size);
// The same, but not zeroed.
void *arena_reserve(arena *memory, size_t count, size_t size);
PRINTF_LIKE(2) char *arena_print(arena *memory, const char *format, ...);
// Replaces `text` with a copy that has one more line.
PRINTF_LIKE(3)
dinn_status arena_add_line(arena *memory, const char **text, const char *format, ...);
// Has arena_free make this call before it frees what has been taken so far. If memory is short, the
// call is made at once.
dinn_status arena_defer(arena *memory, void (*release)(void *what), void *what);
void arena_free(arena *memory);
// The same, for arena_defer.
void arena_release(void *memory);

// Declares an arena that is freed when it goes out of scope.
#define SCRATCH(name) [[gnu::cleanup(arena_free)]] arena name = {0}

// Assigns to a pointer, or returns "out of memory" from the calling function.
#define KEEP(pointer, allocation)                                                                  \
    do {                                                                                           \
        if (!((pointer) = (allocation)))                                                           \
            return OUT_OF_MEMORY();                                                                \
    } while (0)
#define TAKE(memory, pointer, count) KEEP(pointer, arena_take(memory, count, sizeof *(pointer)))
#define RESERVE(memory, pointer, count)                                                            \
    KEEP(pointer, arena_reserve(memory, count, sizeof *(pointer)))

#endif
