#include "base/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct arena_block {
    struct arena_block *previous;
    void (*release)(void *what);
    void *what;
    max_align_t items[];
};

static void *add_block(arena *memory, size_t count, size_t size, bool zeroed) {
    if (count > PTRDIFF_MAX / 2 / size)
        return nullptr;
    size_t bytes = sizeof(struct arena_block) + count * size;
    struct arena_block *block = zeroed ? calloc(1, bytes) : malloc(bytes);
    if (!block)
        return nullptr;
    *block = (struct arena_block){memory->last};
    memory->last = block;
    return block->items;
}

void *arena_take(arena *memory, size_t count, size_t size) {
    return add_block(memory, count, size, true);
}

void *arena_reserve(arena *memory, size_t count, size_t size) {
    return add_block(memory, count, size, false);
}

char *arena_print(arena *memory, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_take(memory, size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

dinn_status arena_add_line(arena *memory, const char **text, const char *format, ...) {
    char line[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    KEEP(*text, arena_print(memory, "%s%s\n", *text, line));
    return DINN_OK;
}

dinn_status arena_defer(arena *memory, void (*release)(void *what), void *what) {
    if (!arena_take(memory, 0, 1)) {
        release(what);
        return OUT_OF_MEMORY();
    }
    memory->last->release = release;
    memory->last->what = what;
    return DINN_OK;
}

void arena_free(arena *memory) {
    struct arena_block *block = memory->last;
    memory->last = nullptr;
    while (block) {
        struct arena_block *previous = block->previous;
        if (block->release)
            block->release(block->what);
        free(block);
        block = previous;
    }
}

void arena_release(void *memory) { arena_free(memory); }
