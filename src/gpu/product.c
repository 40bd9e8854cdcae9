#include "gpu/product.h"

#include "base/util.h"
#include "gpu/launch.h"
#include "gpu/terms.h"

enum {
    THIN = 8,
    // One launch that takes a multiprocessor through this many terms should beat a library's five.
    FEW_TERMS = 1 << 14,
    FEW_VECTORS = 1 << 10, // the same for a processor's core
};

scheme scheme_of(const product_call *call) {
    if (call->out.form == FORM_REAL)
        return SCHEME_REAL;
    return call->kind == DINN_PRODUCT_EXACT ? SCHEME_EXACT : SCHEME_FAST;
}

static void submit(gpu *g, launch job, const product_call *call, const map_call *then,
                   fold_shape fold, size_t block) {
    size_t longest = size_min(block, fold.terms);
    job.arguments.product = (product_arguments){
        call->a,
        call->b,
        fold,
        block,
        terms_for(call->out.precision, (sum_model){longest, longest, .radius_roundoffs = 1}),
        epilogue_of(call, then)};
    g->ops->launch(g, &job);
}

static void multiply_by_dots(gpu *g, const product_call *call, const map_call *then) {
    const size_t *shape = call->out.shape;
    fold_shape fold = {call->a.shape[COLUMN], (shape[ROW] == 1 || call->a.stride[COLUMN] == 1) &&
                                                  (shape[COLUMN] == 1 || call->b.stride[ROW] == 1)};
    launch job = launch_folding(g, KERNEL_dots_real + scheme_of(call), call->out, &fold);
    size_t own = divide_up(fold.terms, fold.along ? job.block.x : job.block.y);
    submit(g, job, call, then, fold, size_min(own, FAST_LONGEST_BLOCK));
}

static void multiply_by_tiles(gpu *g, const product_call *call, const map_call *then) {
    const size_t *shape = call->out.shape;
    size_t k = call->a.shape[COLUMN];
    size_t tiles = divide_up(shape[ROW], TILE_SIDE) * divide_up(shape[COLUMN], TILE_SIDE);
    launch job = {KERNEL_tiles_real + scheme_of(call),
                  call->out.precision,
                  {(unsigned)(shape[BATCH] * tiles), 1, 1},
                  {BLOCK_THREADS, 1, 1}};
    submit(g, job, call, nullptr, (fold_shape){k},
           round_up(piece_length(k, FAST_LONGEST_BLOCK), DEEPEST_TILE));
    if (then)
        gpu_map(g->backend, then);
}

bool product_is_small(const gpu *g, const product_call *call) {
    const size_t *shape = call->out.shape;
    size_t across = divide_up(shape[COLUMN], gpu_lanes(g, call->out.precision));
    return shape[BATCH] * shape[ROW] * across * call->a.shape[COLUMN] <=
           g->multiprocessors * (g->vector_bytes ? FEW_VECTORS : FEW_TERMS);
}

bool product_is_slight(const gpu *g, const product_call *call) {
    const size_t *shape = call->out.shape;
    return size_min(call->a.shape[COLUMN], size_min(shape[ROW], shape[COLUMN])) <= THIN ||
           product_is_small(g, call);
}

void gpu_multiply(gpu *g, const product_call *call, const map_call *then) {
    if (g->vector_bytes || product_is_slight(g, call))
        multiply_by_dots(g, call, then);
    else
        multiply_by_tiles(g, call, then);
}
