#include "store/h5.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/util.h"

enum { IMAGE_GROWTH = 1 << 20, CHUNK_NUMBERS = 1 << 16 };

// Releases a handle of any kind when it goes out of scope.
static void release(const hid_t *id) {
    if (*id >= 0)
        H5Idec_ref(*id);
}
#define HANDLE __attribute__((cleanup(release))) hid_t

void h5_reject(h5_file *file, const char *format, ...) {
    char problem[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    if (file->status == DINN_OK)
        file->status = BAD_INPUT("%s: %s", file->path, problem);
}

// New files are built in memory, which is all that can run out.
static void check_written(h5_file *file, bool written) {
    if (!written && file->status == DINN_OK)
        file->status = OUT_OF_MEMORY();
}

static h5_file begin(const char *path, arena *memory) {
    h5_file file = {.id = H5I_INVALID_HID, .path = path, .memory = memory};
    H5Eget_auto2(H5E_DEFAULT, &file.printer, &file.printer_data);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return file;
}

bool h5_is_hdf5(const char *path) {
    struct stat info;
    char signature[8] = "";
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    bool whole = fread(signature, sizeof signature, 1, file) == 1;
    fclose(file);
    return whole && memcmp(signature, "\211HDF\r\n\032\n", sizeof signature) == 0;
}

h5_file h5_open(const char *path, arena *memory) {
    h5_file file = begin(path, memory);
    // Locks fail on some cluster file systems, and are not needed where files are replaced whole.
    HANDLE list = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(list, false, true);
    if (access(path, R_OK) != 0)
        h5_reject(&file, "%s", strerror(errno));
    else if (!h5_is_hdf5(path))
        h5_reject(&file, "not an HDF5 file, as dinn's models and data sets are");
    else if ((file.id = H5Fopen(path, H5F_ACC_RDONLY, list)) < 0)
        h5_reject(&file, "this HDF5 file is damaged or cut short");
    double version = h5_read_number(&file, "/", "format_version");
    if (version != FORMAT_VERSION)
        h5_reject(&file, "its format_version is %g, and this dinn reads %d", version,
                  FORMAT_VERSION);
    return file;
}

// HDF5 does not survive a full disk, so it builds the file in memory, under a name that none has.
// Objects take the 1.8 format, which holds any number of column names. The superblock must not: the
// image of a newer one has a wrong checksum.
h5_file h5_create(const char *path) {
    h5_file file = begin(path, NULL);
    HANDLE list = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(list, IMAGE_GROWTH, false);
    H5Pset_libver_bounds(list, H5F_LIBVER_EARLIEST, H5F_LIBVER_V18);
    file.id = H5Fcreate("/dev/null/dinn", H5F_ACC_TRUNC, H5P_DEFAULT, list);
    check_written(&file, H5Fset_libver_bounds(file.id, H5F_LIBVER_V18, H5F_LIBVER_V18) >= 0);
    h5_write_number(&file, "/", "format_version", H5T_STD_I32LE, FORMAT_VERSION);
    return file;
}

typedef struct {
    void *bytes;
    ssize_t size;
} file_image;

static void write_image(FILE *stream, const void *content) {
    const file_image *image = content;
    fwrite(image->bytes, 1, (size_t)image->size, stream);
}

dinn_status h5_save(h5_file *file) {
    file_image image = {.size = H5Fflush(file->id, H5F_SCOPE_LOCAL) < 0
                                    ? -1
                                    : H5Fget_file_image(file->id, NULL, 0)};
    image.bytes = image.size > 0 ? malloc((size_t)image.size) : NULL;
    check_written(file,
                  image.bytes && H5Fget_file_image(file->id, image.bytes, (size_t)image.size) >= 0);
    if (h5_close(file) == DINN_OK)
        file->status = file_replace(file->path, write_image, &image);
    free(image.bytes);
    return file->status;
}

dinn_status h5_close(h5_file *file) {
    if (file->id >= 0)
        H5Fclose(file->id);
    H5Eset_auto2(H5E_DEFAULT, file->printer, file->printer_data);
    return file->status;
}

static hid_t file_space(h5_shape shape) {
    return H5Screate_simple(shape.rank, (hsize_t[]){shape.rows, shape.columns}, NULL);
}

// HDF5 is slow to pick single numbers from memory, so strided ones pass through a dense copy.
static double *dense_copy(h5_file *file, arena *scratch, h5_shape shape) {
    double *dense = arena_take(scratch, shape.rows * shape.columns, sizeof *dense);
    if (!dense)
        file->status = OUT_OF_MEMORY();
    return dense;
}

// HDF5 would make them itself, but with the time in them, and equal runs should give equal files.
static void make_groups_above(h5_file *file, const char *name) {
    HANDLE creation = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_obj_track_times(creation, false);
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        h5_name group;
        snprintf(group.text, sizeof group.text, "%.*s", (int)(slash - name), name);
        if (!h5_has(file, group.text))
            H5Gclose(H5Gcreate2(file->id, group.text, H5P_DEFAULT, creation, H5P_DEFAULT));
    }
}

static void write_dense(h5_file *file, const char *name, hid_t type, h5_shape shape,
                        const double *values) {
    make_groups_above(file, name);
    HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    HANDLE space = file_space(shape);
    H5Pset_obj_track_times(creation, false);
    // HDF5 checks a chunk's checksum whenever it is read.
    size_t columns = piece_length(shape.columns, CHUNK_NUMBERS);
    if (shape.rows && columns) {
        H5Pset_chunk(creation, shape.rank,
                     (hsize_t[]){piece_length(shape.rows, CHUNK_NUMBERS / columns), columns});
        H5Pset_fletcher32(creation);
    }
    HANDLE set = H5Dcreate2(file->id, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    check_written(file,
                  H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
}

void h5_write(h5_file *file, const char *name, hid_t type, h5_shape shape, const double *values,
              size_t stride) {
    arena scratch = {0};
    double *dense =
        file->status == DINN_OK && stride > 1 ? dense_copy(file, &scratch, shape) : NULL;
    for (size_t i = 0; dense && i < shape.rows * shape.columns; i++)
        dense[i] = values[i * stride];
    if (file->status == DINN_OK)
        write_dense(file, name, type, shape, dense ? dense : values);
    arena_free(&scratch);
}

static void write_attribute(h5_file *file, const char *object, const char *name, hid_t stored,
                            hid_t held, h5_shape shape, const void *values) {
    if (file->status != DINN_OK)
        return;
    HANDLE space = file_space(shape);
    HANDLE owner = H5Oopen(file->id, object, H5P_DEFAULT);
    HANDLE attribute = H5Acreate2(owner, name, stored, space, H5P_DEFAULT, H5P_DEFAULT);
    check_written(file, H5Awrite(attribute, held, values) >= 0);
}

void h5_write_number(h5_file *file, const char *object, const char *name, hid_t type,
                     double value) {
    write_attribute(file, object, name, type, H5T_NATIVE_DOUBLE, H5_SCALAR, &value);
}

void h5_write_texts(h5_file *file, const char *object, const char *name, h5_shape shape,
                    const char *const *texts) {
    HANDLE type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    write_attribute(file, object, name, type, type, shape, texts);
}

h5_name h5_member(const char *group, const char *name) {
    h5_name joined;
    snprintf(joined.text, sizeof joined.text, "%.40s/%.20s", group, name);
    return joined;
}

bool h5_has(h5_file *file, const char *name) {
    return file->status == DINN_OK && H5Lexists(file->id, name, H5P_DEFAULT) > 0;
}

bool h5_has_attribute(h5_file *file, const char *object, const char *name) {
    return file->status == DINN_OK && H5Aexists_by_name(file->id, object, name, H5P_DEFAULT) > 0;
}

h5_shape h5_measure(h5_file *file, const char *name, int rank, size_t *bytes) {
    hsize_t sizes[2] = {1, 1};
    HANDLE set = H5Dopen2(file->id, name, H5P_DEFAULT);
    HANDLE space = H5Dget_space(set);
    HANDLE type = H5Dget_type(set);
    H5T_class_t kind = H5Tget_class(type);
    *bytes = H5Tget_size(type);
    if (set < 0)
        h5_reject(file, "%s is missing or damaged", name);
    else if ((kind != H5T_FLOAT && kind != H5T_INTEGER) || *bytes > sizeof(double))
        h5_reject(file, "%s must hold numbers of at most 64 bits", name);
    else if (H5Sget_simple_extent_ndims(space) != rank)
        h5_reject(file, "%s must be a %s", name, rank == 1 ? "vector" : "matrix");
    else if (H5Sget_simple_extent_dims(space, sizes, NULL) < 0 || !sizes[0] || !sizes[1])
        h5_reject(file, "%s is empty", name);
    else if ((double)sizes[0] * (double)sizes[1] > 0x1p48)
        h5_reject(file, "%s is too large", name);
    return file->status == DINN_OK ? (h5_shape){rank, sizes[0], sizes[1]} : (h5_shape){rank, 1, 1};
}

static void read_dense(double *values, h5_file *file, const char *name, size_t count) {
    HANDLE set = H5Dopen2(file->id, name, H5P_DEFAULT);
    HANDLE type = H5Dget_type(set);
    if (H5Dread(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
        h5_reject(file, "%s is damaged", name);
    bool whole = H5Tget_class(type) == H5T_INTEGER;
    for (size_t i = 0; whole && i < count && file->status == DINN_OK; i++) {
        if (fabs(values[i]) >= 0x1p53)
            h5_reject(file, "%s has whole numbers too large for float64 to hold exactly", name);
    }
}

void h5_read(double *values, h5_file *file, const char *name, h5_shape shape, size_t stride) {
    size_t bytes, count = shape.rows * shape.columns;
    h5_shape found = h5_measure(file, name, shape.rank, &bytes);
    if (found.rows != shape.rows || found.columns != shape.columns)
        h5_reject(file, "%s is %zu x %zu, but must be %zu x %zu", name, found.rows, found.columns,
                  shape.rows, shape.columns);
    arena scratch = {0};
    double *dense =
        file->status == DINN_OK && stride > 1 ? dense_copy(file, &scratch, shape) : NULL;
    if (file->status == DINN_OK)
        read_dense(dense ? dense : values, file, name, count);
    for (size_t i = 0; dense && i < count; i++)
        values[i * stride] = dense[i];
    arena_free(&scratch);
}

// The attribute, which holds `count` values if the file's status is still good.
static hid_t open_attribute(h5_file *file, const char *object, const char *name, size_t count) {
    hid_t attribute = H5Aopen_by_name(file->id, object, name, H5P_DEFAULT, H5P_DEFAULT);
    HANDLE space = H5Aget_space(attribute);
    if (attribute < 0)
        h5_reject(file, "%s has no attribute %s", object, name);
    else if (H5Sget_simple_extent_npoints(space) != (hssize_t)count)
        h5_reject(file, "attribute %s of %s must have %zu values", name, object, count);
    return attribute;
}

double h5_read_number(h5_file *file, const char *object, const char *name) {
    double value = NAN;
    HANDLE attribute = open_attribute(file, object, name, 1);
    if (file->status == DINN_OK && H5Aread(attribute, H5T_NATIVE_DOUBLE, &value) < 0)
        h5_reject(file, "attribute %s of %s must be a number", name, object);
    return value;
}

// Texts of variable length are read as pointers that HDF5 allocated, and others as rows of bytes.
static dinn_status copy_texts(const char ***texts, h5_file *file, hid_t attribute, hid_t type,
                              size_t count) {
    bool variable = H5Tis_variable_str(type) > 0;
    size_t size = variable ? sizeof(char *) : H5Tget_size(type);
    void *raw;
    TAKE(file->memory, *texts, count);
    KEEP(raw, arena_take(file->memory, count, size));
    if (H5Aread(attribute, type, raw) < 0)
        return BAD_INPUT("%s: a text attribute is damaged", file->path);
    bool copied = true;
    for (size_t i = 0; i < count; i++) {
        char *text = variable ? ((char **)raw)[i] : (char *)raw + i * size;
        (*texts)[i] =
            arena_print(file->memory, "%.*s", variable ? -1 : (int)size, text ? text : "");
        copied = copied && (*texts)[i];
        if (variable)
            H5free_memory(text);
    }
    return copied ? DINN_OK : OUT_OF_MEMORY();
}

const char **h5_read_texts(h5_file *file, const char *object, const char *name, size_t count) {
    const char **texts = NULL;
    HANDLE attribute = open_attribute(file, object, name, count);
    HANDLE type = H5Aget_type(attribute);
    if (H5Tget_class(type) != H5T_STRING)
        h5_reject(file, "attribute %s of %s must be text", name, object);
    if (file->status == DINN_OK)
        file->status = copy_texts(&texts, file, attribute, type, count);
    return file->status == DINN_OK ? texts : NULL;
}

const char *h5_read_text(h5_file *file, const char *object, const char *name) {
    const char **texts = h5_read_texts(file, object, name, 1);
    return texts ? texts[0] : "";
}
