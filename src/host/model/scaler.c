#include "model/scaler.h"

#include "base/util.h"
#include "interval/span.h"

// At a time, so that the float64 copies on the way stay small.
enum { FILLED_INTERVALS = 1 << 14 };

static void round_once(const scaler *s, tensor x) {
    if (!s->rounding.buffer)
        return;
    RUN_MAP(s->backend, MAP_LOOSEN, {x}, {x}, s->rounding);
    RUN_MAP(s->backend, MAP_SIZE_LIMIT, {x}, {x}, tensor_matrix(s->rounding, 2, 1, 1));
}

dinn_status scaler_open(scaler *s, tensor_pool *pool, const scaling *columns,
                        const number_format *rounding) {
    size_t count = columns->count;
    span *values;
    TAKE(&pool->host, values, 2 * count);
    for (size_t i = 0; i < count; i++) {
        values[i] = span_point(columns->shift[i]);
        values[count + i] = span_point(columns->scale[i]);
    }
    tensor both = pool_intervals(pool, DINN_FLOAT64, 2, count, values);
    *s = (scaler){.backend = pool->backend,
                  .shift = tensor_slice(both, ROW, 0, 1),
                  .scale = tensor_slice(both, ROW, 1, 1)};
    if (rounding)
        s->rounding =
            pool_intervals(pool, DINN_FLOAT64, 1, 3,
                           (span[]){span_point(rounding->roundoff), span_point(rounding->normal),
                                    span_point(rounding->largest)});
    TRY(pool->status);
    round_once(s, both);
    return DINN_OK;
}

static void apply(const scaler *s, map_id id, tensor x, tensor by) {
    RUN_MAP(s->backend, id, {x}, {x, tensor_broadcast(by, x)});
    round_once(s, x);
}

void scaler_to_network(const scaler *s, tensor x) {
    round_once(s, x);
    apply(s, MAP_SUB, x, s->shift);
    apply(s, MAP_DIV, x, s->scale);
}

void scaler_from_network(const scaler *s, tensor y) {
    apply(s, MAP_MUL, y, s->scale);
    apply(s, MAP_ADD, y, s->shift);
}

static dinn_status upload_scaled(tensor *x, tensor_pool *pool, const span *values, size_t rows,
                                 const scaling *columns, const number_format *rounding,
                                 void (*direction)(const scaler *s, tensor x)) {
    scaler s;
    *x = pool_intervals(pool, DINN_FLOAT64, rows, columns->count, values);
    TRY(scaler_open(&s, pool, columns, rounding));
    direction(&s, *x);
    return DINN_OK;
}

dinn_status scale_rows(span *values, size_t rows, dinn_backend *backend, const scaling *columns,
                       const number_format *rounding,
                       void (*direction)(const scaler *s, tensor x)) {
    SCRATCH_POOL(pool, backend);
    tensor x;
    TRY(upload_scaled(&x, &pool, values, rows, columns, rounding, direction));
    return pool_read(&pool, values, x);
}

static dinn_status fill_piece(tensor to, dinn_backend *backend, const scaling *columns,
                              const span *values) {
    SCRATCH_POOL(pool, backend);
    tensor x;
    TRY(upload_scaled(&x, &pool, values, to.shape[ROW], columns, NULL, scaler_to_network));
    tensor_take_ends(backend, to, x);
    return backend->ops->finish(backend);
}

dinn_status fill_scaled(tensor to, dinn_backend *backend, const scaling *columns,
                        const span *values) {
    size_t rows = to.shape[ROW], most = divide_up(FILLED_INTERVALS, columns->count);
    for (size_t first = 0; first < rows; first += most)
        TRY(fill_piece(tensor_slice(to, ROW, first, size_min(most, rows - first)), backend, columns,
                       values + first * columns->count));
    return DINN_OK;
}
