// The few things that dinn does with HDF5, by path. The first failure sticks and later calls do
// nothing, so a run of calls needs one check before its results are used. Threads take turns in
// HDF5.
#ifndef DINN_STORE_H5_H
#define DINN_STORE_H5_H

#include <hdf5.h>

#include "base/arena.h"

enum { FORMAT_VERSION = 1 };

typedef struct {
    hid_t id;
    const char *path; // for messages
    arena *memory;    // holds what is read
    dinn_status status;
    struct h5_output *output; // of a file that is being created
} h5_file;

// rank is 0, 1 or 2. Unused sizes are 1.
typedef struct {
    int rank;
    size_t rows, columns;
} h5_shape;

#define H5_SCALAR ((h5_shape){0, 1, 1})
#define H5_VECTOR(count) ((h5_shape){1, count, 1})
#define H5_MATRIX(rows, columns) ((h5_shape){2, rows, columns})

typedef struct {
    char text[64];
} h5_name;

h5_name h5_member(const char *group, const char *name);

// False for anything that cannot be read twice, such as a pipe.
bool h5_is_hdf5(const char *path);

// Both handle `format_version`. Whatever happens, end with h5_close, which returns the status. A
// file that was created takes the place of any old one then, if nothing has failed.
h5_file h5_open(const char *path, arena *memory);
h5_file h5_create(const char *path);
// One that another program wrote, with no version.
h5_file h5_open_foreign(const char *path, arena *memory);
dinn_status h5_close(h5_file *file);
// The size and time of an open file, which differ once it has been written to. Unlike its contents,
// they stay when another file takes its name.
typedef struct {
    int64_t size, seconds, nanoseconds;
} h5_stamp;

h5_stamp h5_stamp_of(const h5_file *file);
// Records a fault of the file, unless one is recorded already.
PRINTF_LIKE(2) void h5_reject(h5_file *file, const char *format, ...);

// A data set that is read or written some rows at a time. End with h5_close_array.
typedef struct {
    hid_t id;
    h5_name name;
    h5_shape shape;
    size_t bytes;      // of a number
    bool whole;        // whether its numbers are integers
    size_t chunk_rows; // how many rows HDF5 reads to get one
} h5_array;

// It must have this rank and some numbers.
h5_array h5_open_array(h5_file *file, const char *name, int rank);
void h5_expect_shape(h5_file *file, const h5_array *array, h5_shape shape);
// Reads numbers that float64 holds exactly.
void h5_read_rows(double *values, h5_file *file, const h5_array *array, size_t first, size_t rows);
// It starts with no rows, and `chunk` is the shape that it is stored in pieces of.
h5_array h5_create_array(h5_file *file, const char *name, hid_t type, h5_shape chunk);
void h5_add_rows(h5_file *file, h5_array *array, const double *values, size_t rows);
// Does nothing to one that is zeroed.
void h5_close_array(h5_array *array);

// Groups on the way to a data set are made as needed. `stride` counts doubles between elements.
void h5_write(h5_file *file, const char *name, hid_t type, h5_shape shape, const double *values,
              size_t stride);
void h5_add_group(h5_file *file, const char *name);
void h5_write_number(h5_file *file, const char *object, const char *name, hid_t type, double value);
void h5_write_texts(h5_file *file, const char *object, const char *name, h5_shape shape,
                    const char *const *texts);
static inline void h5_write_text(h5_file *file, const char *object, const char *name,
                                 const char *text) {
    h5_write_texts(file, object, name, H5_SCALAR, &text);
}

// A whole data set of up to four axes.
typedef struct {
    int rank;
    size_t sizes[4], bytes; // the second, of a stored number
    bool whole;
    double *values;
} h5_block;

h5_block h5_read_block(h5_file *file, const char *name);

bool h5_has(h5_file *file, const char *name);
static inline bool h5_holds_model(h5_file *file) {
    return h5_has(file, "/layers") || h5_has(file, "/process");
}
size_t h5_count_members(h5_file *file, const char *group);
bool h5_has_attribute(h5_file *file, const char *object, const char *name);
// Of a non-empty data set of this rank, which is not left open.
h5_array h5_measure(h5_file *file, const char *name, int rank);
// Reads numbers that float64 holds exactly from a data set of just this shape.
void h5_read(double *values, h5_file *file, const char *name, h5_shape shape, size_t stride);
// The same, of numbers that must lie in a range.
void h5_read_within(double *values, h5_file *file, const char *name, h5_shape shape,
                    dinn_interval allowed);
double h5_read_number(h5_file *file, const char *object, const char *name);
// Exactly `count` texts, or NULL.
const char **h5_read_texts(h5_file *file, const char *object, const char *name, size_t count);
// Whether it has the attribute `kind`, with that text.
bool h5_has_kind(h5_file *file, const char *object, const char *kind);
// A whole number from 0.
size_t h5_read_count(h5_file *file, const char *object, const char *name);
// "" on failure.
const char *h5_read_text(h5_file *file, const char *object, const char *name);

#endif
