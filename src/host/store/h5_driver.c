// HDF5 cannot close a file once a write to it has failed, as on a full disk, and then crashes at
// exit. So it writes through this file driver, which keeps failures to itself.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/h5_calls.h"

// The disk is set to work after this much, so that the last sync has little left to wait for.
enum { WRITE_BEHIND = 8 << 20 };

typedef struct {
    H5FD_t base;
    h5_output *to;
    haddr_t allocated, written, handed_on;
} driven_file;

// HDF5 first tries to open a new file as if it existed.
static H5FD_t *open_file(const char *name, unsigned flags, hid_t access_list, haddr_t most) {
    driven_file *f = flags & H5F_ACC_CREAT ? calloc(1, sizeof *f) : nullptr;
    if (f)
        f->to = *(h5_output *const *)H5Pget_driver_info(access_list);
    return (H5FD_t *)f;
}

static herr_t close_file(H5FD_t *file) {
    free(file);
    return 0;
}

static herr_t features(const H5FD_t *file, unsigned long *flags) {
    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA;
    return 0;
}

static haddr_t allocated_end(const H5FD_t *file, H5FD_mem_t type) {
    return ((const driven_file *)file)->allocated;
}
static haddr_t written_end(const H5FD_t *file, H5FD_mem_t type) {
    return ((const driven_file *)file)->written;
}

static herr_t set_allocated_end(H5FD_t *file, H5FD_mem_t type, haddr_t end) {
    ((driven_file *)file)->allocated = end;
    return 0;
}

static herr_t read_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t at, size_t size,
                         void *bytes) {
    h5_output *to = ((driven_file *)file)->to;
    memset(bytes, 0, size);
    if (pread(fileno(to->out.file), bytes, size, (off_t)at) < 0 && !to->error)
        to->error = errno;
    return 0;
}

static herr_t write_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t at, size_t size,
                          const void *bytes) {
    driven_file *f = (driven_file *)file;
    int descriptor = fileno(f->to->out.file);
    for (size_t done = 0; done < size && !f->to->error;) {
        ssize_t count =
            pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(at + done));
        if (count < 0)
            f->to->error = errno;
        done += (size_t)count;
    }
    if (size > 4 && memcmp(bytes, "GCOL", 4) == 0 && at + size > f->to->heap_end)
        f->to->heap_end = at + size;
    f->written = at + size > f->written ? at + size : f->written;
    if (f->written >= f->handed_on + WRITE_BEHIND && !f->to->out.is_scratch) {
        sync_file_range(descriptor, (off_t)f->handed_on, WRITE_BEHIND, SYNC_FILE_RANGE_WRITE);
        f->handed_on += WRITE_BEHIND;
    }
    return 0;
}

static herr_t end_at_allocated(H5FD_t *file, hid_t transfer, hbool_t closing) {
    driven_file *f = (driven_file *)file;
    if (!f->to->error && ftruncate(fileno(f->to->out.file), (off_t)f->allocated) != 0)
        f->to->error = errno;
    f->written = f->allocated;
    return 0;
}

void h5_write_through(hid_t access_list, h5_output *to) {
    static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION // from HDF5 1.14
        .version = H5FD_CLASS_VERSION,
        .value = H5_VFD_RESERVED,
#endif
        .name = "dinn",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_STRONG,
        .fapl_size = sizeof(h5_output *),
        .open = open_file,
        .close = close_file,
        .query = features,
        .get_eoa = allocated_end,
        .set_eoa = set_allocated_end,
        .get_eof = written_end,
        .read = read_bytes,
        .write = write_bytes,
        .truncate = end_at_allocated,
        .fl_map = H5FD_FLMAP_DICHOTOMY,
    };
    to->driver = H5FDregister(&driver);
    H5Pset_driver(access_list, to->driver, &to);
}
