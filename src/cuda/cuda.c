// The CUDA backend: its table, its variants, and the choice of a product's kernels.
#include <stdlib.h>

#include "base/arena.h"
#include "cuda/blas.h"
#include "cuda/graph.h"
#include "gpu/gemm.h"
#include "gpu/launch.h"
#include "gpu/piece.h"
#include "gpu/product.h"

enum { WITH_BLAS, WITHOUT_BLAS };

static const char *const variants[] = {[WITH_BLAS] = "cublas", [WITHOUT_BLAS] = "ieee", NULL};

static const gpu_ops card_ops = {"CUDA", submit_launch, submit_gemm, blas_take_scratch,
                                 blas_accepts};

static dinn_status cuda_open(dinn_backend *backend, int variant,
                             const dinn_backend_options *options) {
    cuda_device *d;
    KEEP(d, calloc(1, sizeof *d));
    d->gpu = (gpu){&card_ops, backend};
    backend->state = d;
    backend->info =
        (dinn_backend_info){backend->ops->name, variants[WITHOUT_BLAS], .device = d->gpu.name};
    TRY(device_open(d, options->device));
    if (variant == WITHOUT_BLAS || (variant < 0 && options->ieee_only))
        return DINN_OK;
    if (blas_open(d) == DINN_OK) {
        backend->info.variant = variants[WITH_BLAS];
        backend->probed[DINN_FLOAT32] = backend->probed[DINN_FLOAT64] = true;
        return DINN_OK;
    }
    if (variant == WITH_BLAS)
        return FAIL(DINN_FAILED, "cuBLAS cannot be used: %s", dinn_last_error());
    blas_give_up(d, dinn_last_error());
    blas_close(d);
    // If the card itself has failed, the self-test will find that again.
    *d->gpu.failure = '\0';
    backend->absent = false;
    return DINN_OK;
}

static void cuda_close(dinn_backend *backend) {
    cuda_device *d = device_of(backend);
    if (d) {
        blas_close(d);
        device_close(d);
    }
    free(d);
}

static bool multiply_by_library(cuda_device *d, const product_call *call, const map_call *then) {
    scheme s = scheme_of(call);
    if (s == SCHEME_EXACT || product_is_slight(&d->gpu, call) || !blas_is_trusted(d))
        return false;
    return (s == SCHEME_FAST ? enclose_by_pieces : multiply_by_gemm)(&d->gpu, call, then);
}

static void cuda_product_then(dinn_backend *backend, const product_call *call,
                              const map_call *then) {
    if (!multiply_by_library(device_of(backend), call, then))
        gpu_multiply(gpu_of(backend), call, then);
}

static void cuda_product(dinn_backend *backend, const product_call *call) {
    cuda_product_then(backend, call, NULL);
}

const backend_ops cuda_backend = {
    .name = "cuda",
    .variants = variants,
    .open = cuda_open,
    .close = cuda_close,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .upload = cuda_upload,
    .download = cuda_download,
    .finish = cuda_finish,
    .convert = gpu_convert,
    .product = cuda_product,
    .map = gpu_map,
    .reduce = gpu_reduce,
    .gather = gpu_gather,
    .scatter = gpu_scatter,
    .available = cuda_available,
    .product_then = cuda_product_then,
    .record = cuda_record,
    .replay = cuda_replay,
    .forget = cuda_forget,
};
