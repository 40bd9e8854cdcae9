#include "base/files.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static dinn_status keep_text(char **text, size_t *size, arena *memory, const char *path,
                             const char *bytes, size_t count) {
    if (count > 0 && bytes[count - 1] == '\0')
        return BAD_INPUT("%s: not UTF-8 text; if it is a workbook, save as CSV, and if it is "
                         "UTF-16, save as UTF-8",
                         path);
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

static dinn_status cannot_write(dinn_status status, const char *path) {
    return FAIL(status, "%s: cannot write: %s", path, strerror(errno));
}

static dinn_status fill(FILE *file, const char *path, file_writer *write, const void *content) {
    write(file, content);
    return fflush(file) != 0 || ferror(file) ? cannot_write(DINN_FAILED, path) : DINN_OK;
}

static dinn_status write_in_place(const char *path, file_writer *write, const void *content) {
    FILE *file = fopen(path, "wbe");
    if (!file)
        return cannot_write(DINN_BAD_INPUT, path);
    dinn_status status = fill(file, path, write, content);
    fclose(file);
    return status;
}

static dinn_status replace_regular(const char *path, const char *target, const struct stat *old,
                                   file_writer *write, const void *content) {
    char temporary[PATH_MAX + 32];
    FILE *file;
    int attempt = 0;
    do {
        snprintf(temporary, sizeof temporary, "%s.%d-%d.tmp", target, (int)getpid(), attempt++);
        file = fopen(temporary, "wbxe");
    } while (!file && errno == EEXIST);
    if (!file)
        return cannot_write(DINN_BAD_INPUT, path);
    if (old) // some file systems have no permissions to keep
        fchmod(fileno(file), old->st_mode & 0777);
    dinn_status status = write ? fill(file, path, write, content) : DINN_OK;
    if (write && status == DINN_OK && (fsync(fileno(file)) != 0 || rename(temporary, target) != 0))
        status = cannot_write(DINN_FAILED, path);
    fclose(file);
    if (!write || status != DINN_OK)
        unlink(temporary);
    return status;
}

dinn_status file_replace(const char *path, file_writer *write, const void *content) {
    if (!path)
        return write ? fill(stdout, "standard output", write, content) : DINN_OK;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!*path)
        return BAD_INPUT("the output file's name is empty");
    if (exists && S_ISDIR(old.st_mode))
        return BAD_INPUT("%s: is a directory", path);
    if (exists && access(path, W_OK) != 0)
        return cannot_write(DINN_BAD_INPUT, path);
    if (exists && !S_ISREG(old.st_mode))
        return write ? write_in_place(path, write, content) : DINN_OK;
    char resolved[PATH_MAX]; // so that a link is followed, not replaced
    const char *target = realpath(path, resolved) ? resolved : path;
    return replace_regular(path, target, exists ? &old : NULL, write, content);
}
