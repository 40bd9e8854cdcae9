// The cuBLAS handle, its scratch memory, and single products.
#include "cuda/blas.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "cuda/probe.h"
#include "gpu/gemm.h"
#include "gpu/piece.h"

// A card of 8 GB has workspaces of 4 MiB and one of 80 GB has 32 MiB, which is what cuBLAS asks
// for.
#define MOST_SCRATCH ((size_t)2 << 30)
enum { WORKSPACE_SHARE = 64 };

#define BLAS(d, function, ...)                                                                     \
    (!*(d)->gpu.failure && check(d, #function, (d)->blas->library.function(__VA_ARGS__)))

static bool check(cuda_device *d, const char *what, cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS ||
           gpu_fail(&d->gpu, what, d->blas->library.cublasGetStatusString(status));
}

// Whether a mode set by the program overrides these is not documented.
static dinn_status check_environment(void) {
    static const char *const names[] = {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION",
                                        "CUBLAS_EMULATE_DOUBLE_PRECISION"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value && strcmp(value, "0") != 0)
            return FAIL(DINN_FAILED, "%s is set, and could change cuBLAS's arithmetic", names[i]);
    }
    return DINN_OK;
}

// Turing to Blackwell, but for the embedded sm_110.
static bool is_known(int architecture) { return architecture < 110 || architecture / 10 == 12; }

static dinn_status check_prospects(cuda_device *d) {
    if (!is_known(d->architecture))
        return FAIL(DINN_FAILED, "the error model does not cover sm_%d", d->architecture);
    TRY(check_environment());
    if (load_blas(&d->blas->library) != DINN_OK)
        return FAIL(DINN_FAILED, "cuBLAS was not found; add its folder to LD_LIBRARY_PATH (%s)",
                    dinn_last_error());
    return DINN_OK;
}

dinn_status blas_open(gpu *g) {
    cuda_device *d = device_of(g->backend);
    KEEP(d->blas, calloc(1, sizeof *d->blas));
    blas *b = d->blas;
    d->gpu.backend->absent = check_prospects(d) != DINN_OK;
    if (d->gpu.backend->absent)
        return DINN_FAILED;
    g->scratch_bytes = gpu_scratch_size(g, MOST_SCRATCH);
    g->workspace_bytes = g->scratch_bytes / WORKSPACE_SHARE;
    g->tensor_cores = d->architecture >= 80;
    g->scratch = cuda_allocate(g->backend, g->scratch_bytes);
    if (!g->scratch)
        return FAIL(DINN_FAILED, "the card lacks %zu MiB for cuBLAS's products",
                    g->scratch_bytes >> 20);
    ON_DEVICE(d);
    (void)(BLAS(d, cublasCreate, &b->handle) && BLAS(d, cublasSetStream, b->handle, d->stream) &&
           BLAS(d, cublasSetMathMode, b->handle,
                CUBLAS_DEFAULT_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    TRY(gpu_status(&d->gpu));
    for (dinn_precision precision = DINN_FLOAT32; precision <= DINN_FLOAT64; precision++)
        TRY(probe_shape(d, (piece_shape){precision, 1, 64, 256, 64, true, false}));
    g->backend->probed[DINN_FLOAT32] = g->backend->probed[DINN_FLOAT64] = true;
    return DINN_OK;
}

void blas_close(gpu *g) {
    cuda_device *d = device_of(g->backend);
    blas *b = d->blas;
    if (!b)
        return;
    ON_DEVICE(d);
    if (d->gpu.scratch)
        cuda_release(d->gpu.backend, d->gpu.scratch);
    if (b->handle)
        b->library.cublasDestroy(b->handle);
    forget_probes(b);
    free(b);
    d->blas = nullptr;
}

// A program may change its environment at any time.
bool blas_is_trusted(cuda_device *d) {
    const bool *trusted = &d->gpu.backend->probed[DINN_FLOAT32];
    if (*trusted && check_environment() != DINN_OK)
        gpu_give_way(&d->gpu, dinn_last_error());
    return *trusted;
}

bool blas_accepts(gpu *g, piece_shape shape) {
    bool passed = probe_shape(device_of(g->backend), shape) == DINN_OK;
    if (!passed)
        gpu_give_way(g, dinn_last_error());
    return passed;
}

// The stream runs commands in order, and a graph keeps the order of those that share memory.
size_t blas_take_scratch(gpu *g, size_t bytes) {
    command_list *noting = device_of(g->backend)->noting;
    if (!noting)
        return 0;
    size_t *used = &noting->scratch_used;
    *used = *used + bytes <= g->scratch_bytes ? *used + bytes : bytes;
    return *used - bytes;
}

static void *first_number(const tensor *t, bool bfloat16) {
    return (char *)t->buffer +
           t->offset * (bfloat16 ? BFLOAT16_BYTES : precision_bytes(t->precision));
}

// cuBLAS reads a matrix by columns, and so forms the transpose, b^T * a^T. Pedantic float32 keeps
// off the tensor cores. Those for float64 and bfloat16 are wanted, and the probe covers them.
void blas_issue(cuda_device *d, const gemm_arguments *gemm) {
    static const float narrow[] = {0, 1};
    static const double wide[] = {0, 1};
    const tensor *out = &gemm->out, *a = &gemm->a, *b = &gemm->b;
    bool single = out->precision == DINN_FLOAT32, half = gemm->bfloat16;
    cudaDataType sums = single ? CUDA_R_32F : CUDA_R_64F, factors = half ? CUDA_R_16BF : sums;
    cublasComputeType_t arithmetic = !single ? CUBLAS_COMPUTE_64F
                                     : half  ? CUBLAS_COMPUTE_32F
                                             : CUBLAS_COMPUTE_32F_PEDANTIC;
    const void *alpha = single ? (const void *)&narrow[1] : &wide[1];
    const void *beta = single ? (const void *)&narrow[gemm->accumulates] : &wide[gemm->accumulates];
    cublasHandle_t handle = d->blas->handle;
    if (BLAS(d, cublasSetWorkspace, handle, (char *)d->gpu.scratch + gemm->workspace,
             d->gpu.workspace_bytes))
        (void)BLAS(d, cublasGemmStridedBatchedEx, handle, is_by_rows(b) ? CUBLAS_OP_N : CUBLAS_OP_T,
                   is_by_rows(a) ? CUBLAS_OP_N : CUBLAS_OP_T, (int)out->shape[COLUMN],
                   (int)out->shape[ROW], (int)a->shape[COLUMN], alpha, first_number(b, half),
                   factors, (int)leading_stride(b), (long long)b->stride[BATCH],
                   first_number(a, half), factors, (int)leading_stride(a),
                   (long long)a->stride[BATCH], beta, first_number(out, false), sums,
                   (int)leading_stride(out), (long long)out->stride[BATCH], (int)out->shape[BATCH],
                   arithmetic, CUBLAS_GEMM_DEFAULT);
}
