#include <math.h>
#include <string.h>

#include "store/h5_calls.h"

static void write_attribute(h5_file *file, const char *object, const char *name, hid_t stored,
                            hid_t held, h5_shape shape, const void *values) {
    if (file->status != DINN_OK)
        return;
    HANDLE space = h5_space(shape);
    HANDLE owner = H5Oopen(file->id, object, H5P_DEFAULT);
    HANDLE attribute = H5Acreate2(owner, name, stored, space, H5P_DEFAULT, H5P_DEFAULT);
    h5_check_written(file, H5Awrite(attribute, held, values) >= 0);
}

void h5_write_number(h5_file *file, const char *object, const char *name, hid_t type,
                     double value) {
    TAKE_TURN;
    write_attribute(file, object, name, type, H5T_NATIVE_DOUBLE, H5_SCALAR, &value);
}

void h5_write_texts(h5_file *file, const char *object, const char *name, h5_shape shape,
                    const char *const *texts) {
    TAKE_TURN;
    HANDLE type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    write_attribute(file, object, name, type, type, shape, texts);
}

bool h5_has_attribute(h5_file *file, const char *object, const char *name) {
    TAKE_TURN;
    htri_t found =
        file->status == DINN_OK ? H5Aexists_by_name(file->id, object, name, H5P_DEFAULT) : 0;
    if (found < 0)
        h5_reject(file, "%s is missing or damaged", object);
    return found > 0;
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
    TAKE_TURN;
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
    TAKE_TURN;
    const char **texts = nullptr;
    HANDLE attribute = open_attribute(file, object, name, count);
    HANDLE type = H5Aget_type(attribute);
    if (H5Tget_class(type) != H5T_STRING)
        h5_reject(file, "attribute %s of %s must be text", name, object);
    if (file->status == DINN_OK)
        file->status = copy_texts(&texts, file, attribute, type, count);
    return file->status == DINN_OK ? texts : nullptr;
}

const char *h5_read_text(h5_file *file, const char *object, const char *name) {
    const char **texts = h5_read_texts(file, object, name, 1);
    return texts ? texts[0] : "";
}

size_t h5_read_count(h5_file *file, const char *object, const char *name) {
    double count = h5_read_number(file, object, name);
    if (0 <= count && count <= 1e15)
        return (size_t)count;
    h5_reject(file, "%s: %s is %g", object, name, count);
    return 0;
}

bool h5_has_kind(h5_file *file, const char *object, const char *kind) {
    return h5_has_attribute(file, object, "kind") &&
           strcmp(h5_read_text(file, object, "kind"), kind) == 0;
}
