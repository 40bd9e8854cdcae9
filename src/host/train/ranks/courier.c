// Numbers travel as bytes, so no arithmetic but the backend's ever touches them.
#include "train/ranks/courier.h"

#include "base/util.h"

static size_t bytes_of(tensor t) {
    return (t.plane + tensor_count(t)) * precision_bytes(t.precision);
}

dinn_status courier_open(courier *c, tensor_pool *pool, const dinn_team *team, tensor like) {
    *c = (courier){team, pool};
    if (team_size(team) == 1)
        return DINN_OK;
    c->inbox = pool_matrix(pool, like.precision, like.form, team_size(team) - 1,
                           divide_up(tensor_count(like), team_size(team)));
    if (!pool->backend->ops->on_host) {
        TAKE(&pool->host, c->mirrors[0],
             bytes_of(like) + 2 * (team_size(team) + CACHE_LINE) * sizeof(double));
        TAKE(&pool->host, c->mirrors[1], bytes_of(c->inbox));
    }
    return pool->status;
}

static void wait_for_device(const courier *c) {
    if (c->pool->status == DINN_OK)
        c->pool->status = c->pool->backend->ops->finish(c->pool->backend);
}

static char *on_host(const courier *c, tensor row) {
    dinn_backend *backend = c->pool->backend;
    if (c->mirrors[0])
        backend->ops->download(backend, c->mirrors[0], row.buffer, bytes_of(row));
    wait_for_device(c);
    return c->mirrors[0] ? c->mirrors[0] : (char *)row.buffer;
}

static void to_device(const courier *c, tensor t, const char *mirror) {
    if (mirror)
        c->pool->backend->ops->upload(c->pool->backend, t.buffer, mirror, bytes_of(t));
    wait_for_device(c);
}

void courier_sum(const courier *c, dinn_backend *adder, tensor row, map_id add) {
    const dinn_team *team = c->team;
    size_t size = precision_bytes(row.precision), count = tensor_count(row);
    row_range own = team_own_part(team, count);
    const char *terms = on_host(c, row);
    char *inbox = c->mirrors[1] ? c->mirrors[1] : (char *)c->inbox.buffer;
    for (size_t places = 1; places < team_size(team); places++) {
        row_range other = team_part(team, team_after(team, places), count);
        for (size_t p = 0; p < tensor_planes(row) && c->pool->status == DINN_OK; p++)
            c->pool->status = team_pass(
                team, places, terms + (p * row.plane + other.first) * size, other.count * size,
                inbox + (p * c->inbox.plane + (places - 1) * c->inbox.stride[ROW]) * size,
                own.count * size);
    }
    to_device(c, c->inbox, c->mirrors[1]);
    tensor sums = tensor_matrix(row, own.first, 1, own.count);
    for (size_t i = 0; own.count && i < c->inbox.shape[ROW]; i++)
        RUN_MAP(adder, add, {sums},
                {sums, tensor_matrix(c->inbox, i * c->inbox.stride[ROW], 1, own.count)});
}

void courier_spread(const courier *c, tensor row) {
    if (team_size(c->team) == 1 || !row.buffer)
        return;
    size_t size = precision_bytes(row.precision);
    char *numbers = on_host(c, row);
    for (size_t p = 0; p < tensor_planes(row) && c->pool->status == DINN_OK; p++)
        c->pool->status =
            team_spread(c->team, numbers + p * row.plane * size, tensor_count(row), size);
    to_device(c, row, c->mirrors[0]);
}
