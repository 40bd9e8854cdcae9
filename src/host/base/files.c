#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

dinn_status file_check_text(const char *path, const char *bytes, size_t count) {
    if (count > 0 && memchr(bytes, '\0', count))
        return BAD_INPUT("%s: not UTF-8 text; if it is a workbook, save as CSV, and if it is "
                         "UTF-16, save as UTF-8",
                         path);
    return DINN_OK;
}

size_t file_mark_length(const char *bytes, size_t count) {
    return count >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

dinn_status file_read_text(char **text, size_t *size, arena *memory, const char *path) {
    TAKE(memory, *text, LONGEST_TEXT + 2);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return BAD_INPUT("%s: %s", path, strerror(errno));
    *size = fread(*text, 1, LONGEST_TEXT + 1, file);
    dinn_status status = ferror(file) ? BAD_INPUT("%s: %s", path, strerror(errno))
                                      : file_check_text(path, *text, *size);
    fclose(file);
    if (status == DINN_OK && *size > LONGEST_TEXT)
        return BAD_INPUT("%s: too long for a recipe, at over %d MiB; a table goes after --data",
                         path, LONGEST_TEXT >> 20);
    size_t mark = file_mark_length(*text, *size);
    *text += mark;
    *size -= mark;
    return status;
}

dinn_status file_read_bytes(char **bytes, size_t *size, arena *memory, const char *path) {
    char block[BUFSIZ];
    FILE *file = fopen(path, "rbe"), *copy = file ? open_memstream(bytes, size) : nullptr;
    for (size_t count; copy && !ferror(copy) && (count = fread(block, 1, sizeof block, file));)
        fwrite(block, 1, count, copy);
    dinn_status status = !file || ferror(file)   ? BAD_INPUT("%s: %s", path, strerror(errno))
                         : !copy || ferror(copy) ? OUT_OF_MEMORY()
                                                 : DINN_OK;
    if (file)
        fclose(file);
    if (copy && (fclose(copy) != 0 || arena_defer(memory, free, *bytes) != DINN_OK))
        return OUT_OF_MEMORY();
    return status;
}

static const char *scratch_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

dinn_status file_blame_scratch(void) {
    return FAIL(DINN_FAILED, "a scratch file in %s: %s; TMPDIR names another folder",
                scratch_folder(), strerror(errno));
}

dinn_status file_open_scratch(FILE **file) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/dinn-XXXXXX", scratch_folder());
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor < 0)
        return file_blame_scratch();
    unlink(name);
    if ((*file = fdopen(descriptor, "w+b")))
        return DINN_OK;
    close(descriptor);
    return OUT_OF_MEMORY();
}

static dinn_status cannot_write(dinn_status status, const char *path) {
    return FAIL(status, "%s: cannot write: %s", path ? path : "standard output", strerror(errno));
}

dinn_status output_blame(const output *o) {
    return o->is_scratch ? file_blame_scratch() : cannot_write(DINN_FAILED, o->path);
}

static dinn_status open_in_place(output *o, bool seeks) {
    o->is_scratch = seeks;
    if (seeks)
        return file_open_scratch(&o->file);
    o->file = o->path ? fopen(o->path, "wbe") : stdout;
    return o->file ? DINN_OK : cannot_write(DINN_BAD_INPUT, o->path);
}

// A link is followed, not replaced.
static dinn_status open_beside(output *o, const struct stat *old) {
    if (!realpath(o->path, o->target))
        snprintf(o->target, sizeof o->target, "%s", o->path);
    int attempt = 0;
    do {
        snprintf(o->temporary, sizeof o->temporary, "%s.%d-%d.tmp", o->target, (int)getpid(),
                 attempt++);
        o->file = fopen(o->temporary, "w+bxe");
    } while (!o->file && errno == EEXIST);
    if (!o->file)
        return cannot_write(DINN_BAD_INPUT, o->path);
    if (old) // some file systems have no permissions to keep
        fchmod(fileno(o->file), old->st_mode & 0777);
    return DINN_OK;
}

// `old` gets a mode of 0 if there is no such file.
static dinn_status inspect(struct stat *old, const char *path) {
    if (!*path)
        return BAD_INPUT("the output file's name is empty");
    if (stat(path, old) != 0)
        old->st_mode = 0;
    else if (S_ISDIR(old->st_mode))
        return BAD_INPUT("%s: is a directory", path);
    else if (access(path, W_OK) != 0)
        return cannot_write(DINN_BAD_INPUT, path);
    return DINN_OK;
}

static bool is_device(const struct stat *old) { return old->st_mode && !S_ISREG(old->st_mode); }

dinn_status output_open(output *o, const char *path, bool seeks) {
    struct stat old;
    *o = (output){.path = path};
    if (path)
        TRY(inspect(&old, path));
    return !path || is_device(&old) ? open_in_place(o, seeks)
                                    : open_beside(o, old.st_mode ? &old : nullptr);
}

static dinn_status copy_to_device(const output *o) {
    char block[BUFSIZ];
    output device = {.path = o->path};
    if (fseek(o->file, 0, SEEK_SET) != 0)
        return output_blame(o);
    TRY(open_in_place(&device, false));
    for (size_t count; !ferror(device.file) && (count = fread(block, 1, sizeof block, o->file));)
        fwrite(block, 1, count, device.file);
    return output_close(&device, ferror(o->file) ? output_blame(o) : DINN_OK);
}

static dinn_status commit(const output *o) {
    if (fflush(o->file) != 0 || ferror(o->file))
        return output_blame(o);
    if (*o->temporary && (fsync(fileno(o->file)) != 0 || rename(o->temporary, o->target) != 0))
        return output_blame(o);
    return o->is_scratch ? copy_to_device(o) : DINN_OK;
}

dinn_status output_close(output *o, dinn_status status) {
    if (status == DINN_OK)
        status = commit(o);
    if (o->file != stdout)
        fclose(o->file);
    if (status != DINN_OK && *o->temporary)
        unlink(o->temporary);
    return status;
}

// A pipe is not opened, as closing it would end its reader's input.
dinn_status output_check(const char *path) {
    struct stat old;
    output o = {.path = path};
    TRY(inspect(&old, path));
    if (is_device(&old))
        return DINN_OK;
    TRY(open_beside(&o, nullptr));
    output_close(&o, DINN_FAILED);
    return DINN_OK;
}

dinn_status folder_make(const char *path) {
    struct stat about;
    bool there = mkdir(path, 0777) == 0 ||
                 (errno == EEXIST && stat(path, &about) == 0 && S_ISDIR(about.st_mode));
    return there ? DINN_OK : BAD_INPUT("%s: cannot make this folder: %s", path, strerror(errno));
}
