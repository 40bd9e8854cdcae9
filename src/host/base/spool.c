#include "base/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/util.h"

static dinn_status write_out(spool *s, const void *bytes, size_t count) {
    if (count && (fwrite(bytes, count, 1, s->file) != 1 || fflush(s->file) != 0))
        return file_blame_scratch();
    return DINN_OK;
}

static dinn_status add_to_memory(spool *s, const void *bytes, size_t count) {
    if (!s->bytes || s->size + count > s->capacity) {
        char *larger;
        size_t capacity = size_min(2 * (s->size + count), s->most_in_memory);
        KEEP(larger, realloc(s->bytes, capacity));
        s->bytes = larger;
        s->capacity = capacity;
    }
    memcpy(s->bytes + s->size, bytes, count);
    return DINN_OK;
}

dinn_status spool_add(spool *s, const void *bytes, size_t count) {
    if (count == 0)
        return DINN_OK;
    if (!s->file && s->size + count > s->most_in_memory) {
        TRY(file_open_scratch(&s->file));
        TRY(write_out(s, s->bytes, s->size));
        free(s->bytes);
        s->bytes = nullptr;
    }
    TRY(s->file ? write_out(s, bytes, count) : add_to_memory(s, bytes, count));
    s->size += count;
    return DINN_OK;
}

dinn_status spool_read(void *into, const spool *s, size_t first, size_t count) {
    if (!s->file && count)
        memcpy(into, s->bytes + first, count);
    for (size_t done = 0; s->file && done < count;) {
        ssize_t got =
            pread(fileno(s->file), (char *)into + done, count - done, (off_t)(first + done));
        if (got <= 0 && !s->path)
            return file_blame_scratch();
        if (got <= 0)
            return BAD_INPUT("%s: %s", s->path,
                             got ? strerror(errno) : "it was cut short while it was being read");
        done += (size_t)got;
    }
    return DINN_OK;
}

void spool_clear(void *context) {
    spool *s = context;
    free(s->bytes);
    if (s->file)
        fclose(s->file);
    *s = (spool){s->most_in_memory};
}
