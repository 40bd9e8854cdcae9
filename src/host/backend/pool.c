#include "backend/pool.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/util.h"
#include "interval/span.h"

// Planes start on a cache line. Balls move in pieces, to need little memory on the way.
enum { PLANE_ALIGNMENT = 16, BALLS_PER_PIECE = 1 << 14 };

struct pool_entry {
    struct pool_entry *previous;
    device_buffer *buffer;
    recording *recorded; // in place of a buffer
};

tensor pool_matrix(tensor_pool *pool, dinn_precision precision, tensor_form form, size_t rows,
                   size_t columns) {
    tensor t = tensor_matrix((tensor){.precision = precision, .form = form}, 0, rows, columns);
    if (pool->status != DINN_OK)
        return t;
    size_t plane = round_up(rows * columns + 1, PLANE_ALIGNMENT);
    t.plane = form == FORM_REAL ? 0 : plane;
    double bytes = (double)rows * (double)columns * (double)(tensor_planes(t) * sizeof(double));
    struct pool_entry *entry = arena_take(&pool->host, 1, sizeof *entry);
    if (entry && bytes < (double)PTRDIFF_MAX) {
        size_t size = plane * tensor_planes(t) * precision_bytes(precision);
        t.buffer = pool->backend->ops->allocate(pool->backend, size);
    }
    if (t.buffer) {
        *entry = (struct pool_entry){pool->last, t.buffer};
        pool->last = entry;
    } else {
        // A device that has failed gives no memory either.
        pool->status = pool->backend->ops->finish(pool->backend);
        if (pool->status == DINN_OK)
            pool->status = FAIL(DINN_FAILED, "out of memory for a %zu x %zu matrix", rows, columns);
    }
    return t;
}

tensor pool_intervals(tensor_pool *pool, dinn_precision precision, size_t rows, size_t columns,
                      const dinn_interval *values) {
    tensor t = pool_matrix(pool, precision, FORM_ENDS, rows, columns);
    pool_write(pool, t, values);
    return t;
}

pool_routine pool_record(tensor_pool *pool, routine calls) {
    dinn_backend *backend = pool->backend;
    pool_routine kept = {calls};
    if (pool->status != DINN_OK || !backend->ops->record)
        return kept;
    struct pool_entry *entry = arena_take(&pool->host, 1, sizeof *entry);
    if (entry)
        kept.recorded = backend->ops->record(backend, calls);
    if (kept.recorded) {
        *entry = (struct pool_entry){pool->last, .recorded = kept.recorded};
        pool->last = entry;
    }
    pool->status = entry ? backend->ops->finish(backend) : OUT_OF_MEMORY();
    return kept;
}

void pool_replay(const tensor_pool *pool, const pool_routine *kept) {
    if (kept->recorded)
        pool->backend->ops->replay(pool->backend, kept->recorded);
    else
        kept->calls.run(kept->calls.context);
}

void pool_free(tensor_pool *pool) {
    for (struct pool_entry *entry = pool->last; entry; entry = entry->previous) {
        if (entry->recorded)
            pool->backend->ops->forget(pool->backend, entry->recorded);
        else
            pool->backend->ops->release(pool->backend, entry->buffer);
    }
    pool->last = nullptr;
    arena_free(&pool->host);
}

tensor tensor_of_intervals(device_buffer *buffer, tensor like) {
    tensor t = {buffer, .plane = 1, .precision = DINN_FLOAT64, .form = FORM_ENDS};
    size_t stride = 2;
    for (int axis = COLUMN; axis >= BATCH; axis--) {
        t.shape[axis] = like.shape[axis];
        t.stride[axis] = stride;
        stride *= like.shape[axis];
    }
    return t;
}

// A backend on the host takes `own` for it, unless that is NULL.
static tensor staging(tensor_pool *scratch, tensor like, const dinn_interval *own) {
    return tensor_of_intervals(
        own && scratch->backend->ops->on_host
            ? (device_buffer *)own
            : pool_matrix(scratch, DINN_FLOAT64, FORM_REAL, tensor_count(like), 2).buffer,
        like);
}

static tensor_pool scratch_for(const tensor_pool *pool) {
    return (tensor_pool){.backend = pool->backend, .status = pool->status};
}

static dinn_status settle(tensor_pool *pool, tensor_pool *scratch) {
    pool->status = scratch->status;
    if (pool->status == DINN_OK)
        pool->status = pool->backend->ops->finish(pool->backend);
    if (pool->status == DINN_OK)
        pool->status = backend_check_cancel(pool->backend);
    pool_free(scratch);
    return pool->status;
}

static tensor with_form(tensor t, tensor_form form) {
    t.form = form;
    return t;
}

void tensor_take_ends(dinn_backend *backend, tensor to, tensor ends) {
    if (to.form == FORM_REAL) {
        RUN_MAP(backend, MAP_COPY, {with_form(ends, FORM_BALL)}, {ends});
        backend->ops->convert(backend, to, tensor_plane(ends, 0));
    } else {
        backend->ops->convert(backend, with_form(to, FORM_ENDS), ends);
        if (to.form == FORM_BALL)
            RUN_MAP(backend, MAP_COPY, {to}, {with_form(to, FORM_ENDS)});
    }
}

dinn_status pool_write(tensor_pool *pool, tensor to, const dinn_interval *from) {
    dinn_backend *backend = pool->backend;
    tensor_pool scratch = scratch_for(pool);
    tensor ends =
        staging(&scratch, to, to.form == FORM_REAL ? nullptr : from); // see tensor_take_ends
    if (scratch.status == DINN_OK) {
        if (scratch.last)
            backend->ops->upload(backend, ends.buffer, from, tensor_count(to) * sizeof *from);
        tensor_take_ends(backend, to, ends);
    }
    return settle(pool, &scratch);
}

dinn_status pool_read(tensor_pool *pool, dinn_interval *to, tensor from) {
    dinn_backend *backend = pool->backend;
    tensor_pool scratch = scratch_for(pool);
    tensor ends = staging(&scratch, from, to);
    if (scratch.status == DINN_OK) {
        // A real tensor's `plane` is 0, so it reads as endpoints that are equal.
        tensor_form form = from.form == FORM_BALL ? FORM_BALL : FORM_ENDS;
        backend->ops->convert(backend, with_form(ends, form), with_form(from, form));
        if (form == FORM_BALL)
            RUN_MAP(backend, MAP_COPY, {ends}, {with_form(ends, FORM_BALL)});
        if (scratch.last)
            backend->ops->download(backend, to, ends.buffer, tensor_count(from) * sizeof *to);
    }
    return settle(pool, &scratch);
}

// One of `to` and `from` is NULL.
static dinn_status move_numbers(tensor_pool *pool, tensor row, double *to, const double *from) {
    dinn_backend *backend = pool->backend;
    tensor_pool scratch = scratch_for(pool);
    size_t count = row.shape[COLUMN];
    tensor wide =
        pool_matrix(&scratch, DINN_FLOAT64, FORM_REAL, 1, size_min(count, BALLS_PER_PIECE));
    for (size_t first = 0; first < count && scratch.status == DINN_OK; first += BALLS_PER_PIECE) {
        size_t n = size_min(BALLS_PER_PIECE, count - first);
        tensor piece = tensor_slice(row, COLUMN, first, n), staged = tensor_matrix(wide, 0, 1, n);
        if (from)
            backend->ops->upload(backend, wide.buffer, from + first, n * sizeof *from);
        backend->ops->convert(backend, from ? piece : staged, from ? staged : piece);
        if (to)
            backend->ops->download(backend, to + first, wide.buffer, n * sizeof *to);
    }
    return settle(pool, &scratch);
}

dinn_status pool_write_numbers(tensor_pool *pool, tensor to, const double *from) {
    return move_numbers(pool, to, nullptr, from);
}

dinn_status pool_read_numbers(tensor_pool *pool, double *to, tensor from) {
    return move_numbers(pool, from, to, nullptr);
}

// Two float64 rows in buffers of their own, which is what uploads and downloads address.
typedef struct {
    tensor planes[2], balls;
} ball_staging;

static ball_staging stage_balls(tensor_pool *scratch, dinn_precision precision, tensor moved) {
    size_t most = size_min(tensor_count(moved), BALLS_PER_PIECE);
    ball_staging s = {.balls = pool_matrix(scratch, precision, FORM_BALL, 1, most)};
    for (size_t p = 0; p < 2; p++)
        s.planes[p] = pool_matrix(scratch, DINN_FLOAT64, FORM_REAL, 1, most);
    return s;
}

dinn_status pool_write_balls(tensor_pool *pool, tensor to, const double *from) {
    dinn_backend *backend = pool->backend;
    tensor_pool scratch = scratch_for(pool);
    ball_staging s = stage_balls(&scratch, DINN_FLOAT64, to);
    size_t count = tensor_count(to);
    for (size_t first = 0; first < count && scratch.status == DINN_OK; first += BALLS_PER_PIECE) {
        size_t n = size_min(BALLS_PER_PIECE, count - first);
        tensor balls = tensor_matrix(s.balls, 0, 1, n);
        for (size_t p = 0; p < tensor_planes(to); p++) {
            backend->ops->upload(backend, s.planes[p].buffer, from + p * count + first,
                                 n * sizeof *from);
            backend->ops->convert(backend, tensor_plane(balls, p),
                                  tensor_matrix(s.planes[p], 0, 1, n));
        }
        tensor source = to.form == FORM_REAL ? tensor_plane(balls, 0) : with_form(balls, FORM_ENDS);
        if (to.form != FORM_REAL)
            RUN_MAP(backend, MAP_COPY, {source}, {balls});
        backend->ops->convert(backend, tensor_matrix(to, first, 1, n), source);
    }
    return settle(pool, &scratch);
}

dinn_status pool_read_balls(tensor_pool *pool, double *to, tensor from) {
    dinn_backend *backend = pool->backend;
    tensor_pool scratch = scratch_for(pool);
    ball_staging s = stage_balls(&scratch, from.precision, from);
    size_t count = tensor_count(from);
    for (size_t first = 0; first < count && scratch.status == DINN_OK; first += BALLS_PER_PIECE) {
        size_t n = size_min(BALLS_PER_PIECE, count - first);
        tensor balls = tensor_matrix(s.balls, 0, 1, n), piece = tensor_matrix(from, first, 1, n);
        RUN_MAP(backend, from.form == FORM_REAL ? MAP_FROM_REAL : MAP_COPY, {balls}, {piece});
        for (size_t p = 0; p < 2; p++) {
            backend->ops->convert(backend, tensor_matrix(s.planes[p], 0, 1, n),
                                  tensor_plane(balls, p));
            backend->ops->download(backend, to + p * count + first, s.planes[p].buffer,
                                   n * sizeof *to);
        }
    }
    return settle(pool, &scratch);
}
