#include "exchange/onnx_values.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "exchange/exchange.h"

dinn_status value_add_axis(onnx_value *v, double size) {
    v->count = v->rank ? v->count : 1;
    if (v->rank == MOST_RANK || !(size >= 1) || size != floor(size) ||
        size * (double)v->count > MOST_ELEMENTS)
        return BAD_INPUT("a shape is empty or too large, or has over %d axes", MOST_RANK);
    v->dims[v->rank++] = (size_t)size;
    v->count *= (size_t)size;
    return DINN_OK;
}

static const char *external(const Onnx__Tensor *t, const char *key) {
    for (size_t i = 0; i < t->n_external_data; i++) {
        if (strcmp(t->external_data[i]->key, key) == 0)
            return t->external_data[i]->value;
    }
    return "";
}

// ONNX allows only a path below the model's folder.
static dinn_status read_external(ProtobufCBinaryData *raw, arena *memory, const Onnx__Tensor *t,
                                 const char *model, size_t bytes) {
    const char *location = external(t, "location"), *slash = strrchr(model, '/'), *path;
    if (*location == '/' || starts_with(location, "../") || strstr(location, "/../"))
        return BAD_INPUT("its data is in %s, outside the model's folder", location);
    KEEP(path,
         arena_print(memory, "%.*s%s", slash ? (int)(slash + 1 - model) : 0, model, location));
    TAKE(memory, raw->data, bytes);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return BAD_INPUT("its data is in %s: %s", path, strerror(errno));
    raw->len = fseeko(file, strtoll(external(t, "offset"), nullptr, 10), SEEK_SET) == 0
                   ? fread(raw->data, 1, bytes, file)
                   : 0;
    fclose(file);
    return DINN_OK;
}

// ONNX's raw data is little-endian, as are the processors that dinn runs on.
static double number_at(const uint8_t *bytes, int type, size_t size) {
    union {
        float single;
        double twice;
        int32_t narrow;
        int64_t wide;
    } x = {.wide = 0};
    memcpy(&x, bytes, size);
    return type == ONNX_FLOAT    ? x.single
           : type == ONNX_DOUBLE ? x.twice
           : type == ONNX_INT64  ? (double)x.wide
                                 : x.narrow;
}

dinn_status value_of_tensor(onnx_value *v, arena *memory, const Onnx__Tensor *t, const char *path) {
    SCRATCH(scratch);
    int type = t->data_type;
    if (type != ONNX_FLOAT && type != ONNX_DOUBLE && type != ONNX_INT64 && type != ONNX_INT32 &&
        type != ONNX_BOOL)
        return BAD_INPUT(
            "its numbers are of ONNX's type %d, and dinn reads float32, float64 and whole ones",
            type);
    *v = (onnx_value){.count = 1};
    if (t->n_dims == 1 && t->dims[0] == 0) // such as a scalar's shape
        *v = (onnx_value){1};
    for (size_t i = 0; i < t->n_dims && v->count; i++)
        TRY(value_add_axis(v, (double)t->dims[i]));
    bool is_raw = t->has_raw_data || t->n_external_data;
    size_t size = type == ONNX_DOUBLE || type == ONNX_INT64 ? 8
                  : type == ONNX_BOOL && is_raw             ? 1
                                                            : 4;
    ProtobufCBinaryData raw =
        is_raw ? t->raw_data
        : type == ONNX_FLOAT
            ? (ProtobufCBinaryData){size * t->n_float_data, (uint8_t *)t->float_data}
        : type == ONNX_DOUBLE
            ? (ProtobufCBinaryData){size * t->n_double_data, (uint8_t *)t->double_data}
        : type == ONNX_INT64
            ? (ProtobufCBinaryData){size * t->n_int64_data, (uint8_t *)t->int64_data}
            : (ProtobufCBinaryData){size * t->n_int32_data, (uint8_t *)t->int32_data};
    if (t->n_external_data)
        TRY(read_external(&raw, &scratch, t, path, size * v->count));
    if (raw.len != size * v->count)
        return BAD_INPUT("it has %zu bytes, where its shape needs %zu", raw.len, size * v->count);
    double *numbers;
    TAKE(memory, numbers, v->count);
    for (size_t i = 0; i < v->count; i++) {
        if (!isfinite(numbers[i] = number_at(raw.data + i * size, type, size)))
            return BAD_INPUT("it holds %g", numbers[i]);
    }
    v->numbers = numbers;
    return DINN_OK;
}

dinn_status value_spread(const double **numbers, arena *memory, onnx_value constant,
                         onnx_value like, size_t count) {
    size_t strides[MOST_RANK] = {0}; // by axis of `like`, from the last
    double *spread;
    for (size_t back = 0, stride = 1; back < constant.rank; back++) {
        size_t size = constant.dims[constant.rank - 1 - back];
        if (size != 1 && (back >= like.rank || size != like.dims[like.rank - 1 - back]))
            return BAD_INPUT("its constant has a shape that does not fit the row");
        strides[back] = size == 1 ? 0 : stride;
        stride *= size;
    }
    TAKE(memory, spread, count);
    for (size_t i = 0, place = 0; i < like.count; i++) {
        size_t at = 0;
        for (size_t back = 0, rest = i; back < like.rank; rest /= like.dims[like.rank - 1 - back++])
            at += rest % like.dims[like.rank - 1 - back] * strides[back];
        if (i >= count && spread[place] != constant.numbers[at])
            return BAD_INPUT("its constant is not the same for every row");
        spread[place] = constant.numbers[at];
        place = place + 1 < count ? place + 1 : 0;
    }
    *numbers = spread;
    return DINN_OK;
}

const Onnx__Attribute *node_attribute(const Onnx__Node *node, const char *name) {
    for (size_t i = 0; i < node->n_attribute; i++) {
        if (strcmp(node->attribute[i]->name, name) == 0)
            return node->attribute[i];
    }
    return nullptr;
}

double node_number(const Onnx__Node *node, const char *name, double otherwise) {
    const Onnx__Attribute *a = node_attribute(node, name);
    return !a ? otherwise : a->has_f ? a->f : (double)a->i;
}
