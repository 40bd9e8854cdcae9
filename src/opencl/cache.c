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
    FILE *file = find_path(path, key) ? fopen(path, "rbe") : nullptr;
    if (!file)
        return nullptr;
    struct stat about;
    uint64_t hash;
    unsigned char *bytes = nullptr;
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
    return nullptr;
}

void cache_store(uint64_t key, const unsigned char *bytes, size_t size) {
    char path[PATH_MAX];
    if (!find_path(path, key))
        return;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    output entry;
    uint64_t hash = hash_bytes(key, bytes, size);
    if (output_open(&entry, path, false) != DINN_OK)
        return;
    fwrite(bytes, size, 1, entry.file);
    fwrite(&hash, sizeof hash, 1, entry.file);
    output_close(&entry, DINN_OK);
}
