#include "gpu/gpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/util.h"

enum {
    RESERVED_SHARE = 16,
    MOST_RESERVED = 1 << 29,
    SCRATCH_SHARE = 32,
    SCRATCH_STEP = 1 << 24,
};

#define MAP_NAME(ID, ...) "map_" #ID,
#define KERNEL_NAME(name, kind) #name,
const char *const kernel_names[KERNEL_COUNT] = {DINN_MAPS(MAP_NAME) DINN_KERNELS(KERNEL_NAME)};

bool gpu_fail(gpu *g, const char *what, const char *why) {
    if (!*g->failure)
        snprintf(g->failure, sizeof g->failure, "%s: %s", what, why);
    return false;
}

dinn_status gpu_status(const gpu *g) {
    return *g->failure ? FAIL(DINN_FAILED, "%s failed in %s", g->ops->name, g->failure) : DINN_OK;
}

void gpu_give_way(gpu *g, const char *reason) {
    dinn_backend *backend = g->backend;
    snprintf(backend->note, sizeof backend->note,
             "%s is not used, so products are slower and rest on IEEE 754 alone: %s",
             g->ops->library, reason);
    backend->info.variant = backend->ops->variants[WITHOUT_LIBRARY];
    backend->probed[DINN_FLOAT32] = backend->probed[DINN_FLOAT64] = false;
}

dinn_status gpu_open(dinn_backend *backend, int variant, const dinn_backend_options *options,
                     const gpu_ops *ops, size_t bytes) {
    const char *const *variants = backend->ops->variants;
    KEEP(backend->state, calloc(1, bytes));
    gpu *g = backend->state;
    *g = (gpu){ops, backend};
    backend->info =
        (dinn_backend_info){backend->ops->name, variants[WITHOUT_LIBRARY], .device = g->name};
    TRY(ops->open_device(g, options));
    if (variant == WITHOUT_LIBRARY || (variant < 0 && options->ieee_only))
        return DINN_OK;
    if (ops->open_library(g) == DINN_OK) {
        backend->info.variant = variants[WITH_LIBRARY];
        return DINN_OK;
    }
    if (variant == WITH_LIBRARY)
        return FAIL(DINN_FAILED, "%s cannot be used: %s", ops->library, dinn_last_error());
    gpu_give_way(g, dinn_last_error());
    ops->close_library(g);
    // If the device itself has failed, the self-test will find that again.
    *g->failure = '\0';
    backend->absent = false;
    return DINN_OK;
}

size_t gpu_spare_memory(const gpu *g, size_t free_bytes) {
    size_t reserved = size_min(g->memory / RESERVED_SHARE, MOST_RESERVED);
    return free_bytes > reserved ? free_bytes - reserved : 0;
}

size_t gpu_scratch_size(const gpu *g, size_t most) {
    return size_min(round_up(g->memory / SCRATCH_SHARE, SCRATCH_STEP), most);
}
