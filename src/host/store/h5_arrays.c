// Data sets of numbers.
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "store/h5_calls.h"

enum {
    CHUNK_NUMBERS = 1 << 16,
    CACHE_SLOTS = 10007,
    MOST_CACHED = 1 << 30,
    // Deflate shrinks nothing to less than a 1,032nd.
    NUMBERS_PER_BYTE = 1100,
    FREE_NUMBERS = 1 << 24,
    MOST_AXES = 4,
};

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

void h5_add_group(h5_file *file, const char *name) {
    TAKE_TURN;
    if (file->status == DINN_OK)
        make_groups_above(file, h5_member(name, "").text);
}

// HDF5 checks a chunk's checksum whenever it is read. With no rows, the data set can grow.
static h5_array create(h5_file *file, const char *name, hid_t type, h5_shape shape,
                       h5_shape chunk) {
    TAKE_TURN;
    h5_array array = {.shape = shape};
    if (file->status != DINN_OK)
        return array;
    make_groups_above(file, name);
    HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    HANDLE space =
        H5Screate_simple(shape.rank, (hsize_t[]){shape.rows, shape.columns},
                         (hsize_t[]){shape.rows ? shape.rows : H5S_UNLIMITED, shape.columns});
    H5Pset_obj_track_times(creation, false);
    H5Pset_chunk(creation, shape.rank, (hsize_t[]){chunk.rows, chunk.columns});
    H5Pset_fletcher32(creation);
    // Chunks are written whole, so each can go out while the processor still has it at hand.
    HANDLE uncached = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(uncached, 0, 0, H5D_CHUNK_CACHE_W0_DEFAULT);
    array.id = H5Dcreate2(file->id, name, type, space, H5P_DEFAULT, creation, uncached);
    h5_check_written(file, array.id >= 0);
    return array;
}

h5_array h5_create_array(h5_file *file, const char *name, hid_t type, h5_shape chunk) {
    return create(file, name, type, (h5_shape){chunk.rank, 0, chunk.columns}, chunk);
}

void h5_close_array(h5_array *array) {
    TAKE_TURN;
    if (array->id > 0)
        H5Dclose(array->id);
    array->id = 0;
}

// One of `to` and `from` is NULL.
static bool move_rows(const h5_array *array, size_t first, size_t rows, double *to,
                      const double *from) {
    h5_shape part = {array->shape.rank, rows, array->shape.columns};
    HANDLE held = h5_space(part);
    HANDLE stored = H5Dget_space(array->id);
    HANDLE transfer = H5Pcreate(H5P_DATASET_XFER);
    // HDF5 would clear a megabyte to convert in, however few the numbers.
    H5Pset_buffer(transfer, size_min(rows * part.columns, CHUNK_NUMBERS) * sizeof(double), nullptr,
                  nullptr);
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, (hsize_t[]){first, 0}, nullptr,
                        (hsize_t[]){rows, part.columns}, nullptr);
    return (to ? H5Dread(array->id, H5T_NATIVE_DOUBLE, held, stored, transfer, to)
               : H5Dwrite(array->id, H5T_NATIVE_DOUBLE, held, stored, transfer, from)) >= 0;
}

void h5_add_rows(h5_file *file, h5_array *array, const double *values, size_t rows) {
    TAKE_TURN;
    size_t first = array->shape.rows;
    array->shape.rows += rows;
    if (file->status == DINN_OK && rows)
        h5_check_written(file, H5Dset_extent(array->id, (hsize_t[]){array->shape.rows,
                                                                    array->shape.columns}) >= 0 &&
                                   move_rows(array, first, rows, nullptr, values));
}

// HDF5 is slow to pick single numbers from memory, so strided ones pass through a dense copy.
static double *dense_copy(h5_file *file, arena *scratch, h5_shape shape) {
    double *dense = arena_take(scratch, shape.rows * shape.columns, sizeof *dense);
    if (!dense)
        file->status = OUT_OF_MEMORY();
    return dense;
}

void h5_write(h5_file *file, const char *name, hid_t type, h5_shape shape, const double *values,
              size_t stride) {
    TAKE_TURN;
    SCRATCH(scratch);
    double *dense =
        file->status == DINN_OK && stride > 1 ? dense_copy(file, &scratch, shape) : nullptr;
    for (size_t i = 0; dense && i < shape.rows * shape.columns; i++)
        dense[i] = values[i * stride];
    size_t columns = piece_length(shape.columns, CHUNK_NUMBERS);
    h5_array array = create(file, name, type, shape,
                            H5_MATRIX(piece_length(shape.rows, CHUNK_NUMBERS / columns), columns));
    if (file->status == DINN_OK)
        h5_check_written(file, move_rows(&array, 0, shape.rows, nullptr, dense ? dense : values));
    h5_close_array(&array);
}

static double count_of(const hsize_t sizes[MOST_AXES]) {
    return (double)sizes[0] * (double)sizes[1] * (double)sizes[2] * (double)sizes[3];
}

// What is never written reads as zeros, so a small file can claim any size.
static void measure(h5_array *array, h5_file *file, hid_t set) {
    const char *name = array->name.text;
    int rank = array->shape.rank;
    hsize_t sizes[MOST_AXES] = {1, 1, 1, 1}, file_size = 0;
    HANDLE space = H5Dget_space(set);
    HANDLE type = H5Dget_type(set);
    H5T_class_t kind = H5Tget_class(type);
    array->bytes = H5Tget_size(type);
    array->whole = kind == H5T_INTEGER;
    H5Fget_filesize(file->id, &file_size);
    if (set < 0)
        h5_reject(file, "%s is missing or damaged", name);
    else if ((kind != H5T_FLOAT && kind != H5T_INTEGER) || array->bytes > sizeof(double))
        h5_reject(file, "%s must hold numbers of at most 64 bits", name);
    else if (H5Sget_simple_extent_ndims(space) != rank)
        h5_reject(file, "%s must be a %s", name, rank == 1 ? "vector" : "matrix");
    else if (H5Sget_simple_extent_dims(space, sizes, nullptr) < 0 || count_of(sizes) == 0)
        h5_reject(file, "%s is empty", name);
    else if (count_of(sizes) > FREE_NUMBERS + NUMBERS_PER_BYTE * (double)file_size)
        h5_reject(file, "%s is too large: it claims %.3g numbers, in a file of %.3g bytes", name,
                  count_of(sizes), (double)file_size);
    if (file->status == DINN_OK)
        array->shape = (h5_shape){rank, sizes[0], sizes[1] * sizes[2] * sizes[3]};
}

static size_t rows_in_a_chunk(hid_t set) {
    hsize_t chunk[2] = {1, 1};
    HANDLE creation = H5Dget_create_plist(set);
    if (H5Pget_layout(creation) == H5D_CHUNKED)
        H5Pget_chunk(creation, 2, chunk);
    return chunk[0];
}

// Leaves it open, even if it is rejected.
static h5_array open_with(h5_file *file, const char *name, int rank, hid_t access) {
    TAKE_TURN;
    h5_array array = {H5Dopen2(file->id, name, access), .shape = {rank, 1, 1}, .chunk_rows = 1};
    snprintf(array.name.text, sizeof array.name.text, "%s", name);
    measure(&array, file, array.id);
    return array;
}

h5_array h5_measure(h5_file *file, const char *name, int rank) {
    TAKE_TURN;
    h5_array array = open_with(file, name, rank, H5P_DEFAULT);
    if (file->status == DINN_OK)
        array.chunk_rows = rows_in_a_chunk(array.id);
    h5_close_array(&array);
    return array;
}

// The cache holds the chunks of a row, so that reading in order unpacks each only once.
h5_array h5_open_array(h5_file *file, const char *name, int rank) {
    TAKE_TURN;
    h5_array array = h5_measure(file, name, rank);
    HANDLE list = H5Pcreate(H5P_DATASET_ACCESS);
    double band = (double)array.chunk_rows * (double)(array.shape.columns * array.bytes);
    H5Pset_chunk_cache(list, CACHE_SLOTS, (size_t)fmin(2 * band, MOST_CACHED),
                       H5D_CHUNK_CACHE_W0_DEFAULT);
    if (file->status == DINN_OK)
        array.id = H5Dopen2(file->id, name, list);
    return array;
}

void h5_expect_shape(h5_file *file, const h5_array *array, h5_shape shape) {
    h5_shape found = array->shape;
    if (found.rows != shape.rows || found.columns != shape.columns)
        h5_reject(file, "%s is %zu x %zu, but must be %zu x %zu", array->name.text, found.rows,
                  found.columns, shape.rows, shape.columns);
}

void h5_read_rows(double *values, h5_file *file, const h5_array *array, size_t first, size_t rows) {
    TAKE_TURN;
    if (file->status == DINN_OK && !move_rows(array, first, rows, values, nullptr))
        h5_reject(file, "%s is damaged", array->name.text);
    for (size_t i = 0; array->whole && i < rows * array->shape.columns && file->status == DINN_OK;
         i++) {
        if (fabs(values[i]) >= 0x1p53)
            h5_reject(file, "%s has whole numbers too large for float64 to hold exactly",
                      array->name.text);
    }
}

void h5_read(double *values, h5_file *file, const char *name, h5_shape shape, size_t stride) {
    SCRATCH(scratch);
    h5_array array = open_with(file, name, shape.rank, H5P_DEFAULT);
    h5_expect_shape(file, &array, shape);
    double *dense =
        file->status == DINN_OK && stride > 1 ? dense_copy(file, &scratch, shape) : nullptr;
    h5_read_rows(dense ? dense : values, file, &array, 0, shape.rows);
    for (size_t i = 0; dense && i < shape.rows * shape.columns; i++)
        values[i * stride] = dense[i];
    h5_close_array(&array);
}

void h5_read_within(double *values, h5_file *file, const char *name, h5_shape shape,
                    dinn_interval allowed) {
    h5_read(values, file, name, shape, 1);
    for (size_t i = 0, count = file->status == DINN_OK ? shape.rows * shape.columns : 0; i < count;
         i++) {
        if (!(allowed.lower <= values[i] && values[i] <= allowed.upper)) {
            h5_reject(file, "%s holds %g", name, values[i]);
            return;
        }
    }
}

h5_block h5_read_block(h5_file *file, const char *name) {
    TAKE_TURN;
    HANDLE set = H5Dopen2(file->id, name, H5P_DEFAULT);
    HANDLE space = H5Dget_space(set);
    hsize_t sizes[MOST_AXES];
    int rank = H5Sget_simple_extent_ndims(space);
    h5_array array = {.shape.rank = rank < 1 || rank > MOST_AXES ? 1 : rank};
    snprintf(array.name.text, sizeof array.name.text, "%s", name);
    if (rank > MOST_AXES)
        h5_reject(file, "%s has %d axes, and the most is %d", name, rank, MOST_AXES);
    measure(&array, file, set);
    h5_block block = {rank, .bytes = array.bytes, .whole = array.whole};
    if (file->status != DINN_OK || !(block.values = dense_copy(file, file->memory, array.shape)))
        return (h5_block){0};
    H5Sget_simple_extent_dims(space, sizes, nullptr);
    for (int i = 0; i < rank; i++)
        block.sizes[i] = sizes[i];
    if (H5Dread(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, block.values) < 0)
        h5_reject(file, "%s is damaged", name);
    return block;
}
