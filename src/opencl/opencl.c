// The OpenCL backend: its table, its variants, and the choice of a product's kernels.
#include <stdlib.h>

#include "base/util.h"
#include "gpu/gemm.h"
#include "gpu/launch.h"
#include "gpu/piece.h"
#include "gpu/product.h"
#include "opencl/clblast.h"
#include "opencl/on_host.h"

enum { MOST_SCRATCH = 1 << 28 };

static const char *const variants[] = {
    [WITH_LIBRARY] = "clblast", [WITHOUT_LIBRARY] = "ieee", nullptr};

static dinn_status prepare_device(gpu *g, const dinn_backend_options *options) {
    opencl_device *d = opencl_of(g->backend);
    TRY(opencl_device_open(d, options->device));
    g->scratch_bytes = gpu_scratch_size(g, size_min(MOST_SCRATCH, g->memory / 8));
    if (!(g->scratch = opencl_reserve(d, g->scratch_bytes)))
        return FAIL(DINN_FAILED, "%s lacks %zu MiB for products", g->name, g->scratch_bytes >> 20);
    g->backend->normal_only[DINN_FLOAT32] = true;
    g->backend->normal_only[DINN_FLOAT64] = d->has_float64;
    if (d->has_float64)
        return DINN_OK;
    TRY(backend_open(&d->host,
                     &(dinn_backend_options){cpu_backend.name, nullptr, options->threads, true}));
    g->backend->unfused = d->host->unfused;
    return DINN_OK;
}

static dinn_status opencl_open(dinn_backend *backend, int variant,
                               const dinn_backend_options *options) {
    static const gpu_ops ops = {"OpenCL",      "CLBlast",     prepare_device, clblast_open,
                                clblast_close, opencl_launch, opencl_gemm};
    return gpu_open(backend, variant, options, &ops, sizeof(opencl_device));
}

static void opencl_close(dinn_backend *backend) {
    opencl_device *d = opencl_of(backend);
    if (d) {
        clblast_close(&d->gpu);
        opencl_release(backend, d->gpu.scratch);
        opencl_device_close(d);
        dinn_backend_close(d->host);
    }
    free(d);
}

// Directed rounding takes many instructions here, so even a thin product makes its factors once.
static bool multiply_in_stages(opencl_device *d, const product_call *call, const map_call *then) {
    if (scheme_of(call) == SCHEME_FAST)
        return !product_is_small(&d->gpu, call) && enclose_by_pieces(&d->gpu, call, then);
    return scheme_of(call) == SCHEME_REAL && !product_is_slight(&d->gpu, call) &&
           clblast_serves(d, &call->out, call->a.shape[COLUMN]) &&
           multiply_by_gemm(&d->gpu, call, then);
}

static void opencl_map(dinn_backend *backend, const map_call *call) {
    (needs_host(backend, call->out[0]) ? map_on_host : gpu_map)(backend, call);
}

#define IS_MAP(ID, ...) || id == MAP_##ID
#define IS_IF_FUSED(X, ID, name, relative, absolute)                                               \
    || (!absolute && (false DINN_ACTIVATION_MAPS(X, ID, name, relative, absolute)))

// As FUSES in kernels.cl has it.
static bool is_fused(map_id id) { return false DINN_ACTIVATIONS(IS_IF_FUSED, IS_MAP); }

static void opencl_product_then(dinn_backend *backend, const product_call *call,
                                const map_call *then) {
    const map_call *fused = then && is_fused(then->id) ? then : nullptr;
    if (needs_host(backend, call->out)) {
        product_on_host(backend, call);
        fused = nullptr;
    } else if (!multiply_in_stages(opencl_of(backend), call, fused)) {
        gpu_multiply(gpu_of(backend), call, fused);
    }
    if (then && !fused)
        opencl_map(backend, then);
}

static void opencl_product(dinn_backend *backend, const product_call *call) {
    opencl_product_then(backend, call, nullptr);
}

static void opencl_reduce(dinn_backend *backend, tensor out, tensor in, int axis, map_id combine) {
    (needs_host(backend, out) ? reduce_on_host : gpu_reduce)(backend, out, in, axis, combine);
}

static void opencl_scatter(dinn_backend *backend, tensor out, tensor source, tensor index) {
    (needs_host(backend, out) ? scatter_on_host : gpu_scatter)(backend, out, source, index);
}

const backend_ops opencl_backend = {
    .name = "opencl",
    .variants = variants,
    .open = opencl_open,
    .close = opencl_close,
    .allocate = opencl_allocate,
    .release = opencl_release,
    .upload = opencl_upload,
    .download = opencl_download,
    .finish = opencl_finish,
    .convert = gpu_convert,
    .product = opencl_product,
    .map = opencl_map,
    .reduce = opencl_reduce,
    .gather = gpu_gather,
    .scatter = opencl_scatter,
    .available = opencl_available,
    .product_then = opencl_product_then,
};
