// HDF5 keeps texts in heaps that have no checksum. It reads a damaged one wrongly, or crashes, or
// never returns. So a file ends in a seal: a hash of its bytes as far as the last heap. The seal
// lies past the end that HDF5 knows of, where HDF5 cuts it off if another program edits the file.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "base/util.h"
#include "store/h5_calls.h"

[[gnu::nonstring]] static const char seal_mark[8] = "dinnseal";

typedef struct {
    char mark[sizeof seal_mark];
    uint64_t covered, hash;
} seal;

static bool hash_start(uint64_t *hash, int descriptor, uint64_t count) {
    char block[1 << 16];
    *hash = 0;
    for (uint64_t done = 0; done < count; done += sizeof block) {
        size_t size = size_min(sizeof block, count - done);
        if (pread(descriptor, block, size, (off_t)done) != (ssize_t)size)
            return false;
        *hash = hash_bytes(*hash, block, size);
    }
    return true;
}

void h5_seal(h5_output *to) {
    FILE *file = to->out.file;
    seal s = {.covered = to->heap_end};
    memcpy(s.mark, seal_mark, sizeof s.mark);
    errno = EIO;
    if (!hash_start(&s.hash, fileno(file), s.covered) || fseek(file, 0, SEEK_END) != 0 ||
        fwrite(&s, sizeof s, 1, file) != 1)
        to->error = errno;
}

bool h5_seal_is_broken(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    off_t start = lseek(descriptor, -(off_t)sizeof(seal), SEEK_END);
    seal s = {0};
    uint64_t hash;
    bool found = start > 0 && read(descriptor, &s, sizeof s) == sizeof s &&
                 memmem(&s, sizeof s, seal_mark, sizeof seal_mark);
    bool broken =
        found && (memcmp(s.mark, seal_mark, sizeof s.mark) != 0 || s.covered > (uint64_t)start ||
                  !hash_start(&hash, descriptor, s.covered) || hash != s.hash);
    close(descriptor);
    return broken;
}
