// cuBLAS's batched product, as its manual defines it. Sums of bfloat16 products are cut toward zero
// after every term, which is worse than any tensor core that has been measured, and float32 flushes
// subnormals. DINN_SHIM_BLAS names a fault that the error model does not allow.
#include <cublas_v2.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "interval/fp_mode.h"
#include "shim.h"

struct cublasContext {
    CUstream stream;
    char *workspace;
    size_t workspace_bytes;
    int mode;
};

typedef struct {
    const char *numbers;
    size_t row_stride, column_stride, batch_stride;
    cudaDataType type;
} matrix;

// Here c is m x n and is stored by columns.
typedef struct {
    struct cublasContext handle;
    matrix a, b, c;
    size_t m, n, k, batches;
    bool accumulates;
} gemm;

static size_t bytes_of(cudaDataType type) {
    return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
}

static const char *element(matrix x, size_t batch, size_t row, size_t column) {
    return x.numbers + (batch * x.batch_stride + row * x.row_stride + column * x.column_stride) *
                           bytes_of(x.type);
}

static double value(const char *at, cudaDataType type) {
    if (type != CUDA_R_16BF)
        return type == CUDA_R_64F ? *(const double *)at : *(const float *)at;
    float widened;
    memcpy(&widened, &(uint32_t){(uint32_t)*(const uint16_t *)at << 16}, sizeof widened);
    return widened;
}

static bool has_fault(const gemm *g, const char *fault, cudaDataType type) {
    return g->a.type == type && shim_setting_is("DINN_SHIM_BLAS", fault) &&
           (long)g->n >= shim_setting("DINN_SHIM_BLAS_ROWS", 0) &&
           (long)g->m >= shim_setting("DINN_SHIM_BLAS_COLUMNS", 0);
}

static double keep_bits(double x, int bits, int top) {
    return ldexp(trunc(ldexp(x, bits - top)), top - bits);
}

static int exponent_of(double x) {
    int exponent;
    frexp(x, &exponent);
    return exponent;
}

// Copies a factor as `lines` x k, with the faults that change operands.
static void read_factor(double *to, const gemm *g, matrix x, size_t batch, size_t lines) {
    bool tf32 = has_fault(g, "tf32", CUDA_R_32F), flushes = has_fault(g, "flush", CUDA_R_64F);
    bool fixed = has_fault(g, "fixed-point", CUDA_R_64F);
    for (size_t line = 0; line < lines; line++, to += g->k) {
        double largest = 0;
        for (size_t i = 0; i < g->k; i++) {
            to[i] = value(element(x, batch, line, i), x.type);
            largest = fixed ? fmax(largest, fabs(to[i])) : 0;
        }
        for (size_t i = 0; (tf32 || flushes || fixed) && i < g->k; i++)
            to[i] = tf32    ? keep_bits(to[i], 11, exponent_of(to[i]))
                    : fixed ? keep_bits(to[i], 55, exponent_of(largest))
                            : to[i] * (fabs(to[i]) >= DBL_MIN);
    }
}

OPAQUE static double dot(const double *a, const double *b, size_t k, bool wide, bool short_sums) {
    double sum = 0;
    float narrow = 0;
    for (size_t i = 0; wide && i < k; i++)
        sum += a[i] * b[i];
    for (size_t i = 0; !wide && i < k; i++) {
        narrow += (float)a[i] * (float)b[i];
        if (short_sums)
            narrow = (float)keep_bits(narrow, 20, exponent_of(narrow));
    }
    return wide ? sum : narrow;
}

static void run_gemm(const void *job) {
    const gemm *g = job;
    bool wide = g->c.type == CUDA_R_64F, short_sums = has_fault(g, "short-sums", CUDA_R_16BF);
    bool saturates = has_fault(g, "saturate", CUDA_R_32F);
    shim_count.products++;
    shim_count.bfloat16_products += g->a.type == CUDA_R_16BF;
    memset(g->handle.workspace, 0xff, g->handle.workspace_bytes);
    fp_mode_set(wide ? FP_NEAREST : FP_NEAREST_FLUSHING);
    if (g->a.type == CUDA_R_16BF || has_fault(g, "truncate", g->c.type))
        fesetround(FE_TOWARDZERO);
    if (has_fault(g, "round-up", g->c.type))
        fesetround(FE_UPWARD);
    double *a = calloc((g->m + g->n) * g->k, sizeof *a);
    INSIST(a);
    double *b = a + g->m * g->k;
    for (size_t batch = 0; batch < g->batches; batch++) {
        read_factor(a, g, g->a, batch, g->m);
        read_factor(b, g, g->b, batch, g->n);
        for (size_t at = 0; at < g->m * g->n; at++) {
            size_t row = at % g->m, column = at / g->m;
            const char *to = element(g->c, batch, row, column);
            double x = dot(a + row * g->k, b + column * g->k, g->k, wide, short_sums);
            x = saturates ? fmin(x, FLT_MAX) : x;
            x += g->accumulates ? value(to, g->c.type) : 0;
            if (wide)
                *(double *)to = x;
            else
                *(float *)to = (float)x;
        }
    }
    free(a);
}

// `lines` x `length`, with neighbouring lines next to each other in memory unless `turned`.
static matrix checked_matrix(const void *numbers, cudaDataType type, bool turned, int lines,
                             int length, int leading, long long batch_stride, int batches) {
    INSIST(lines > 0 && length > 0 && batches > 0 && leading >= (turned ? length : lines));
    matrix x = {numbers, turned ? (size_t)leading : 1, turned ? 1 : (size_t)leading,
                (size_t)batch_stride, type};
    const char *last = element(x, (size_t)batches - 1, (size_t)lines - 1, (size_t)length - 1);
    INSIST(shim_owns(numbers, (size_t)(last - x.numbers) + bytes_of(type)));
    INSIST((uintptr_t)numbers % bytes_of(type) == 0);
    return x;
}

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int m, int n, int k,
    const void *alpha, const void *a, cudaDataType a_type, int a_leading, long long a_stride,
    const void *b, cudaDataType b_type, int b_leading, long long b_stride, const void *beta,
    void *c, cudaDataType c_type, int c_leading, long long c_stride, int batches,
    cublasComputeType_t arithmetic, cublasGemmAlgo_t algorithm) {
    if (shim_fails(__func__))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    INSIST(handle->stream && handle->workspace && a_type == b_type && value(alpha, c_type) == 1);
    INSIST(handle->mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    if (a_type == CUDA_R_16BF) {
        INSIST(c_type == CUDA_R_32F && arithmetic == CUBLAS_COMPUTE_32F);
        INSIST(shim_setting("DINN_SHIM_ARCHITECTURE", 90) >= 80);
        INSIST((a_leading | b_leading | k) % 8 == 0 && ((uintptr_t)a | (uintptr_t)b) % 16 == 0);
    } else {
        INSIST(c_type == a_type &&
               arithmetic ==
                   (c_type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F_PEDANTIC));
    }
    gemm g = {*handle,
              checked_matrix(a, a_type, a_op == CUBLAS_OP_T, m, k, a_leading, a_stride, batches),
              checked_matrix(b, b_type, b_op == CUBLAS_OP_N, n, k, b_leading, b_stride, batches),
              checked_matrix(c, c_type, false, m, n, c_leading, c_stride, batches),
              (size_t)m,
              (size_t)n,
              (size_t)k,
              (size_t)batches,
              value(beta, c_type) != 0};
    shim_enqueue(handle->stream, run_gemm, &g, sizeof g);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    if (shim_fails(__func__))
        return CUBLAS_STATUS_NOT_INITIALIZED;
    INSIST((*handle = calloc(1, sizeof **handle)));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status) { return "a planted failure"; }

// As documented, this resets the workspace.
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    *handle = (struct cublasContext){stream, .mode = handle->mode};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    handle->mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
    INSIST((uintptr_t)workspace % 256 == 0 && shim_owns(workspace, bytes));
    handle->workspace = workspace;
    handle->workspace_bytes = bytes;
    return CUBLAS_STATUS_SUCCESS;
}
