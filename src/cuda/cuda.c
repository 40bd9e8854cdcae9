// The CUDA backend: its table, its variants, and the choice of a product's kernels.
#include <stdlib.h>

#include "cuda/blas.h"
#include "cuda/graph.h"
#include "gpu/gemm.h"
#include "gpu/launch.h"
#include "gpu/piece.h"
#include "gpu/product.h"

static const char *const variants[] = {
    [WITH_LIBRARY] = "cublas", [WITHOUT_LIBRARY] = "ieee", nullptr};

static dinn_status cuda_open(dinn_backend *backend, int variant,
                             const dinn_backend_options *options) {
    static const gpu_ops ops = {"CUDA",      "cuBLAS",          device_open,
                                blas_open,   blas_close,        submit_launch,
                                submit_gemm, blas_take_scratch, blas_accepts};
    return gpu_open(backend, variant, options, &ops, sizeof(cuda_device));
}

static void cuda_close(dinn_backend *backend) {
    cuda_device *d = device_of(backend);
    if (d) {
        blas_close(&d->gpu);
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
    cuda_product_then(backend, call, nullptr);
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
