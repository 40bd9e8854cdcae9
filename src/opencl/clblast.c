#include "opencl/clblast.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/util.h"
#include "gpu/gemm.h"
#include "gpu/product.h"
#include "opencl/probe.h"

enum {
    // Fewer terms than this are not worth a call and its probe.
    FEWEST_TERMS = 1 << 18,
    // Beyond this depth the probe's sums are no longer exact, and its error bound says little.
    DEEPEST = 1 << 20,
    // CLBlast chooses its loads by an offset's remainder, and copies a matrix unless the offset is
    // 0.
    WIDEST_LOAD = 16,
    LARGEST_OPENING_SIDE = 2500,
};

// All that CLBlast is told of a product, but for buffers and the whole loads in their offsets.
typedef struct {
    size_t precision, accumulates, rows, depth, columns;
    size_t by_rows[3], leading[3], offset[3];
} signature;

typedef struct probed {
    struct probed *next;
    signature call;
} probed;

typedef struct clblast {
    clblast_library library;
    device_buffer *temporary; // for CLBlast's padded copies, large enough for every probed call
    probed *probed;
} clblast;

static CLBlastTranspose transposition(const tensor *t) {
    return is_by_rows(t) ? CLBlastTransposeNo : CLBlastTransposeYes;
}

#define SIZES(job)                                                                                 \
    CLBlastLayoutRowMajor, transposition(&(job)->a), transposition(&(job)->b),                     \
        (job)->out.shape[ROW], (job)->out.shape[COLUMN], (job)->a.shape[COLUMN]
#define LAYOUT(t) (t).offset, leading_stride(&(t))
#define MATRIX(t) (cl_mem)(t).buffer, LAYOUT(t)

static dinn_status check(CLBlastStatusCode status) {
    return status == CLBlastSuccess ? DINN_OK : FAIL(DINN_FAILED, "CLBlast gave error %d", status);
}

static dinn_status call_gemm(gpu *g, const gemm_arguments *job) {
    opencl_device *d = opencl_of(g->backend);
    const clblast_library *library = &d->blas->library;
    cl_mem temporary = (cl_mem)d->blas->temporary;
    TRY(gpu_status(g));
    if (job->out.precision == DINN_FLOAT32)
        return check(library->CLBlastSgemmWithTempBuffer(
            SIZES(job), 1, MATRIX(job->a), MATRIX(job->b), job->accumulates, MATRIX(job->out),
            &d->queue, nullptr, temporary));
    return check(library->CLBlastDgemmWithTempBuffer(SIZES(job), 1, MATRIX(job->a), MATRIX(job->b),
                                                     job->accumulates, MATRIX(job->out), &d->queue,
                                                     nullptr, temporary));
}

static dinn_status temporary_bytes(size_t *bytes, opencl_device *d, const gemm_arguments *job) {
    const clblast_library *library = &d->blas->library;
    return check((job->out.precision == DINN_FLOAT32 ? library->CLBlastSGemmTempBufferSize
                                                     : library->CLBlastDGemmTempBufferSize)(
        SIZES(job), LAYOUT(job->a), LAYOUT(job->b), LAYOUT(job->out), &d->queue, bytes));
}

static dinn_status make_room(opencl_device *d, const gemm_arguments *job) {
    clblast *b = d->blas;
    size_t bytes;
    TRY(temporary_bytes(&bytes, d, job));
    if (bytes > (b->temporary ? opencl_buffer_bytes(d, b->temporary) : 0)) {
        opencl_release(d->gpu.backend, b->temporary);
        if (!(b->temporary = opencl_reserve(d, bytes)))
            return FAIL(DINN_FAILED, "the device lacks %zu MiB for its copies", bytes >> 20);
    }
    return DINN_OK;
}

static dinn_status probe_once(opencl_device *d, gemm_arguments job) {
    tensor *matrices[] = {&job.a, &job.b, &job.out};
    signature call = {job.out.precision, job.accumulates, job.out.shape[ROW], job.a.shape[COLUMN],
                      job.out.shape[COLUMN]};
    for (size_t i = 0; i < COUNT_OF(matrices); i++) {
        tensor *t = matrices[i];
        call.offset[i] = t->offset = t->offset ? WIDEST_LOAD + t->offset % WIDEST_LOAD : 0;
        call.by_rows[i] = is_by_rows(t);
        call.leading[i] = leading_stride(t);
    }
    probed *known = d->blas->probed;
    while (known && memcmp(&known->call, &call, sizeof call) != 0)
        known = known->next;
    if (known)
        return DINN_OK;
    TRY(make_room(d, &job));
    TRY(probe_gemm(&d->gpu, call_gemm, job));
    KEEP(known, malloc(sizeof *known));
    *known = (probed){d->blas->probed, call};
    d->blas->probed = known;
    return DINN_OK;
}

// A program may change its environment at any time, and CLBlast reads this whenever it compiles.
static dinn_status check_environment(void) {
    const char *value = getenv("CLBLAST_BUILD_OPTIONS");
    if (value && *value)
        return FAIL(DINN_FAILED, "CLBLAST_BUILD_OPTIONS is set, and could change its arithmetic");
    return DINN_OK;
}

// There CLBlast multiplies with mad, for which OpenCL gives no bound in float64.
static bool uses_mad(const opencl_device *d) {
    static const char *const vendors[] = {"AMD", "Advanced Micro Devices", "QUALCOMM"};
    bool listed = false;
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        listed = listed || strcasestr(device_words(d, CL_DEVICE_VENDOR).text, vendors[i]);
    return listed && device_number(d, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
}

static tensor ragged_matrix(dinn_precision precision, size_t rows, size_t columns, bool by_rows) {
    tensor t = tensor_matrix((tensor){.precision = precision}, 1, by_rows ? rows : columns,
                             (by_rows ? columns : rows) + 1);
    t.shape[COLUMN]--;
    return by_rows ? t : tensor_transposed(t);
}

static gemm_arguments ragged_product(dinn_precision precision, size_t side, size_t layout) {
    return (gemm_arguments){ragged_matrix(precision, side, side + 2, true),
                            ragged_matrix(precision, side, 2 * side + 1, layout % 2),
                            ragged_matrix(precision, 2 * side + 1, side + 2, layout / 2)};
}

// CLBlast has a kernel for small products in each layout, and one for large products, which works
// on padded copies. Where it turns to that depends on its tuning for the device.
static dinn_status probe_each_path(opencl_device *d, dinn_precision precision) {
    size_t side = 67, bytes = 0;
    for (size_t layout = 0; layout < 4; layout++)
        TRY(probe_once(d, ragged_product(precision, side, layout)));
    gemm_arguments large;
    for (; !bytes && side < LARGEST_OPENING_SIDE; side += side / 8) {
        large = ragged_product(precision, side, 1);
        TRY(temporary_bytes(&bytes, d, &large));
    }
    return bytes ? probe_once(d, large) : DINN_OK;
}

dinn_status clblast_open(gpu *g) {
    opencl_device *d = opencl_of(g->backend);
    dinn_backend *backend = d->gpu.backend;
    KEEP(d->blas, calloc(1, sizeof *d->blas));
    backend->absent = true;
    TRY(check_environment());
    if (load_clblast(&d->blas->library) != DINN_OK)
        return FAIL(DINN_FAILED, "it was not found; install libclblast1 (%s)", dinn_last_error());
    backend->absent = false;
    TRY(probe_each_path(d, DINN_FLOAT32));
    bool wide = d->has_float64 && !uses_mad(d);
    if (wide)
        TRY(probe_each_path(d, DINN_FLOAT64));
    backend->probed[DINN_FLOAT32] = true;
    backend->probed[DINN_FLOAT64] = wide;
    return DINN_OK;
}

// CLBlast's cache would keep the context alive.
void clblast_close(gpu *g) {
    opencl_device *d = opencl_of(g->backend);
    clblast *b = d->blas;
    if (!b)
        return;
    opencl_release(d->gpu.backend, b->temporary);
    if (b->library.CLBlastClearCache)
        b->library.CLBlastClearCache();
    for (probed *next; b->probed; b->probed = next) {
        next = b->probed->next;
        free(b->probed);
    }
    free(b);
    d->blas = nullptr;
}

bool clblast_serves(opencl_device *d, const tensor *out, size_t depth) {
    return d->gpu.backend->probed[out->precision] && depth <= DEEPEST &&
           out->shape[ROW] * out->shape[COLUMN] * depth >= FEWEST_TERMS;
}

// CLBlast counts positions in an int.
static bool is_within_reach(const tensor *t) {
    return tensor_locate(t, tensor_count(*t) - 1) <= INT_MAX / 2;
}

static bool try_gemm(opencl_device *d, const gemm_arguments *job) {
    if (!clblast_serves(d, &job->out, job->a.shape[COLUMN]) || !is_within_reach(&job->a) ||
        !is_within_reach(&job->b) || !is_within_reach(&job->out))
        return false;
    if (check_environment() != DINN_OK || probe_once(d, *job) != DINN_OK) {
        gpu_give_way(&d->gpu, dinn_last_error());
        return false;
    }
    if (call_gemm(&d->gpu, job) != DINN_OK)
        gpu_fail(&d->gpu, "a product", dinn_last_error());
    return true;
}

// CLBlast's batched routine would be more code to compile and to trust.
void opencl_gemm(gpu *g, const gemm_arguments *job) {
    gemm_arguments rest = *job;
    for (; rest.out.shape[BATCH] > 0;) {
        gemm_arguments one = rest;
        tensor *firsts[] = {&one.out, &one.a, &one.b}, *others[] = {&rest.out, &rest.a, &rest.b};
        for (size_t i = 0; i < COUNT_OF(firsts); i++)
            firsts[i]->shape[BATCH] = 1;
        if (!try_gemm(opencl_of(g->backend), &one))
            break;
        for (size_t i = 0; i < COUNT_OF(others); i++)
            *others[i] = tensor_slice(*others[i], BATCH, 1, others[i]->shape[BATCH] - 1);
    }
    tensor out = tensor_plane(rest.out, 0);
    if (out.shape[BATCH] > 0)
        gpu_multiply(g,
                     &(product_call){out, tensor_plane(rest.a, 0), tensor_plane(rest.b, 0),
                                     job->accumulates ? out : (tensor){0}},
                     nullptr);
}
