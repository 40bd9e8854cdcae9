#include "model/scaler.h"

#include "base/util.h"
#include "interval/span.h"

// At a time, so that the float64 copies on the way stay small.
enum { FILLED_INTERVALS = 1 << 14 };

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
    number_format f = rounding ? *rounding : (number_format){.largest = INFINITY};
    s->rounding = pool_intervals(
        pool, DINN_FLOAT64, 1, 3,
        (span[]){span_point(f.roundoff), span_point(f.normal), span_point(f.largest)});
    TRY(pool->status);
    RUN_MAP(s->backend, MAP_LOOSEN, {both}, {both}, s->rounding);
    RUN_MAP(s->backend, MAP_SIZE_LIMIT, {both}, {both}, tensor_matrix(s->rounding, 2, 1, 1));
    return DINN_OK;
}

static void apply(const scaler *s, map_id id, tensor x) {
    RUN_MAP(s->backend, id, {x}, {x, tensor_broadcast(s->shift, x), tensor_broadcast(s->scale, x)},
            s->rounding);
}

void scaler_to_network(const scaler *s, tensor x) { apply(s, MAP_TO_NETWORK, x); }
void scaler_from_network(const scaler *s, tensor y) { apply(s, MAP_FROM_NETWORK, y); }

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
    TRY(upload_scaled(&x, &pool, values, to.shape[ROW], columns, nullptr, scaler_to_network));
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
