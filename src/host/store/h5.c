// Opening, creating and closing files.
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/h5_calls.h"

// HDF5's cache of a file's indexes would otherwise grow with the file.
enum { CACHED_METADATA = 1 << 20 };

static pthread_mutex_t in_hdf5 = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

h5_turn h5_begin_turn(void) {
    h5_turn turn;
    pthread_mutex_lock(&in_hdf5);
    H5Eget_auto2(H5E_DEFAULT, &turn.printer, &turn.printer_data);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    return turn;
}

// A thread's errors would outlive it, and keep HDF5 from closing at exit.
void h5_end_turn(const h5_turn *turn) {
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, turn->printer, turn->printer_data);
    pthread_mutex_unlock(&in_hdf5);
}

void h5_release(const hid_t *id) {
    if (*id >= 0)
        H5Idec_ref(*id);
}

void h5_reject(h5_file *file, const char *format, ...) {
    char problem[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    if (file->status == DINN_OK)
        file->status = BAD_INPUT("%s: %s", file->path, problem);
}

// The driver hides failures of the disk, so one that HDF5 reports is of memory.
void h5_check_written(h5_file *file, bool written) {
    errno = file->output ? file->output->error : 0;
    if (file->status == DINN_OK && (errno || !written))
        file->status = errno ? output_blame(&file->output->out) : OUT_OF_MEMORY();
}

bool h5_is_hdf5(const char *path) {
    struct stat info;
    char signature[8] = "";
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rb") : nullptr;
    if (!file)
        return false;
    bool whole = fread(signature, sizeof signature, 1, file) == 1;
    fclose(file);
    return whole && memcmp(signature, "\211HDF\r\n\032\n", sizeof signature) == 0;
}

// Locks fail on some cluster file systems, and are not needed where files are replaced whole.
static hid_t access_list(void) {
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    H5AC_cache_config_t cache = {H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pset_file_locking(list, false, true);
    H5Pget_mdc_config(list, &cache);
    cache.initial_size = cache.min_size = cache.max_size = CACHED_METADATA;
    H5Pset_mdc_config(list, &cache);
    return list;
}

h5_file h5_open_foreign(const char *path, arena *memory) {
    TAKE_TURN;
    h5_file file = {H5I_INVALID_HID, path, memory};
    HANDLE list = access_list();
    H5Pset_fapl_sec2(list); // whatever the environment asks for: its handle is a descriptor
    if (access(path, R_OK) != 0)
        h5_reject(&file, "%s", strerror(errno));
    else if (!h5_is_hdf5(path))
        h5_reject(&file, "not an HDF5 file, as dinn's models and data sets are");
    else if (h5_seal_is_broken(path) || (file.id = H5Fopen(path, H5F_ACC_RDONLY, list)) < 0)
        h5_reject(&file, "this HDF5 file is damaged or cut short");
    return file;
}

h5_file h5_open(const char *path, arena *memory) {
    h5_file file = h5_open_foreign(path, memory);
    double version = h5_read_number(&file, "/", "format_version");
    if (version != FORMAT_VERSION)
        h5_reject(&file, "its format_version is %g, and this dinn reads %d", version,
                  FORMAT_VERSION);
    return file;
}

// In the format of HDF5 1.10 the indexes have checksums, and an object holds any number of column
// names. Times are left out, since equal runs should give equal files.
h5_file h5_create(const char *path) {
    TAKE_TURN;
    h5_file file = {H5I_INVALID_HID, path, .output = calloc(1, sizeof *file.output)};
    file.status = file.output ? output_open(&file.output->out, path, true) : OUT_OF_MEMORY();
    if (file.status != DINN_OK) {
        free(file.output);
        file.output = nullptr;
        return file;
    }
    HANDLE list = access_list();
    HANDLE creation = H5Pcreate(H5P_FILE_CREATE);
    h5_write_through(list, file.output);
    H5Pset_libver_bounds(list, H5F_LIBVER_V110, H5F_LIBVER_V110);
    H5Pset_obj_track_times(creation, false);
    file.id = H5Fcreate(path, H5F_ACC_TRUNC, creation, list);
    h5_check_written(&file, file.id >= 0);
    h5_write_number(&file, "/", "format_version", H5T_STD_I32LE, FORMAT_VERSION);
    return file;
}

static void hush(void) { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

// HDF5 loses track of a damaged object, and would complain of that at exit.
static void hush_at_exit(void) { atexit(hush); }

dinn_status h5_close(h5_file *file) {
    TAKE_TURN;
    bool closed = file->id < 0 || H5Fclose(file->id) >= 0;
    static pthread_once_t hushed = PTHREAD_ONCE_INIT;
    if (file->status == DINN_BAD_INPUT)
        pthread_once(&hushed, hush_at_exit);
    if (file->output) {
        if (file->status == DINN_OK && !file->output->error)
            h5_seal(file->output);
        h5_check_written(file, closed);
        H5FDunregister(file->output->driver);
        file->status = output_close(&file->output->out, file->status);
        free(file->output);
    }
    file->id = H5I_INVALID_HID;
    file->output = nullptr;
    return file->status;
}

h5_stamp h5_stamp_of(const h5_file *file) {
    TAKE_TURN;
    void *descriptor;
    struct stat about;
    if (H5Fget_vfd_handle(file->id, H5P_DEFAULT, &descriptor) < 0 ||
        fstat(*(int *)descriptor, &about) != 0)
        return (h5_stamp){-1};
    return (h5_stamp){about.st_size, about.st_mtim.tv_sec, about.st_mtim.tv_nsec};
}

h5_name h5_member(const char *group, const char *name) {
    h5_name joined;
    snprintf(joined.text, sizeof joined.text, "%.40s/%.20s", group, name);
    return joined;
}

bool h5_has(h5_file *file, const char *name) {
    TAKE_TURN;
    htri_t found = file->status == DINN_OK ? H5Lexists(file->id, name, H5P_DEFAULT) : 0;
    if (found < 0)
        h5_reject(file, "%s is missing or damaged", name);
    return found > 0;
}

size_t h5_count_members(h5_file *file, const char *group) {
    TAKE_TURN;
    H5G_info_t info = {0};
    if (H5Gget_info_by_name(file->id, group, &info, H5P_DEFAULT) < 0)
        h5_reject(file, "%s is missing or damaged", group);
    return info.nlinks;
}
