#include "gpu/launch.h"

#include <string.h>

#include "base/util.h"

enum {
    WARP = 32,
    SECTOR = 8, // the float32 numbers that memory delivers together
    // Several rounds of resident blocks, so that the last round is a small part of the time.
    BLOCKS_PER_MULTIPROCESSOR = 32,
    BUSY_THREADS = 1024, // per multiprocessor
    TALLEST_GRID = 65535,
    MOST_SCATTER_OWNERS = 256,
};

static size_t power_at_least(size_t n) {
    size_t power = 1;
    while (power < n)
        power *= 2;
    return power;
}

static size_t power_at_most(size_t n) { return power_at_least(n / 2 + 1); }

static unsigned blocks_within(size_t wanted, size_t *room) {
    size_t blocks = size_max(size_min(size_min(wanted, TALLEST_GRID), *room), 1);
    *room /= blocks;
    return (unsigned)blocks;
}

static size_t columns_of_lanes(const gpu *g, tensor t) {
    return divide_up(t.shape[COLUMN], gpu_lanes(g, t.precision));
}

// Rows get their blocks before columns do: along a row a thread finds its next element cheaply.
launch launch_over(const gpu *g, kernel_id kernel, tensor like) {
    size_t columns = columns_of_lanes(g, like);
    unsigned threads = g->vector_bytes ? 1 : BLOCK_THREADS;
    unsigned wide = (unsigned)power_at_least(size_min(columns, threads));
    launch job = {kernel, like.precision, .block = {wide, threads / wide, 1}};
    size_t room = g->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    job.grid.z = blocks_within(like.shape[BATCH], &room);
    job.grid.y = blocks_within(divide_up(like.shape[ROW], job.block.y), &room);
    job.grid.x = blocks_within(divide_up(columns, job.block.x), &room);
    return job;
}

// Lines are as long as it takes to keep the card busy, with two terms or more for each thread, and
// a warp's neighbours read neighbouring numbers.
launch launch_folding(const gpu *g, kernel_id kernel, tensor out, fold_shape *fold) {
    size_t count = out.shape[BATCH] * out.shape[ROW] * columns_of_lanes(g, out);
    if (g->vector_bytes)
        return (launch){kernel, out.precision, {(unsigned)count, 1, 1}, {1, 1, 1}};
    size_t shares = power_at_least(divide_up(g->multiprocessors * BUSY_THREADS, count));
    fold->along = fold->along && fold->terms >= WARP;
    if (fold->along)
        shares = size_min(size_max(shares, WARP), BLOCK_THREADS);
    else
        shares = size_min(shares, BLOCK_THREADS / size_min(power_at_least(count), SECTOR));
    unsigned line = (unsigned)size_min(shares, power_at_most(fold->terms / 2));
    unsigned lines = BLOCK_THREADS / line;
    return (launch){kernel,
                    out.precision,
                    {(unsigned)divide_up(count, lines), 1, 1},
                    fold->along ? (extent){line, lines, 1} : (extent){lines, line, 1}};
}

epilogue epilogue_of(const product_call *call, const map_call *then) {
    epilogue after = {call->out, call->addend};
    if (then) {
        after.activated = then->out[0];
        memcpy(after.in, then->in, (size_t)map_signatures[then->id].inputs * sizeof(tensor));
        after.constants = tensor_slice(then->constants, COLUMN, 0, 1);
        after.activation = then->id;
    }
    return after;
}

void submit_finish(gpu *g, finish_arguments arguments) {
    launch job = launch_over(g, KERNEL_finish, arguments.after.out);
    job.arguments.finish = arguments;
    g->ops->launch(g, &job);
}

static void move(gpu *g, launch job, move_arguments arguments) {
    job.arguments.move = arguments;
    g->ops->launch(g, &job);
}

void gpu_convert(dinn_backend *backend, tensor out, tensor in) {
    gpu *g = gpu_of(backend);
    move(g, launch_over(g, KERNEL_convert, out), (move_arguments){out, in});
}

void gpu_gather(dinn_backend *backend, tensor out, tensor source, tensor index) {
    gpu *g = gpu_of(backend);
    move(g, launch_over(g, KERNEL_gather, out),
         (move_arguments){out, source, tensor_slice(index, COLUMN, 0, out.shape[ROW])});
}

void gpu_scatter(dinn_backend *backend, tensor out, tensor source, tensor index) {
    gpu *g = gpu_of(backend);
    launch job = launch_over(g, KERNEL_scatter, out);
    job.grid.y = (unsigned)power_at_most(size_min(job.grid.y, MOST_SCATTER_OWNERS / job.block.y));
    move(g, job, (move_arguments){out, source, tensor_slice(index, COLUMN, 0, source.shape[ROW])});
}

// Dense tensors become single rows, which fill every block. Those that the map has no use for are
// left out.
static map_arguments flattened(const map_call *call) {
    map_signature s = map_signatures[call->id];
    map_arguments flat = {0};
    tensor *all[MAP_MOST_OUTPUTS + MAP_MOST_INPUTS];
    bool dense = true;
    for (int i = 0; i < s.outputs + s.inputs; i++) {
        all[i] = i < s.outputs ? &flat.out[i] : &flat.in[i - s.outputs];
        *all[i] = i < s.outputs ? call->out[i] : call->in[i - s.outputs];
        dense = dense && tensor_is_dense(all[i]);
    }
    for (int i = 0; dense && i < s.outputs + s.inputs; i++)
        *all[i] = tensor_matrix(*all[i], 0, 1, tensor_count(*all[i]));
    if (s.constants)
        flat.constants = tensor_slice(call->constants, COLUMN, 0, (size_t)s.constants);
    return flat;
}

void gpu_map(dinn_backend *backend, const map_call *call) {
    gpu *g = gpu_of(backend);
    map_arguments flat = flattened(call);
    launch job = launch_over(g, (kernel_id)call->id, flat.out[0]);
    job.arguments.map = flat;
    g->ops->launch(g, &job);
}

void gpu_reduce(dinn_backend *backend, tensor out, tensor in, int axis, map_id combine) {
    gpu *g = gpu_of(backend);
    fold_shape fold = {in.shape[axis], in.stride[axis] == 1};
    launch job = launch_folding(g, KERNEL_reduce, out, &fold);
    job.arguments.reduce = (reduce_arguments){out, in, fold, in.stride[axis], combine};
    g->ops->launch(g, &job);
}
