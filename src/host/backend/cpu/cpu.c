// The tuned CPU backend: chooses an instruction set and hands each operation to its kernels.
#include "backend/cpu/cpu.h"

#include <omp.h>
#include <stdlib.h>

#include "backend/host_memory.h"
#include "base/arena.h"
#include "base/util.h"

enum { BYTES_PER_CYCLE = 8 };

#define KERNEL_TABLE(set) {set##_product, set##_map, set##_reduce, set##_scatter}
#define KERNEL_SETS(isa)                                                                           \
    DECLARE_KERNELS(cpu_##isa##_32)                                                                \
    DECLARE_KERNELS(cpu_##isa##_64)                                                                \
    static const cpu_kernels isa##_kernels[] = {KERNEL_TABLE(cpu_##isa##_32),                      \
                                                KERNEL_TABLE(cpu_##isa##_64)};

typedef struct {
    const cpu_kernels *kernels; // by precision
    bool bfloat16;
    bool (*runs_here)(void);
} cpu_variant;

KERNEL_SETS(portable)

static bool runs_anywhere(void) { return true; }

#ifdef __x86_64__
KERNEL_SETS(avx2)
KERNEL_SETS(avx512)

static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

static bool has_bfloat16(void) { return has_avx512() && __builtin_cpu_supports("avx512bf16"); }

static const char *const names[] = {"avx512-bf16", "avx512", "avx2", "portable", nullptr};
static const cpu_variant variants[] = {{avx512_kernels, true, has_bfloat16},
                                       {avx512_kernels, false, has_avx512},
                                       {avx2_kernels, false, has_avx2},
                                       {portable_kernels, false, runs_anywhere}};
#else
static const char *const names[] = {"portable", nullptr};
static const cpu_variant variants[] = {{portable_kernels, false, runs_anywhere}};
#endif

typedef struct {
    cpu_context context;
    const cpu_kernels *kernels;
} cpu_state;

static int best_variant(bool ieee_only) {
    int last = (int)COUNT_OF(variants) - 1, index = 0;
    while (index < last &&
           (!variants[index].runs_here() || (ieee_only && variants[index].bfloat16)))
        index++;
    return index;
}

static dinn_status cpu_open(dinn_backend *backend, int index, const dinn_backend_options *options) {
    if (index < 0)
        index = best_variant(options->ieee_only);
    const cpu_variant *variant = &variants[index];
    backend->absent = !variant->runs_here();
    if (backend->absent)
        return FAIL(DINN_FAILED, "this processor lacks the instructions for %s", names[index]);
    int threads = options->threads ? options->threads : omp_get_max_threads();
    backend->info = (dinn_backend_info){backend->ops->name, names[index], threads};
    backend->probed[DINN_FLOAT32] = variant->bfloat16;
#ifdef __x86_64__
    backend->unfused = variant->kernels == portable_kernels;
#endif
    cpu_state *state;
    KEEP(state, calloc(1, sizeof *state));
    backend->state = state;
    *state = (cpu_state){
        {.threads = threads, .cores = omp_get_num_procs(), .bfloat16 = variant->bfloat16},
        variant->kernels};
    // Most of the left room is never touched, so it does without huge pages.
    KEEP(state->context.left, aligned_alloc(CACHE_LINE, (size_t)threads * CPU_LEFT_BYTES));
    KEEP(state->context.right, host_aligned((size_t)threads * CPU_RIGHT_BYTES));
    return DINN_OK;
}

static void cpu_close(dinn_backend *backend) {
    cpu_state *state = backend->state;
    if (state) {
        free(state->context.left);
        free(state->context.right);
    }
    free(state);
}

static void cpu_product(dinn_backend *backend, const product_call *call) {
    const cpu_state *state = backend->state;
    state->kernels[call->out.precision].product(&state->context, call);
}

static void cpu_map(dinn_backend *backend, const map_call *call) {
    const cpu_state *state = backend->state;
    state->kernels[call->out[0].precision].map(&state->context, call);
}

static void cpu_reduce(dinn_backend *backend, tensor out, tensor in, int axis, map_id combine) {
    const cpu_state *state = backend->state;
    state->kernels[out.precision].reduce(&state->context, out, in, axis, combine);
}

static indexed_call share_out(const cpu_context *cpu, tensor out, tensor source, tensor index,
                              tensor moved) {
    size_t bytes = tensor_count(moved) * tensor_planes(moved) * precision_bytes(moved.precision);
    return (indexed_call){
        out, source, index,
        size_min((size_t)cpu_threads_for(cpu, bytes / BYTES_PER_CYCLE), out.shape[ROW])};
}

static void gather_task(const void *context, size_t task, int thread) {
    const indexed_call *call = context;
    size_t rows = call->out.shape[ROW], first = rows * task / call->parts,
           count = rows * (task + 1) / call->parts - first;
    host_gather(nullptr, tensor_slice(call->out, ROW, first, count), call->source,
                tensor_slice(call->index, COLUMN, first, count));
}

static void cpu_gather(dinn_backend *backend, tensor out, tensor source, tensor index) {
    const cpu_state *state = backend->state;
    indexed_call call = share_out(&state->context, out, source, index, out);
    cpu_run(&state->context, (int)call.parts, call.parts, gather_task, &call);
}

static void cpu_scatter(dinn_backend *backend, tensor out, tensor source, tensor index) {
    const cpu_state *state = backend->state;
    indexed_call call = share_out(&state->context, out, source, index, source);
    state->kernels[out.precision].scatter(&state->context, &call);
}

const backend_ops cpu_backend = {
    .name = "cpu",
    .variants = names,
    .open = cpu_open,
    .close = cpu_close,
    .product = cpu_product,
    .map = cpu_map,
    .reduce = cpu_reduce,
    .gather = cpu_gather,
    .scatter = cpu_scatter,
    HOST_MEMORY_OPS,
};
