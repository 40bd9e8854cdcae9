#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static dinn_status keep_text(char **text, size_t *size, arena *memory, const char *path,
                             const char *bytes, size_t count) {
    if (count > 0 && bytes[count - 1] == '\0')
        return BAD_INPUT("%s: not UTF-8 text (a workbook, or UTF-16?); save it as UTF-8", path);
    size_t mark = count >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    *size = count - mark;
    TAKE(memory, *text, *size + 1);
    if (*size)
        memcpy(*text, bytes + mark, *size);
    return DINN_OK;
}

dinn_status file_read_text(char **text, size_t *size, arena *memory, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return BAD_INPUT("%s: %s", path, strerror(errno));
    char *bytes = NULL;
    size_t capacity = 0;
    ssize_t count = getdelim(&bytes, &capacity, '\0', file);
    dinn_status status = count < 0 && !feof(file) ? BAD_INPUT("%s: %s", path, strerror(errno))
                                                  : keep_text(text, size, memory, path, bytes,
                                                              count < 0 ? 0 : (size_t)count);
    free(bytes);
    fclose(file);
    return status;
}

static dinn_status replace_regular(const char *path, const char *target, const struct stat *old,
                                   file_writer *write, const void *content) {
    char temporary[4096];
    int descriptor, attempt = 0;
    do {
        snprintf(temporary, sizeof temporary, "%s.%d-%d.tmp", target, (int)getpid(), attempt++);
        descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor < 0)
        return BAD_INPUT("%s: cannot write: %s", path, strerror(errno));
    dinn_status status = write ? write(temporary, path, content) : DINN_OK;
    if (write && status == DINN_OK &&
        ((old && fchmod(descriptor, old->st_mode & 0777)) || fsync(descriptor) ||
         rename(temporary, target)))
        status = FAIL(DINN_FAILED, "%s: cannot write: %s", path, strerror(errno));
    close(descriptor);
    if (!write || status != DINN_OK)
        unlink(temporary);
    return status;
}

dinn_status file_replace(const char *path, file_writer *write, const void *content) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!*path)
        return BAD_INPUT("the output file's name is empty");
    if (exists && S_ISDIR(old.st_mode))
        return BAD_INPUT("%s: is a directory", path);
    if (exists && !S_ISREG(old.st_mode))
        return write ? write(path, path, content) : DINN_OK;
    char *resolved = realpath(path, NULL); // so that a link is followed, not replaced
    dinn_status status =
        replace_regular(path, resolved ? resolved : path, exists ? &old : NULL, write, content);
    free(resolved);
    return status;
}
