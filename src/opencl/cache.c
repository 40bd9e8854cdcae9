// A file is the bytes and then their hash, since a driver may crash on a damaged program.
#include "opencl/cache.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/random.h"

static bool find_path(char path[PATH_MAX], uint64_t key) {
    const char *folder = getenv("XDG_CACHE_HOME");
    bool given = folder && *folder == '/';
    folder = given ? folder : getenv("HOME");
    return folder && snprintf(path, PATH_MAX, "%s%s/dinn/opencl/%016" PRIx64, folder,
                              given ? "" : "/.cache", key) < PATH_MAX;
}

unsigned char *cache_fetch(size_t *size, uint64_t key) {
    char path[PATH_MAX];
    FILE *file = find_path(path, key) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    struct stat about;
    uint64_t hash;
    unsigned char *bytes = NULL;
    if (fstat(fileno(file), &about) == 0 && (size_t)about.st_size > sizeof hash) {
        *size = (size_t)about.st_size - sizeof hash;
        bytes = malloc(*size);
    }
    bool whole = bytes && fread(bytes, *size, 1, file) && fread(&hash, sizeof hash, 1, file) &&
                 hash == hash_bytes(key, bytes, *size);
    fclose(file);
    if (whole)
        return bytes;
    free(bytes);
    return NULL;
}

typedef struct {
    const unsigned char *bytes;
    size_t size;
    uint64_t hash;
} entry;

static void write_entry(FILE *file, const void *content) {
    const entry *e = content;
    fwrite(e->bytes, e->size, 1, file);
    fwrite(&e->hash, sizeof e->hash, 1, file);
}

void cache_store(uint64_t key, const unsigned char *bytes, size_t size) {
    char path[PATH_MAX];
    if (!find_path(path, key))
        return;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    file_replace(path, write_entry, &(entry){bytes, size, hash_bytes(key, bytes, size)});
}
