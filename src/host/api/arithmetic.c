// Interval arithmetic on arrays in the caller's memory.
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

static tensor operand(tensor_pool *pool, const char *name, dinn_precision precision, size_t rows,
                      size_t columns, const span *values) {
    if (pool->status == DINN_OK && !values)
        pool->status = BAD_INPUT("operand %s is missing", name);
    for (size_t i = 0; values && pool->status == DINN_OK && i < rows * columns; i++) {
        if (!span_is_valid(values[i]))
            pool->status = BAD_INPUT("%s[%zu] = [%g, %g] is not an interval", name, i,
                                     values[i].lower, values[i].upper);
    }
    return pool_intervals(pool, precision, rows, columns, values);
}

static dinn_status hand_back(span *out, tensor_pool *pool, tensor result) {
    dinn_status status = pool_read(pool, out, result);
    pool_free(pool);
    return status;
}

dinn_status dinn_apply(dinn_interval *out, dinn_backend *backend, dinn_operation operation,
                       dinn_precision precision, size_t count, const dinn_interval *a,
                       const dinn_interval *b) {
    LIBRARY_SCOPE;
    if ((size_t)operation >= COUNT_OF(maps))
        return BAD_INPUT("there is no operation %d", (int)operation);
    if (count == 0)
        return DINN_OK;
    // Widening a subnormal end keeps a range enclosed, but would change a measure.
    dinn_backend exact = {&reference_backend};
    if (operation >= DINN_MIDPOINT && backend->normal_only[precision])
        backend = &exact;
    tensor_pool pool = {.backend = backend};
    tensor x = operand(&pool, "a", precision, 1, count, a), y = x;
    if (map_signatures[maps[operation]].inputs == 2)
        y = operand(&pool, "b", precision, 1, count, b);
    if (pool.status == DINN_OK)
        RUN_MAP(backend, maps[operation], {x}, {x, y});
    return hand_back(out, &pool, x);
}

dinn_status dinn_matmul(dinn_interval *out, dinn_backend *backend, dinn_product product,
                        dinn_precision precision, size_t m, size_t k, size_t n,
                        const dinn_interval *a, const dinn_interval *b) {
    LIBRARY_SCOPE;
    if (m == 0 || k == 0 || n == 0)
        return BAD_INPUT("a matrix product needs sizes of at least 1");
    tensor_pool pool = {.backend = backend};
    tensor left = operand(&pool, "a", precision, m, k, a);
    tensor right = operand(&pool, "b", precision, k, n, b);
    tensor result = pool_matrix(&pool, precision, FORM_ENDS, m, n);
    if (pool.status == DINN_OK)
        RUN_PRODUCT(backend, result, left, right, .kind = product);
    return hand_back(out, &pool, result);
}
