#include "train/resume/carry.h"

#include <math.h>

static void carry(carrier *c, const char *name, hid_t type, h5_shape shape, double *values) {
    h5_name member = h5_member("/checkpoint", name);
    if (c->saving)
        h5_write(c->file, member.text, type, shape, values, 1);
    else
        h5_read(values, c->file, member.text, shape, 1);
}

void carry_numbers(carrier *c, const char *name, double *values, size_t count) {
    if (count)
        carry(c, name, H5T_IEEE_F64LE, H5_VECTOR(count), values);
}

void carry_count(carrier *c, const char *name, size_t *count, size_t most) {
    double value = (double)*count;
    carry(c, name, H5T_STD_I64LE, H5_VECTOR(1), &value);
    if (0 <= value && value <= (double)most && value == floor(value))
        *count = (size_t)value;
    else
        h5_reject(c->file, "/checkpoint/%s is %g, which does not fit this run", name, value);
}

static dinn_status carry_planes(carrier *c, const char *name, tensor_pool *pool, tensor t,
                                arena *scratch) {
    size_t count = tensor_count(t), planes = tensor_planes(t);
    double *values;
    TAKE(scratch, values, planes * count);
    for (size_t p = 0; c->saving && p < planes; p++)
        TRY(pool_read_numbers(pool, values + p * count, tensor_plane(t, p)));
    carry(c, name, t.precision == DINN_FLOAT32 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE,
          H5_MATRIX(planes, count), values);
    TRY(c->file->status);
    for (size_t p = 0; !c->saving && p < planes; p++)
        TRY(pool_write_numbers(pool, tensor_plane(t, p), values + p * count));
    return DINN_OK;
}

void carry_tensor(carrier *c, const char *name, tensor_pool *pool, tensor t) {
    arena scratch = {0};
    if (t.buffer && c->file->status == DINN_OK)
        c->file->status = carry_planes(c, name, pool, t, &scratch);
    arena_free(&scratch);
}
