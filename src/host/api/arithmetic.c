// Interval arithmetic on tensors, and on arrays in the caller's memory.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "backend/pool.h"
#include "interval/scope.h"
#include "interval/span.h"

static const map_id maps[] = {
    [DINN_ADD] = MAP_ADD,         [DINN_SUB] = MAP_SUB,           [DINN_MUL] = MAP_MUL,
    [DINN_DIV] = MAP_DIV,         [DINN_MIN] = MAP_MIN,           [DINN_MAX] = MAP_MAX,
    [DINN_SQUARE] = MAP_SQUARE,   [DINN_SQRT] = MAP_SQRT,         [DINN_ABS] = MAP_ABS,
    [DINN_EXP] = MAP_EXP,         [DINN_LOG] = MAP_LOG,           [DINN_TANH] = MAP_TANH,
    [DINN_SIGMOID] = MAP_SIGMOID, [DINN_MIDPOINT] = MAP_MIDPOINT, [DINN_RADIUS] = MAP_RADIUS,
    [DINN_WIDTH] = MAP_WIDTH,     [DINN_BETA] = MAP_BETA};

struct dinn_tensor {
    tensor_pool pool; // copies go through others, since a failure sticks
    tensor view;
};

static void release(dinn_tensor *t) { pool_free(&t->pool); }

#define OWN_TENSOR(name) [[gnu::cleanup(release)]] dinn_tensor name = {0}

static dinn_status take(dinn_tensor *t, dinn_backend *backend, dinn_precision precision,
                        dinn_shape shape) {
    if ((unsigned)precision > DINN_FLOAT64)
        return BAD_INPUT("there is no precision %d", (int)precision);
    if (!shape.batches || !shape.rows || !shape.columns || shape.rows > SIZE_MAX / shape.batches)
        return BAD_INPUT("a tensor needs sizes of at least 1, whose product fits in memory");
    t->pool.backend = backend;
    t->view =
        pool_matrix(&t->pool, precision, FORM_ENDS, shape.batches * shape.rows, shape.columns);
    t->view.shape[BATCH] = shape.batches;
    t->view.shape[ROW] = shape.rows;
    t->view.stride[BATCH] = shape.rows * shape.columns;
    return t->pool.status;
}

static dinn_status check_values(const char *name, const span *values, size_t count) {
    if (!values)
        return BAD_INPUT("operand %s is missing", name);
    for (size_t i = 0; i < count; i++) {
        if (!span_is_valid(values[i]))
            return BAD_INPUT("%s[%zu] = [%g, %g] is not an interval", name, i, values[i].lower,
                             values[i].upper);
    }
    return DINN_OK;
}

static dinn_status fill(const dinn_tensor *t, const char *name, const span *values) {
    TRY(check_values(name, values, tensor_count(t->view)));
    return pool_write(&(tensor_pool){t->pool.backend}, t->view, values);
}

static dinn_status hand_back(span *values, const dinn_tensor *t) {
    return pool_read(&(tensor_pool){t->pool.backend}, values, t->view);
}

dinn_status dinn_tensor_create(dinn_tensor **t, dinn_backend *backend, dinn_precision precision,
                               dinn_shape shape, const dinn_interval *values) {
    LIBRARY_SCOPE;
    dinn_tensor *made;
    KEEP(made, calloc(1, sizeof *made));
    dinn_status status = take(made, backend, precision, shape);
    if (status == DINN_OK && values)
        status = fill(made, "values", values);
    if (status == DINN_OK)
        *t = made;
    else
        dinn_tensor_free(made);
    return status;
}

dinn_status dinn_tensor_write(dinn_tensor *t, const dinn_interval *values) {
    LIBRARY_SCOPE;
    return fill(t, "values", values);
}

dinn_status dinn_tensor_read(dinn_interval *values, const dinn_tensor *t) {
    LIBRARY_SCOPE;
    return hand_back(values, t);
}

dinn_shape dinn_tensor_shape(const dinn_tensor *t) {
    return (dinn_shape){t->view.shape[BATCH], t->view.shape[ROW], t->view.shape[COLUMN]};
}

void dinn_tensor_transpose(dinn_tensor *t) { t->view = tensor_transposed(t->view); }

void dinn_tensor_free(dinn_tensor *t) {
    if (t)
        release(t);
    free(t);
}

// The operand as a view of that shape. Only the first `repeating` axes may be repeated.
static dinn_status fit(tensor *view, const char *name, const dinn_tensor *t, const dinn_tensor *out,
                       const size_t shape[AXES], int repeating) {
    if (!t)
        return BAD_INPUT("operand %s is missing", name);
    if (t->pool.backend != out->pool.backend || t->view.precision != out->view.precision)
        return BAD_INPUT("%s has another backend or precision than the result", name);
    tensor like = *view = t->view;
    memcpy(like.shape, shape, (size_t)repeating * sizeof *shape);
    *view = tensor_broadcast(*view, like);
    if (memcmp(view->shape, shape, sizeof view->shape) == 0)
        return DINN_OK;
    const size_t *own = t->view.shape;
    return BAD_INPUT("%s is %zu x %zu x %zu, where %zu x %zu x %zu is needed", name, own[BATCH],
                     own[ROW], own[COLUMN], shape[BATCH], shape[ROW], shape[COLUMN]);
}

// Widening a subnormal end keeps a range enclosed, but would change a measure.
static bool needs_reference(const dinn_backend *backend, dinn_operation operation,
                            dinn_precision precision) {
    return operation >= DINN_MIDPOINT && precision <= DINN_FLOAT64 &&
           backend->normal_only[precision];
}

static dinn_status check_operation(dinn_operation operation) {
    return (size_t)operation < COUNT_OF(maps)
               ? DINN_OK
               : BAD_INPUT("there is no operation %d", (int)operation);
}

dinn_status dinn_apply(dinn_interval *out, dinn_backend *backend, dinn_operation operation,
                       dinn_precision precision, size_t count, const dinn_interval *a,
                       const dinn_interval *b) {
    LIBRARY_SCOPE;
    TRY(check_operation(operation));
    if (count == 0)
        return DINN_OK;
    dinn_backend exact = {&reference_backend};
    if (needs_reference(backend, operation, precision))
        backend = &exact;
    OWN_TENSOR(x);
    OWN_TENSOR(y);
    TRY(take(&x, backend, precision, (dinn_shape){1, 1, count}));
    TRY(fill(&x, "a", a));
    if (map_signatures[maps[operation]].inputs == 2) {
        TRY(take(&y, backend, precision, (dinn_shape){1, 1, count}));
        TRY(fill(&y, "b", b));
    }
    RUN_MAP(backend, maps[operation], {x.view}, {x.view, y.view});
    return hand_back(out, &x);
}

static dinn_status measure_on_host(const dinn_tensor *out, dinn_operation operation, tensor x) {
    SCRATCH(memory);
    tensor_pool pool = {out->pool.backend};
    span *values;
    TAKE(&memory, values, tensor_count(x));
    TRY(pool_read(&pool, values, x));
    TRY(dinn_apply(values, pool.backend, operation, x.precision, tensor_count(x), values, nullptr));
    return pool_write(&pool, out->view, values);
}

dinn_status dinn_tensor_apply(dinn_tensor *out, dinn_operation operation, const dinn_tensor *a,
                              const dinn_tensor *b) {
    LIBRARY_SCOPE;
    tensor x, y = {0};
    TRY(check_operation(operation));
    TRY(fit(&x, "a", a, out, out->view.shape, AXES));
    if (map_signatures[maps[operation]].inputs == 2)
        TRY(fit(&y, "b", b, out, out->view.shape, AXES));
    if (needs_reference(out->pool.backend, operation, x.precision))
        return measure_on_host(out, operation, x);
    RUN_MAP(out->pool.backend, maps[operation], {out->view}, {x, y});
    return DINN_OK;
}

dinn_status dinn_tensor_matmul(dinn_tensor *out, dinn_product product, const dinn_tensor *a,
                               const dinn_tensor *b) {
    LIBRARY_SCOPE;
    const size_t *shape = out->view.shape;
    size_t terms = a ? a->view.shape[COLUMN] : 0;
    tensor left, right;
    if ((unsigned)product > DINN_PRODUCT_EXACT)
        return BAD_INPUT("there is no product %d", (int)product);
    if (out == a || out == b)
        return BAD_INPUT("a product cannot take the place of one of its factors");
    TRY(fit(&left, "a", a, out, (size_t[]){shape[BATCH], shape[ROW], terms}, 1));
    TRY(fit(&right, "b", b, out, (size_t[]){shape[BATCH], terms, shape[COLUMN]}, 1));
    RUN_PRODUCT(out->pool.backend, out->view, left, right, .kind = product);
    return DINN_OK;
}

// A backend on the host reads float64 where it is.
static dinn_status take_factor(dinn_tensor *t, const char *name, dinn_backend *backend,
                               dinn_precision precision, dinn_shape shape, const span *values) {
    if (!backend->ops->on_host || precision != DINN_FLOAT64) {
        TRY(take(t, backend, precision, shape));
        return fill(t, name, values);
    }
    if (shape.rows > SIZE_MAX / sizeof *values / shape.columns)
        return BAD_INPUT("%s is too large to fit in memory", name);
    t->pool.backend = backend;
    t->view = tensor_of_intervals((device_buffer *)values,
                                  tensor_matrix(t->view, 0, shape.rows, shape.columns));
    return check_values(name, values, tensor_count(t->view));
}

dinn_status dinn_matmul(dinn_interval *out, dinn_backend *backend, dinn_product product,
                        dinn_precision precision, size_t m, size_t k, size_t n,
                        const dinn_interval *a, const dinn_interval *b) {
    LIBRARY_SCOPE;
    if (m == 0 || k == 0 || n == 0)
        return BAD_INPUT("a matrix product needs sizes of at least 1");
    OWN_TENSOR(left);
    OWN_TENSOR(right);
    OWN_TENSOR(result);
    TRY(take_factor(&left, "a", backend, precision, (dinn_shape){1, m, k}, a));
    TRY(take_factor(&right, "b", backend, precision, (dinn_shape){1, k, n}, b));
    TRY(take(&result, backend, precision, (dinn_shape){1, m, n}));
    TRY(dinn_tensor_matmul(&result, product, &left, &right));
    return hand_back(out, &result);
}
